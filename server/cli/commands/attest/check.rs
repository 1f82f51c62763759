//! Checks an attestation's signature, and then what it says against the files that are given.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use serde::Serialize;
use serde_json::json;
use tracegate_attest::{
    CheckError, Comparison, Conduct, Finding, GateStatement, Given, PublicKey, Rules, Statement,
};
use tracegate_conduct::policy::Policy;

use super::{gate, readable};
use crate::commands::verify::inputs::{self, Transcript};
use crate::terminal;

pub const EXIT_CODES: &str = "\
Exit codes: 0 it is intact, whatever its verdicts; 1 it is not, or differs from what is given; 2 for input that cannot be used.";

#[derive(clap::Args)]
#[group(id = "check")]
pub struct Arguments {
    /// The attestation
    file: PathBuf,
    /// The signer's public key
    #[arg(long, value_name = "KEY.pub")]
    key: PathBuf,
    /// The transcript; its delegates' files are found beside it
    #[arg(long, value_name = "FILE")]
    transcript: Option<PathBuf>,
    /// The rules [default: .anatrace.yaml, if it is the attested one]
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    /// The agent framework's files, if the rules came from them
    #[arg(long, value_name = "DIR", conflicts_with = "policy")]
    mandate: Option<PathBuf>,
    /// The records of sub-agent hooks, if the verdicts were made with them
    #[arg(long, value_name = "FILE")]
    lineage_hooks: Option<PathBuf>,
    /// The capture manifest, if the verdicts were made with one
    #[arg(long, value_name = "FILE")]
    capture_manifest: Option<PathBuf>,
    /// Prints JSON, with the whole statement
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: &Arguments) -> Result<ExitCode> {
    let key = PublicKey::from_pem(&inputs::read(&arguments.key, "key")?)
        .with_context(|| format!("The key {} cannot be used", arguments.key.display()))?;
    let file = inputs::read(&arguments.file, "attestation")?;
    if let Ok(statement) = GateStatement::check(&file, &key) {
        let compared = compare_gate(arguments, &statement)?;
        return conclude(arguments, &key, &statement, &compared, |differs| {
            gate::render(&statement, &key, &compared, differs)
        });
    }
    let statement = match Statement::check(&file, &key) {
        Ok(statement) => statement,
        Err(error @ CheckError::Unknown(_)) => return Err(error.into()),
        Err(error) => {
            if arguments.json {
                terminal::print_json(&json!({"intact": false, "cause": error.to_string()}))?;
            } else {
                terminal::print(readable::not_intact(&error))?;
            }
            return Ok(ExitCode::FAILURE);
        }
    };
    let compared = compare(arguments, &statement.predicate.conduct)?;
    conclude(arguments, &key, &statement, &compared, |differs| {
        readable::render(&statement, &key, &compared, differs)
    })
}

fn conclude(
    arguments: &Arguments,
    key: &PublicKey,
    statement: &impl Serialize,
    compared: &[Comparison],
    render: impl Fn(bool) -> String,
) -> Result<ExitCode> {
    let differs = compared.iter().any(|part| matches!(part.finding, Finding::Differs(_)));
    if arguments.json {
        let result = json!({"intact": true, "keyId": key.id(), "compared": compared, "statement": statement});
        terminal::print_json(&result)?;
    } else {
        terminal::print(render(differs))?;
    }
    Ok(if differs { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

fn compare(arguments: &Arguments, attested: &Conduct) -> Result<Vec<Comparison>> {
    let transcript = arguments.transcript.as_deref().map(Transcript::at).transpose()?;
    let rules = rules(arguments, &attested.rules)?;
    let hooks = inputs::read_if_named(arguments.lineage_hooks.as_deref(), "file of lineage hooks")?;
    let manifest = inputs::read_if_named(arguments.capture_manifest.as_deref(), "capture manifest")?;
    Ok(attested.compare(&Given {
        transcript: transcript.as_ref().map(|transcript| (&*transcript.folder, transcript.name.as_str())),
        rules: rules.as_ref().map(|(policy, rules)| (policy, rules)),
        lineage_hooks: hooks.as_deref(),
        capture_manifest: manifest.as_deref(),
    })?)
}

fn compare_gate(arguments: &Arguments, statement: &GateStatement) -> Result<Vec<Comparison>> {
    ensure!(
        arguments.mandate.is_none() && arguments.capture_manifest.is_none(),
        "A gate's verdicts are made with neither a mandate nor a capture manifest."
    );
    let transcript = arguments.transcript.as_deref().map(Transcript::at).transpose()?;
    let policy = arguments.policy.as_deref().map(inputs::policy_at).transpose()?;
    let hooks = inputs::read_if_named(arguments.lineage_hooks.as_deref(), "file of lineage hooks")?;
    Ok(statement.predicate.gate.compare(&Given {
        transcript: transcript.as_ref().map(|transcript| (&*transcript.folder, transcript.name.as_str())),
        rules: policy.as_ref().map(|(policy, rules)| (policy, rules)),
        lineage_hooks: hooks.as_deref(),
        capture_manifest: None,
    })?)
}

fn rules(arguments: &Arguments, attested: &Rules) -> Result<Option<(Policy, Rules)>> {
    match (&arguments.mandate, &arguments.policy) {
        (Some(folder), _) => inputs::mandate(folder).map(Some),
        (_, Some(file)) => inputs::policy_at(file).map(Some),
        // Nobody said that the policy which lies here is the attested one, so another is no fault.
        _ => Ok(inputs::policy(None).ok().flatten().filter(|(_, usual)| {
            matches!((usual, attested), (Rules::Policy(a), Rules::Policy(b)) if a.sha256 == b.sha256)
        })),
    }
}
