//! A checked attestation of a gate, for a terminal.

use tracegate_attest::{Comparison, GateStatement, PublicKey};
use tracegate_domain::counted;

use super::readable::{comparison, fact, headline};
use crate::terminal::{BOLD, inert, paint};

pub fn render(statement: &GateStatement, key: &PublicKey, compared: &[Comparison], differs: bool) -> String {
    let (predicate, gate) = (&statement.predicate, &statement.predicate.gate);
    let mut lines = vec![format!("{}\n\nAttested: {}", headline(differs), paint(BOLD, inert(&gate.verdict)))];
    lines.extend(
        gate.reasons
            .iter()
            .map(|(effect, text)| format!("  {:<18} {}", effect.as_str().replace('_', " "), inert(text))),
    );
    lines.extend(gate.overrides.iter().map(|(by, why)| inert(&format!("  {by} overrode it: {why}"))));
    lines.push(String::new());
    lines.extend(compared.iter().map(comparison));
    let policies = gate.sessions.iter().map(|session| session.policies.len()).sum();
    if policies > 1 {
        lines.push(format!(
            "A check covers one session under one policy, of {}.",
            counted(policies, "such pair")
        ));
    }
    let verifier = &predicate.verifier;
    lines.extend([
        fact("signed", &format!("{} by {} {}", predicate.timestamp, verifier.name, verifier.version)),
        fact("key", &key.id()),
        fact("change", &format!("{} {}", gate.repository, gate.pull)),
        fact("commit", &String::from(gate.head)),
        fact("sessions", &format!("{}, self-reported", gate.sessions.len())),
    ]);
    lines.join("\n")
}
