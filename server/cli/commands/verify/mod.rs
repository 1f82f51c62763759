//! Holds an agent's transcript to a policy. It starts no runtime and reads no settings, unless a model is asked.

pub mod inputs;
pub mod last;
mod markdown;
mod opinion;
mod outline;
mod readable;
mod signing;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use clap::ValueEnum;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use tracegate_attest::Conduct;
use tracegate_conduct::report::{self, Report, Severity};
use tracegate_conduct::{Error, Session};
use tracegate_jobs::conduct::mask_secrets;

use self::inputs::Transcript;
use self::signing::Signer;
use crate::settings::Flags;
use crate::{failure, terminal};

pub const EXIT_CODES: &str = "\
Exit codes: 0 whatever the verdict, unless --ci or --fail-on trips, which gives 1; 2 for input that cannot be used.";
const TRIPPED: u8 = 1;
const BAD_INPUT: u8 = 2;

#[derive(clap::Args)]
#[group(id = "verify")]
pub struct Arguments {
    /// A transcript of Claude Code, Codex, Gemini CLI or Copilot CLI; its delegates' files are found beside it
    transcript: Option<PathBuf>,
    /// Takes this user's newest session, of any project
    #[arg(long)]
    last: bool,
    /// The rules [default: .anatrace.yaml, if it is there]
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    /// Takes the rules from an agent framework's files
    #[arg(long, value_name = "DIR", conflicts_with = "policy")]
    mandate: Option<PathBuf>,
    /// Binds the subject role:NAME to the root agent
    #[arg(long, value_name = "NAME")]
    role: Option<String>,
    /// The form of the result [default: pretty]
    #[arg(long)]
    format: Option<Format>,
    /// Short for --format json
    #[arg(long)]
    json: bool,
    /// Lists every blind spot and every piece of evidence
    #[arg(long)]
    gaps: bool,
    /// Short for --fail-on error
    #[arg(long)]
    ci: bool,
    /// Exits with 1 if a claim is this severe, or more: a violation is an error, an unverifiable claim is info
    #[arg(long, value_name = "SEVERITY", value_parser = severity())]
    fail_on: Option<Severity>,
    /// Severities, in JSON [default: .anatrace.json, the key anatrace of package.json, or ~/.anatrace.json]
    #[arg(long, value_name = "FILE")]
    config: Option<String>,
    /// Records of the harness's sub-agent hooks
    #[arg(long, value_name = "FILE")]
    lineage_hooks: Option<PathBuf>,
    /// The launcher's list of the delegates that there should be
    #[arg(long, value_name = "FILE")]
    capture_manifest: Option<PathBuf>,
    /// Sends the calls behind unverifiable claims to the model in TRACEGATE_LLM_*; its opinion changes no verdict
    #[arg(long)]
    opinion: bool,
    /// Also writes a signed record of the verdicts and of what they follow from
    #[arg(long, value_name = "FILE", requires = "key")]
    attest: Option<PathBuf>,
    /// The private key that signs it, from `tracegate attest keygen`
    #[arg(long, value_name = "KEY", requires = "attest")]
    key: Option<PathBuf>,
    /// The commit that the record names [default: HEAD, in a repository]
    #[arg(long, value_name = "REV", requires = "attest")]
    commit: Option<String>,
    /// Prints the JSON Schema of --json, and verifies nothing
    #[arg(long, exclusive = true)]
    schema: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Format {
    Pretty,
    Json,
    Sarif,
    Markdown,
}

fn severity() -> impl TypedValueParser<Value = Severity> {
    PossibleValuesParser::new(["off", "info", "warn", "error"]).try_map(|word| word.parse::<Severity>())
}

/// Ends a command about conduct. Its exit code 1 is kept for a verdict, so every failure gives 2.
pub fn conclude(outcome: Result<ExitCode>) -> Result<ExitCode> {
    Ok(outcome.unwrap_or_else(|error| {
        failure::print(&error);
        BAD_INPUT.into()
    }))
}

pub fn run(flags: Flags, arguments: &Arguments) -> Result<ExitCode> {
    if arguments.schema {
        return terminal::print_json(&report::schema()).map(|()| ExitCode::SUCCESS);
    }
    let format = match (arguments.format, arguments.json) {
        (None, false) => Format::Pretty,
        (Some(format), false) => format,
        (None | Some(Format::Json), true) => Format::Json,
        (Some(_), true) => bail!("--json and --format ask for different forms. Give one of them."),
    };
    if arguments.opinion && format == Format::Sarif {
        bail!("SARIF holds only violations, so it has no place for --opinion. Choose another format.");
    }
    let threshold = arguments.fail_on.unwrap_or(if arguments.ci { Severity::Error } else { Severity::Off });
    let severities = inputs::severities(arguments.config.as_deref())?;
    let signer = Signer::of(arguments)?;
    let (transcript, mut report, conduct) = verify(arguments, threshold)?;
    if let Some((signer, conduct)) = signer.zip(conduct) {
        signer.write(conduct, &transcript)?;
    }
    mask_secrets(&mut report);

    // Here --config names the severities, not the settings file.
    let opinion = arguments.opinion.then(|| opinion::ask(&flags.without_config(), &transcript, &report));
    match format {
        Format::Pretty => {
            let page = readable::Page { report: &report, transcript: &transcript, in_full: arguments.gaps };
            terminal::print(page.render(&severities, opinion.as_ref()))?;
        }
        Format::Json => {
            let mut record = report.record(&severities);
            record.model_opinion = opinion.map(serde_json::to_value).transpose()?;
            terminal::print_json(&record)?;
        }
        Format::Sarif => terminal::print_json(&report.sarif(&severities))?,
        Format::Markdown => terminal::print(markdown::render(&report, opinion.as_ref()))?,
    }
    Ok(if report.fails(threshold, &severities) { TRIPPED.into() } else { ExitCode::SUCCESS })
}

/// The files are hashed only for --attest.
fn verify(arguments: &Arguments, threshold: Severity) -> Result<(Transcript, Report, Option<Conduct>)> {
    let policy = match &arguments.mandate {
        Some(folder) => Some(inputs::mandate(folder)?),
        None => inputs::policy(arguments.policy.as_deref())?,
    };
    let attests = arguments.attest.is_some();
    if policy.is_none() && (attests || threshold != Severity::Off) {
        let purpose = if attests { "attest" } else { "gate on" };
        bail!(
            "There is no policy to {purpose}. Pass --policy FILE, or write one with `tracegate policy init`."
        );
    }
    let hooks = inputs::read_if_named(arguments.lineage_hooks.as_deref(), "file of lineage hooks")?;
    let manifest = inputs::read_if_named(arguments.capture_manifest.as_deref(), "capture manifest")?;

    let candidates = match &arguments.transcript {
        _ if arguments.last => last::newest_first(),
        Some(path) => vec![path.clone()],
        None => bail!("Name a transcript, or pass --last for your newest session."),
    };
    for path in candidates {
        let transcript = Transcript::at(&path)?;
        let session = Session {
            folder: &*transcript.folder,
            transcript: &transcript.name,
            role: arguments.role.as_deref(),
            lineage_hooks: hooks.as_deref(),
            capture_manifest: manifest.as_deref(),
        };
        let judged = match &policy {
            Some((policy, rules)) if attests => {
                Conduct::judge(&session, policy, rules).map(|(report, conduct)| (report, Some(conduct)))
            }
            _ => tracegate_conduct::verify(&session, policy.as_ref().map(|(policy, _)| policy))
                .map(|report| (report, None)),
        };
        match judged {
            Ok((report, conduct)) => return Ok((transcript, report, conduct)),
            // A harness that is opened and closed again leaves such a file.
            Err(Error::Empty | Error::NoMessages) if arguments.last => {}
            Err(error) => {
                let culprit = match error {
                    Error::Hooks(_) => arguments.lineage_hooks.as_ref(),
                    Error::Manifest(_) => arguments.capture_manifest.as_ref(),
                    _ => None,
                };
                return Err(error).context(culprit.unwrap_or(&path).display().to_string());
            }
        }
    }
    bail!(
        "No session of Claude Code, Codex, Gemini CLI or Copilot CLI was found for this user. Name a transcript."
    )
}
