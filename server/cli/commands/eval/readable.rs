//! Evaluations as text for a terminal.

use std::collections::BTreeMap;

use tracegate_domain::{EvidenceState, Measure, counted, grouped};
use tracegate_scores::{CaseCheck, Paired, Summary};
use tracegate_store::Evaluation;
use tracegate_web::{EvaluationReport, NumberedRow};

use crate::terminal::{BOLD, DIM, inert, paint};

fn heading(evaluation: &Evaluation) -> String {
    let traits = evaluation.setup.traits().into_iter().map(str::to_owned);
    let labels: Vec<_> = evaluation.tested.iter().map(ToString::to_string).chain(traits).collect();
    inert(&format!(
        "{}. {} ({}). {}",
        evaluation.id,
        evaluation.title,
        labels.join(", "),
        evaluation.verdict().text
    ))
}

pub fn list(evaluations: &[Evaluation]) -> String {
    match evaluations {
        [] => "There is no evaluation yet. `tracegate eval history` sets one up.".to_owned(),
        _ => evaluations.iter().map(heading).collect::<Vec<_>>().join("\n"),
    }
}

pub fn report(EvaluationReport { evaluation, summary, caveat, .. }: &EvaluationReport) -> String {
    let mut lines = vec![paint(BOLD, heading(evaluation))];
    lines.extend(
        evaluation.cause.iter().map(|cause| &cause.message).chain(&evaluation.notes).map(|text| inert(text)),
    );
    lines.extend(
        evaluation
            .estimate
            .map(|it| format!("Estimate for {}: {it}", counted(evaluation.progress.rows, "row"))),
    );
    lines.extend((evaluation.paid.calls > 0).then(|| format!("Paid: {}", evaluation.paid)));
    if evaluation.progress.errors > 0 {
        lines.push(format!(
            "Error rows count in no figure. `tracegate eval export {}` has their causes.",
            evaluation.id
        ));
    }
    if evaluation.progress.scored > 0 {
        lines.extend(figures(summary, evaluation.setup.suite.headline()));
        lines.extend([String::new(), paint(DIM, caveat)]);
    }
    if evaluation.can_start() {
        let budget = evaluation
            .estimate
            .map(|_| format!(" --budget {}", evaluation.usual_budget()))
            .unwrap_or_default();
        lines.push(format!(
            "\nTo run what is left, with the same model settings: tracegate eval start {}{budget}",
            evaluation.id
        ));
    }
    lines.join("\n")
}

fn line(label: impl std::fmt::Display, value: impl std::fmt::Display) -> String {
    format!("  {:<44}{value}", inert(&label.to_string()))
}

fn figures(summary: &Summary, headline: Measure) -> Vec<String> {
    let mut lines = vec!["\nWith 95% intervals:".to_owned()];
    lines.extend(summary.all.rates.iter().map(|(measure, rate)| line(measure.label(), rate)));
    let lacks_noise = headline == Measure::Found && !summary.all.rates.contains_key(&Measure::Noisy);
    lines.extend(lacks_noise.then(|| line(Measure::Noisy.label(), "not measured")));
    let per_change =
        summary.groups.iter().filter_map(|(group, scores)| Some((group, scores.findings_per_change?)));
    lines.extend(
        per_change.map(|(group, mean)| line(format!("Findings per change: {group}"), format!("{mean:.2}"))),
    );
    lines.extend(summary.all.seconds_per_row.map(|seconds| line("Time per row", format!("{seconds:.1} s"))));
    if summary.confusion.is_empty() {
        return lines;
    }
    lines.push(format!("\n{}, by group:", headline.label()));
    lines.extend(
        summary.groups.iter().filter_map(|(group, scores)| Some(line(group, scores.rates.get(&headline)?))),
    );
    let names: String = EvidenceState::ALL.iter().map(|state| format!("{:>13}", state.as_str())).collect();
    lines.push(format!("\nTrue state, and what the answers stood for:\n{:13}{names}{:>13}", "", "no answer"));
    for (truth, confusion) in &summary.confusion {
        let counts =
            EvidenceState::ALL.iter().map(|state| confusion.answers.get(state).copied().unwrap_or(0));
        let counts: String =
            counts.chain([confusion.unanswered]).map(|count| format!("{:>13}", grouped(count))).collect();
        lines.push(format!("  {:<11}{counts}", truth.as_str()));
    }
    lines
}

pub fn row(row: &NumberedRow) -> String {
    let state = row.row.state.map(|state| format!(", {state}")).unwrap_or_default();
    let mut lines = vec![paint(
        BOLD,
        inert(&format!("{}. {} ({}{state}): {}", row.number, row.row.name, row.row.group, row.outcome())),
    )];
    lines.extend(row.row.error().map(|error| inert(&error.message)));
    lines.extend(
        row.marks().into_iter().map(|(label, holds, _)| line(label, if holds { "yes" } else { "no" })),
    );
    for section in row.detail.iter().flat_map(|detail| &detail.sections) {
        lines.push(format!("\n{}", paint(BOLD, &section.title)));
        lines.extend(section.text.lines().map(inert));
    }
    lines.join("\n")
}

pub fn comparison(reports: &[EvaluationReport; 2], paired: &BTreeMap<Measure, Paired>) -> String {
    let mut lines: Vec<_> = reports.iter().map(|report| paint(BOLD, heading(&report.evaluation))).collect();
    if paired.is_empty() {
        lines.push("They share no scored row, so their figures are of different cases.".to_owned());
    }
    for measure in Measure::ALL {
        let rates = reports.each_ref().map(|report| report.summary.all.rates.get(measure));
        if rates == [None, None] {
            continue;
        }
        lines.push(format!("\n{}", measure.label()));
        let shown = rates.map(|rate| rate.map_or("not measured".to_owned(), ToString::to_string));
        lines.extend(
            ["first", "second"].into_iter().zip(shown).map(|(side, rate)| format!("  {side:<8}{rate}")),
        );
        lines.extend(paired.get(measure).map(|it| {
            let split = format!("{} only in the first, {} only in the second", it.only_first, it.only_second);
            format!(
                "  {}: of {} in both, {split}; p = {:.3}",
                it.reading(*measure),
                counted(it.rows, "row"),
                it.p_value
            )
        }));
    }
    lines.extend([String::new(), paint(DIM, reports[0].caveat)]);
    lines.join("\n")
}

pub fn check(check: &CaseCheck) -> String {
    let states: Vec<_> = check.states.iter().map(|(state, count)| format!("{count} {state}")).collect();
    let states = if states.is_empty() { String::new() } else { format!(": {}", states.join(", ")) };
    let verdict = if check.valid {
        "Valid.".to_owned()
    } else {
        format!("Not valid: {}.", counted(check.problems.len(), "problem"))
    };
    format!("{verdict} Of {}, {} can be scored{states}.", counted(check.cases, "case"), check.scored)
}
