//! Shows the claims that an agent framework's files, or a policy, make.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use tracegate_conduct::policy::{Claim, Rule};

use super::verify::inputs;
use crate::terminal::{self, BOLD, DIM, inert, paint};

#[derive(clap::Subcommand)]
pub enum Task {
    /// Lists the claims, and which of them a transcript can decide
    Show {
        /// A folder of anatomia's or superpowers' files, or a policy file
        path: PathBuf,
    },
}

pub fn run(Task::Show { path }: Task) -> Result<ExitCode> {
    let (policy, _) = if path.is_dir() { inputs::mandate(&path)? } else { inputs::policy_at(&path)? };
    let (name, all) = (policy.name.as_deref().unwrap_or("policy"), policy.claims.len());
    let checkable = policy.claims.iter().filter(|claim| claim.rule.undecidable().is_none()).count();

    let mut lines = vec![format!("mandate — {} ({all} claim(s))", inert(name))];
    lines.extend(policy.claims.iter().flat_map(describe));
    lines.push(format!("\n{checkable} of {all} can be checked against a transcript."));
    if !policy.unchecked.is_empty() {
        lines.push("\nSeen, but not checked:".to_owned());
        lines.extend(policy.unchecked.iter().map(|sentence| format!("  • {}", inert(sentence))));
    }
    terminal::print(lines.join("\n")).map(|()| ExitCode::SUCCESS)
}

fn describe(Claim { id, says, subject, rule, file, line }: &Claim) -> [String; 3] {
    let kind = if matches!(rule, Rule::NeverRead(_)) { "human-constraint" } else { rule.check() };
    let judged = rule.undecidable().map_or("checked against the transcript".to_owned(), |reason| {
        format!("always unverifiable ({reason})")
    });
    [
        format!("  • [{kind}] {}", paint(BOLD, inert(id))),
        format!("      says: {}", inert(says)),
        paint(DIM, inert(&format!("      scope: {subject} · {judged} · {file}:{line}"))),
    ]
}
