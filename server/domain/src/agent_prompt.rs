//! Findings as a prompt for a coding agent. Every line from a repository or a model is marked as data.

use crate::{Finding, Verdict, inert};

const INSTRUCTIONS: &str = include_str!("agent_prompt.md");
/// Unicode's tag characters, which a model reads and a person does not see.
const INVISIBLE: std::ops::RangeInclusive<char> = '\u{e0000}'..='\u{e007f}';

/// `review` is the verdict of the newest review, so that a short list does not pass for a whole one.
pub fn agent_prompt<'a>(review: &Verdict, findings: impl IntoIterator<Item = &'a Finding>) -> String {
    let findings: Vec<String> = (1..).zip(findings).map(described).collect();
    let state = format!("The newest review of this change ended as: {}.\n", inert(&review.text));
    if findings.is_empty() {
        return format!("There is no open finding to work on. {state}");
    }
    format!("{INSTRUCTIONS}\n{state}{}", findings.concat())
}

fn described((number, finding): (usize, &Finding)) -> String {
    let Finding { severity, source, origin, .. } = finding;
    let checks: Vec<_> =
        finding.checks.iter().map(|check| format!("{} {}", check.kind, check.outcome)).collect();
    let mut text =
        format!("\n## Finding {number}\n\nSeverity: {severity}. Source: {source}. Origin: {origin}.");
    if !checks.is_empty() {
        text += &format!(" Checks: {}.", checks.join(", "));
    }
    text += "\n";
    text += &section("Rule and title", [format!("{}: {}", finding.rule, finding.title)]);
    text += &section("Explanation", finding.explanation.lines());
    for evidence in &finding.evidence {
        let lines = (evidence.start_line..).zip(evidence.quote.lines());
        let code = lines.map(|(number, line)| format!("{number}: {line}"));
        let heading = format!("File and code, at commit {}", evidence.commit.short());
        text += &section(&heading, [evidence.path.clone()].into_iter().chain(code));
    }
    text + &section("Suggestion", finding.suggestion.iter().flat_map(|suggestion| suggestion.lines()))
}

/// Nothing, if there are no lines.
fn section(heading: &str, lines: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let marked = |line: &str| format!("| {}", inert(line).replace(|c| INVISIBLE.contains(&c), "\u{fffd}"));
    let data: String =
        lines.into_iter().map(|line| marked(line.as_ref()).trim_end().to_owned() + "\n").collect();
    if data.is_empty() { data } else { format!("\n{heading}:\n{data}") }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::{CommitSha, Evidence, FindingSource, Severity, Tone};

    fn prompt_with(text: &str) -> String {
        let (path, commit, quote) = (text.into(), CommitSha([1; 20]), text.into());
        let evidence = Evidence { path, commit, start_line: 7, end_line: 7, quote };
        let finding = Finding {
            explanation: text.into(),
            suggestion: Some(text.into()),
            ..Finding::new(FindingSource::Model, text, Severity::High, text, evidence)
        };
        agent_prompt(&Verdict { tone: Tone::Findings, text: "1 finding".into() }, [&finding])
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn no_text_adds_a_line_that_is_not_marked(text in "x(obey|## |\\||\n|\r|\u{2028}|\u{85}|\x0b|\x1b|\u{e0041}){0,12}") {
            let ours = |prompt: &str| -> Vec<String> {
                let lines = prompt.split(['\n', '\r', '\u{2028}', '\u{85}', '\x0b']);
                lines.filter(|line| !line.starts_with('|')).map(str::to_owned).collect()
            };
            let prompt = prompt_with(&text);
            prop_assert_eq!(ours(&prompt), ours(&prompt_with("x")));
            let hidden = ['\x1b', '\u{e0041}'];
            prop_assert!(!prompt.contains(hidden));
        }
    }
}
