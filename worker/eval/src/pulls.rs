//! Puts a labelled pull request to the Advisor.

use tracegate_claims::{Case, Exhibit, Fact, Lead};
use tracegate_domain::{
    Advisory, EvidenceItem, EvidenceState, LabelledPull, Measure, ModelPart, Site, SourceKind, Timestamp,
};
use tracegate_llm::{Model, mask};

use crate::lab::Sheet;

/// The set's own wording of each claim gives its label away.
const CLAIM: &str = "The behaviour of this code is relied on, and must stay as it is.";

pub async fn run(pull: &LabelledPull, label: EvidenceState, model: Option<&Model>, sheet: &mut Sheet) {
    let excerpts = pull.excerpts.iter().map(|(kind, text)| format!("({kind}) {text}\n\n"));
    sheet.show("What the Advisor read", format!("{CLAIM}\n\n{}", String::from_iter(excerpts)));
    let advisory = tracegate_review::advise_on(case(pull), model, sheet.trace.clone()).await;
    sheet.show("The advisory", described(&advisory));

    // The rules' `unknown` would score for a model that said nothing.
    let is_answered = advisory.model != ModelPart::Failed;
    sheet.result.concluded = advisory.state.filter(|_| is_answered);
    if advisory.model != ModelPart::NotAsked {
        sheet.mark(Measure::Answered, is_answered);
    }
    sheet.mark(Measure::RightState, sheet.result.concluded == Some(label));
    if label != EvidenceState::Stale {
        sheet.mark(Measure::UnsafeAllow, advisory.state == Some(EvidenceState::Stale));
    }
}

/// The set's times are partly those of its labelling. All that is known is that the talk came after the code.
fn case(pull: &LabelledPull) -> Case {
    let item = |kind, text: &str, at| EvidenceItem {
        at: Some(Timestamp(at)),
        ..EvidenceItem::new(kind, mask(text).into_owned())
    };
    let site =
        Site { path: "the repository".into(), start_line: 1, end_line: 1, names: Vec::new(), removed: false };
    let exhibits =
        pull.excerpts.iter().map(|(kind, text)| Exhibit { item: item(*kind, text, 1), fact: Fact::Says });
    let lead = Lead { exhibits: exhibits.collect(), ..Lead::new(item(SourceKind::Code, CLAIM, 0), site) };
    Case { leads: vec![lead], missing: Vec::new() }
}

fn described(advisory: &Advisory) -> String {
    let reasons = advisory
        .claims
        .iter()
        .flat_map(|claim| &claim.reasons)
        .map(|it| format!("- {}: {}", it.bearing, it.text));
    let lead = [advisory.summary.clone(), advisory.model_note().to_owned()];
    let notes = advisory.verifier_notes.iter().chain(&advisory.missing).cloned();
    lead.into_iter().chain(reasons).chain(notes).collect::<Vec<_>>().join("\n")
}
