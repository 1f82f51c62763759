//! Has a model try to disprove a finding, in a conversation that knows nothing of the one that raised it.
//!
//! Only code of the commit can disprove. Whatever else happens, the finding stands.

use schemars::JsonSchema;
use serde::Deserialize;
use tracegate_domain::{
    Cause, CheckKind, CheckOutcome, Evidence, Finding, FindingCheck, FindingOrigin, Node,
};
use tracegate_llm::{Model, mask};

use crate::admission::{cites_added_lines, cites_new_code};
use crate::allowance::Allowance;
use crate::continuity::set_check;
use crate::conversation::Conversation;
use crate::draft::{self, Citation};
use crate::session::Session;
use crate::text::clip;
use crate::view::{Side, View};
use crate::{anchor, case};

const INSTRUCTIONS: &str = include_str!("../prompts/verifier.md");
const MAX_REASON_BYTES: usize = 600;
const COMMENT_OPENINGS: &[&str] = &["# ", "//", "/*", "* ", "-- ", "<!--", "\"\"\"", "'''"];
const DOCUMENT_ENDINGS: &[&str] = &[".md", ".mdx", ".rst", ".txt", ".adoc"];

#[derive(Deserialize, JsonSchema)]
#[schemars(extend("required" = ["reason", "citations", "verdict"]))]
struct Reply {
    #[serde(default, deserialize_with = "draft::text")]
    reason: String,
    citations: Option<Vec<Citation>>,
    verdict: Verdict,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Verdict {
    Stands,
    Preexisting,
    Refuted,
    Unsure,
}

pub struct Disproof {
    pub detail: String,
    /// Where the finding stood at this head.
    pub path: String,
    /// Whether it cites lines that the change added. If not, the finding was never true, and nothing fixed it.
    pub cites_added_code: bool,
}

/// Notes the check in the finding, unless the finding is disproved. The error is why it could not be tried.
pub async fn attempt(
    session: &Session,
    model: &Model,
    finding: &mut Finding,
    number: usize,
) -> Result<Option<Disproof>, Cause> {
    let title = format!("{}: {}", Node::Verifier.label(), finding.title);
    let step = session.trace.start_part(Node::Verifier, &number.to_string(), &title);
    finding.steps.push(step.key.clone());
    let Allowance { instructions, tools, room, free } =
        Allowance::new(&session.view, INSTRUCTIONS, model.prompt_room());
    let judged = async {
        let claim = finding.clone();
        let case = session.blocking(move |view| case::sections(view, &claim, free / 2)).await?;
        let question = case + "Try to disprove this finding, and end with the JSON object.\n";
        let conversation = Conversation { room, ..Conversation::new(model, &step, &instructions) };
        let check = |reply: &Reply| {
            let is_bare =
                reply.verdict == Verdict::Refuted && reply.citations.as_ref().is_none_or(Vec::is_empty);
            is_bare.then(|| "A refutation must cite the code that it rests on.".to_owned())
        };
        let reply =
            conversation.explore(session, &question, &tools, &check).await.map_err(|it| it.cause())?;
        let claim = finding.clone();
        let check = move |view: &View| (proof(view, &claim, &reply), cites_new_code(view, &claim), reply);
        session.blocking(check).await
    };

    let (proof, is_new_code, Reply { verdict, reason, .. }) = match judged.await {
        Ok(judged) => judged,
        Err(cause) => return step.conclude(Err(cause), |_| String::new()),
    };
    let reason = clip(&reason, MAX_REASON_BYTES);
    let (outcome, detail) = match (verdict, proof) {
        (Verdict::Refuted, Ok(proof)) => {
            proof.iter().for_each(|cited| step.evidence("Disproves the finding", cited));
            let places: Vec<_> =
                proof.iter().map(|it| format!("{}:{}", mask(&it.path), it.start_line)).collect();
            let detail = format!("The Verifier disproved it, citing {}. {reason}", places.join(", "));
            step.done(&detail);
            let cites_added_code = proof.iter().any(|cited| cites_added_lines(&session.view, cited));
            return Ok(Some(Disproof { detail, path: finding.path.clone(), cites_added_code }));
        }
        (Verdict::Refuted, Err(flaw)) => (CheckOutcome::Inconclusive, format!("doubts it, but {flaw}")),
        (Verdict::Unsure, _) => (CheckOutcome::Inconclusive, "could not tell".to_owned()),
        (Verdict::Stands | Verdict::Preexisting, _) => {
            (CheckOutcome::Passed, "could not disprove it".to_owned())
        }
    };
    if verdict == Verdict::Preexisting && !is_new_code {
        finding.origin = FindingOrigin::Preexisting;
    }
    let detail = format!("The Verifier {detail}. {reason}");
    step.done(&detail);
    set_check(finding, FindingCheck::new(CheckKind::Refutation, outcome, detail.trim_end()));
    Ok(None)
}

/// The author of a change writes its comments and documents too, so those alone disprove nothing about code.
fn proof(view: &View, finding: &Finding, reply: &Reply) -> Result<Vec<Evidence>, &'static str> {
    let located = reply.citations.iter().flatten().map(|citation| anchor::locate(view, citation));
    let proof = located.map(|anchor| anchor.map(|anchor| anchor.evidence)).collect::<Result<Vec<_>, _>>();
    let proof = proof.map_err(|_| "cited code that was not found in the commit")?;
    let is_code = |cited: &Evidence| {
        let is_comment =
            |line: &str| line.len() < 3 || COMMENT_OPENINGS.iter().any(|it| line.starts_with(it));
        (cited.path == finding.path || !DOCUMENT_ENDINGS.iter().any(|ending| cited.path.ends_with(ending)))
            && !cited.quote.lines().map(str::trim).all(is_comment)
    };
    let present: Vec<&Evidence> = proof.iter().filter(|cited| view.side_of(cited) == Side::Head).collect();
    if present.is_empty() {
        Err("cited only code that the change removes")
    } else if !present.into_iter().any(is_code) {
        Err("cited only comments or documents")
    } else {
        Ok(proof)
    }
}
