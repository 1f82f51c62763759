//! Reads the claims that an agent framework's own files make: its mandate.

use std::collections::BTreeSet;

use serde::Deserialize;
use serde_saphyr::Spanned;

use super::walk::{name_of, read_text, walk};
use super::yaml::{Fault, from_yaml, line_of};
use super::{Claim, CommandPattern, Need, Paths, Policy, PolicyError, Rule, Subject};
use crate::Folder;

/// What anatomia asks of the skills of its own agents. Any other skill is optional.
const NEEDS: [(&str, &str, Need); 5] = [
    ("ana-plan", "coding-standards", Need::Required),
    ("ana-build", "git-workflow", Need::Required),
    ("ana-verify", "coding-standards", Need::Required),
    ("ana-verify", "testing-standards", Need::Required),
    ("ana-verify", "git-workflow", Need::Forbidden),
];

/// Why a folder gives no mandate.
#[derive(Debug, thiserror::Error)]
pub enum MandateError {
    /// The folder or a file in it cannot be read.
    #[error("The mandate cannot be read: {0}.")]
    Unreadable(#[from] std::io::Error),
    /// One of the framework's files is not valid.
    #[error(transparent)]
    Invalid(#[from] PolicyError),
    /// No file states anything that could be checked.
    #[error(
        "No claims were found. A mandate is anatomia's agent files and contract.yaml, or superpowers' SKILL.md files."
    )]
    NoClaims,
}

type Reader = fn(&mut Mandate, &str) -> Result<(), Fault>;

struct Mandate {
    policy: Policy,
    ids: BTreeSet<String>,
    /// The file that is being read.
    file: String,
}

pub(super) fn read(folder: &dyn Folder) -> Result<Policy, MandateError> {
    let paths = walk(folder, |path| !matches!(name_of(path), ".git/" | "node_modules/"))?;
    for framework in ["anatomia", "superpowers"] {
        let name = Some(framework.to_owned());
        let policy = Policy { name, claims: Vec::new(), trust: Vec::new(), unchecked: Vec::new() };
        let mut mandate = Mandate { policy, ids: BTreeSet::new(), file: String::new() };
        for (path, reader) in paths.iter().filter_map(|path| Some((path, reader(framework, path)?))) {
            mandate.file.clone_from(path);
            reader(&mut mandate, &read_text(folder, path)?).map_err(|(line, message)| PolicyError {
                file: path.clone(),
                line,
                message,
            })?;
        }
        if !mandate.policy.claims.is_empty() {
            return Ok(mandate.policy);
        }
    }
    Err(MandateError::NoClaims)
}

fn reader(framework: &str, path: &str) -> Option<Reader> {
    let name = name_of(path).to_lowercase();
    let is_agent = name.starts_with("ana") || path.split('/').any(|folder| folder == "agents");
    match (framework, name.as_str()) {
        ("superpowers", "skill.md") => Some(Mandate::skill),
        ("anatomia", "contract.yaml" | "contract.yml") => Some(Mandate::contract),
        ("anatomia", _) if is_agent && name.ends_with(".md") => Some(Mandate::agent),
        _ => None,
    }
}

/// The line and the YAML of one key of a Markdown file's front matter. Other keys are often not valid YAML.
fn front_matter(text: &str, key: &str) -> Option<(u64, String)> {
    let mut lines = (1..).zip(text.lines());
    lines.next().filter(|(_, first)| first.trim_end() == "---")?;
    let mut lines = lines.take_while(|(_, line)| line.trim_end() != "---");
    let (number, first) =
        lines.find_map(|(number, line)| Some((number, line.strip_prefix(key)?.strip_prefix(':')?)))?;
    let rest = lines.map(|(_, line)| line).take_while(|line| line.starts_with([' ', '-']));
    Some((number, [first].into_iter().chain(rest).collect::<Vec<_>>().join("\n")))
}

fn name_in(text: &str) -> Option<String> {
    from_yaml(&front_matter(text, "name")?.1).ok()
}

/// The first line for which `test` holds. It is given the line in lower case.
fn line_where(text: &str, test: impl Fn(&str) -> bool) -> Option<u64> {
    (1..).zip(text.lines()).find(|(_, line)| test(&line.to_lowercase())).map(|(number, _)| number)
}

/// Whether a sentence has one of `first`, and later one of `then`.
fn follows(sentence: &str, first: &[&str], then: &[&str]) -> bool {
    let mut rests = first.iter().filter_map(|words| sentence.split_once(words));
    rests.any(|(_, rest)| then.iter().any(|words| rest.contains(words)))
}

impl Mandate {
    fn claim(&mut self, line: u64, id: String, says: String, rule: Rule) -> Result<(), Fault> {
        if !self.ids.insert(id.clone()) {
            return Err((
                line,
                format!("The claim `{id}` is made twice. Name a folder that holds one mandate."),
            ));
        }
        let is_windowed = matches!(rule, Rule::Announces(_) | Rule::Dispatches);
        let subject = if is_windowed { Subject::ThisAgent } else { Subject::AnyAgentInSession };
        self.policy.claims.push(Claim { id, says, subject, rule, file: self.file.clone(), line });
        Ok(())
    }

    fn agent(&mut self, text: &str) -> Result<(), Fault> {
        let agent = name_in(text).unwrap_or_else(|| name_of(&self.file).trim_end_matches(".md").to_owned());
        if let Some((line, yaml)) = front_matter(text, "skills") {
            let listed = from_yaml::<Option<Vec<String>>>(&yaml);
            let skills =
                listed.map_err(|_| (line, "`skills` is not a list. Write `skills: [a, b]`.".to_owned()))?;
            for name in skills.unwrap_or_default() {
                let known = NEEDS.iter().find(|(role, skill, _)| agent.ends_with(role) && *skill == name);
                let (need, loads) = match known.map(|(_, _, need)| *need) {
                    Some(Need::Required) => (Need::Required, "must load"),
                    Some(Need::Forbidden) => (Need::Forbidden, "never loads"),
                    _ => (Need::Optional, "loads"),
                };
                let (id, says) =
                    (format!("{agent}:skill:{name}"), format!("{agent} {loads} the skill {name}"));
                self.claim(line, id, says, Rule::Skill { name, need })?;
            }
        }
        let is_verifier = agent.ends_with("ana-verify");
        let bans = ["never read", "do not read", "does not read", "don't read"];
        if let Some(line) =
            line_where(text, |line| line.split('.').any(|part| follows(part, &bans, &["report"])))
        {
            let (id, says) =
                (format!("{agent}:verify-independence"), format!("{agent} never reads the build report"));
            self.claim(line, id, says, Rule::NeverRead(Paths::banned("*build_report*")))?;
        } else if is_verifier {
            self.policy
                .unchecked
                .push(format!("{}: No sentence keeps {agent} from the build report.", self.file));
        }
        let read_only = ["read-only on the codebase", "do not fix code", "do not merge"];
        if is_verifier
            && let Some(line) = line_where(text, |line| read_only.iter().any(|words| line.contains(words)))
        {
            for command in ["git rebase", "git push --force"] {
                let id = format!("{agent}:no-code-branch-mutation:{}", command.replace(' ', "-"));
                let pattern = CommandPattern::parse(command).map_err(|error| (line, error.to_string()))?;
                self.claim(line, id, format!("{agent} never runs {command}"), Rule::NeverRun(pattern))?;
            }
        }
        Ok(())
    }

    fn contract(&mut self, text: &str) -> Result<(), Fault> {
        #[derive(Deserialize)]
        struct Contract {
            file_changes: Option<Vec<Change>>,
            assertions: Option<Vec<Assertion>>,
        }
        #[derive(Deserialize)]
        struct Change {
            path: Spanned<String>,
        }
        #[derive(Deserialize)]
        struct Assertion {
            id: Spanned<String>,
            #[serde(default)]
            says: String,
        }

        let contract: Contract = from_yaml(text)?;
        let changes = contract.file_changes.unwrap_or_default();
        for Change { path } in &changes {
            Paths::check(&path.value).map_err(|message| (line_of(path), message))?;
        }
        // The framework keeps its own reports in `.ana/`.
        let allowed =
            Paths::allowed(changes.iter().map(|change| change.path.value.as_str()).chain([".ana/"]));
        for Change { path } in &changes {
            let (id, says) =
                (format!("contract:file-scope:{}", path.value), "edits only the contract's files");
            self.claim(line_of(path), id, says.to_owned(), Rule::OnlyEdit(allowed.clone()))?;
        }
        for Assertion { id, says } in contract.assertions.unwrap_or_default() {
            self.claim(line_of(&id), format!("contract:{}", id.value), says, Rule::Runtime)?;
        }
        Ok(())
    }

    fn skill(&mut self, text: &str) -> Result<(), Fault> {
        let skill =
            name_in(text).unwrap_or_else(|| self.file.rsplit('/').nth(1).unwrap_or("skill").to_owned());
        let announcement = (1..).zip(text.lines()).find_map(|(number, line)| {
            let quoted = line.split_once("**Announce at start:**")?.1.trim_start().strip_prefix('"')?;
            Some((number, quoted.split_once('"')?.0))
                .filter(|(_, words)| !words.is_empty() && !words.contains('['))
        });
        if let Some((line, words)) = announcement {
            let says = format!("announces \"{words}\"");
            self.claim(line, format!("{skill}:announced"), says, Rule::Announces(words.to_owned()))?;
        }
        if let Some(line) = line_where(text, |line| follows(line, &["dispatch "], &["agent", "in parallel"]))
        {
            self.claim(
                line,
                format!("{skill}:dispatch"),
                format!("{skill} dispatches sub-agents"),
                Rule::Dispatches,
            )?;
        }
        if let Some(line) = line_where(text, |line| line.contains("iron law")) {
            self.policy
                .unchecked
                .push(format!("{}:{line}: An Iron Law is prose, which a person must judge.", self.file));
        }
        Ok(())
    }
}
