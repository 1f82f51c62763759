//! A checked attestation for a terminal: whether it is intact, what it says, and how much of that was compared.

use tracegate_attest::{
    CheckError, Claim, Comparison, Finding, Outcome, Part, Predicate, PublicKey, Statement, Status, Verifier,
};
use tracegate_domain::counted;

use crate::terminal::{BOLD, DIM, GREEN, RED, YELLOW, inert, paint};

pub fn not_intact(error: &CheckError) -> String {
    format!("tracegate — ATTESTATION: {}\n{error}", paint(RED, "✗ NOT INTACT"))
}

pub fn headline(differs: bool) -> String {
    format!(
        "tracegate — ATTESTATION: {}",
        if differs { paint(RED, "✗ DOES NOT MATCH") } else { paint(BOLD, "INTACT") }
    )
}

pub fn fact(label: &str, text: &str) -> String {
    paint(DIM, format!("{:<10}{}", format!("{label}:"), inert(text)))
}

pub fn render(statement: &Statement, key: &PublicKey, compared: &[Comparison], differs: bool) -> String {
    let Predicate { timestamp, verifier, conduct } = &statement.predicate;
    let style = match conduct.outcome {
        Outcome::Violated => RED,
        Outcome::AllClear => GREEN,
        _ => YELLOW,
    };
    let outcome = paint(style, conduct.outcome.to_string().replace('-', " ").to_uppercase());
    let mut lines = vec![format!("{}\n\nAttested verdict: {outcome}", headline(differs))];
    lines.extend(conduct.verdicts.iter().map(claim));
    let said = conduct.statements.iter();
    lines.extend(
        said.map(|said| inert(&format!("  The agent's statement {} is {}.", said.kind, said.status))),
    );

    lines.push(String::new());
    lines.extend(compared.iter().map(comparison));
    if differs && *verifier != Verifier::current() {
        lines.push(format!("This is version {}, which may judge otherwise.", Verifier::current().version));
    }

    lines.push(String::new());
    let others = counted(conduct.delegates.len(), "other file");
    let facts = [
        ("signed", Some(format!("{timestamp} by {} {}", verifier.name, verifier.version))),
        ("key", Some(key.id())),
        ("commit", Some(statement.commit().map_or("none".to_owned(), String::from))),
        ("session", Some(format!("{} and {others}, {}", conduct.transcript.name, conduct.provenance))),
        ("role", conduct.role.clone()),
    ];
    lines.extend(facts.into_iter().filter_map(|(label, text)| Some(fact(label, &text?))));
    lines.join("\n")
}

fn claim(Claim { claim_id, status, reason, evidence }: &Claim) -> String {
    let place = evidence.first().map(|at| format!(" at {}:{}", at.blob_name, at.line_index + 1));
    let (sign, remark) = match status {
        Status::Violated => (paint(RED, "✗"), place.unwrap_or_default()),
        Status::Unverifiable => (paint(YELLOW, "⚠"), format!(" ({reason})")),
        Status::Satisfied => (paint(GREEN, "✓"), String::new()),
    };
    format!("  {sign} {}  {status}{}", paint(BOLD, inert(claim_id)), inert(&remark))
}

pub fn comparison(Comparison { part, finding }: &Comparison) -> String {
    let words = match (finding, part) {
        (Finding::Same, Part::Verdicts) => "recomputed, and as attested".to_owned(),
        (Finding::Same, _) => "as attested".to_owned(),
        (Finding::NotChecked, Part::Verdicts) => {
            paint(YELLOW, "NOT recomputed") + "; that takes every input above, as attested"
        }
        (Finding::NotChecked, _) => format!("{}; pass --{part}", paint(YELLOW, "not compared")),
        (Finding::Differs(differences), _) => {
            let listed: String = differences.iter().map(|how| format!("\n    {}", inert(how))).collect();
            paint(RED, "not as attested") + &listed
        }
    };
    format!("{part}: {words}")
}
