//! A pull request's gate, and the rules of a repository's gates.

use askama::Template;
use axum::extract::State;
use axum_extra::extract::Form;
use serde::Deserialize;
use tracegate_domain::{GateRecord, GateRules, MAX_REASON_CHARACTERS, Role, Severity};
use tracegate_store::{GateRulesVersion, Pull};

use super::Page;
use super::chrome::Chrome;
use super::forms::{lines, list, whole_number};
use crate::App;
use crate::actions::gate::{self, GateState, NewLink, NewOverride};
use crate::auth::{Access, Maintainer, Member, PullAccess};
use crate::error::Result;
use crate::routes::Routes;
use crate::view::gate::effect_parts;
use crate::view::{Linked, When, counted};

const VERSIONS_SHOWN: u64 = 20;

pub fn routes(routes: Routes) -> Routes {
    routes
        .get("/repos/{repo}/pulls/{pull}/gate", show)
        .post("/repos/{repo}/pulls/{pull}/gate/override", override_gate)
        .post("/repos/{repo}/pulls/{pull}/gate/link", link)
        .get("/repos/{repo}/gate", show_rules)
        .post("/repos/{repo}/gate", save_rules)
}

#[derive(Template)]
#[template(path = "gate/page.html")]
struct GatePage {
    chrome: Chrome,
    access: Access,
    pull: Pull,
    state: GateState,
}

impl GatePage {
    fn may_clear(&self) -> bool {
        self.access.actor().may_clear_gate(self.pull.request.as_ref())
    }

    fn is_blocked(&self) -> bool {
        self.state.gate.reasons.iter().any(|reason| reason.effect.can_be_overridden())
    }
}

async fn show(State(app): State<App>, chrome: Chrome, PullAccess { access, pull }: PullAccess) -> Page {
    respond!(GatePage { state: gate::load(&app, &pull).await?, chrome, access, pull })
}

async fn override_gate(
    State(app): State<App>,
    chrome: Chrome,
    target: PullAccess<Member>,
    Form(asked): Form<NewOverride>,
) -> Page {
    let done = gate::override_gate(&app, &target, asked).await;
    chrome
        .report(&format!("{}/gate", target.pull.url()), done.map(|()| "Your override is on the record."))
        .await
}

async fn link(
    State(app): State<App>,
    chrome: Chrome,
    target: PullAccess<Member>,
    Form(asked): Form<NewLink>,
) -> Page {
    let done = gate::link(&app, &target, asked).await;
    chrome.report(&format!("{}/gate", target.pull.url()), done.map(|()| "It is on the record.")).await
}

/// The rules as they are typed.
#[derive(Default, Deserialize)]
#[serde(default)]
struct RulesForm {
    report_only: bool,
    static_findings_fail_from: Option<Severity>,
    model_findings_fail_from: Option<Severity>,
    block_unverifiable: bool,
    block_skipped_files: bool,
    allow_no_model: bool,
    transcript_always: bool,
    authors: String,
    labels: String,
    trailers: String,
    percent: String,
}

impl RulesForm {
    fn of(rules: GateRules) -> Self {
        Self {
            report_only: rules.report_only,
            static_findings_fail_from: Some(rules.static_findings_fail_from),
            model_findings_fail_from: rules.model_findings_fail_from,
            block_unverifiable: rules.block_unverifiable,
            block_skipped_files: rules.block_skipped_files,
            allow_no_model: rules.allow_no_model,
            transcript_always: rules.transcript_always,
            authors: rules.transcript_authors.join(", "),
            labels: rules.transcript_labels.join(", "),
            trailers: rules.transcript_trailers.join("\n"),
            percent: rules.least_attributed_percent.to_string(),
        }
    }

    fn rules(&self) -> Result<GateRules> {
        Ok(GateRules {
            report_only: self.report_only,
            static_findings_fail_from: self
                .static_findings_fail_from
                .unwrap_or(GateRules::default().static_findings_fail_from),
            model_findings_fail_from: self.model_findings_fail_from,
            block_unverifiable: self.block_unverifiable,
            block_skipped_files: self.block_skipped_files,
            allow_no_model: self.allow_no_model,
            transcript_always: self.transcript_always,
            transcript_authors: list(&self.authors),
            transcript_labels: list(&self.labels),
            transcript_trailers: lines(&self.trailers),
            least_attributed_percent: whole_number("The share", self.percent.trim().trim_end_matches('%'))?,
        })
    }
}

#[derive(Template)]
#[template(path = "gate/rules.html")]
struct RulesPage {
    chrome: Chrome,
    access: Access,
    form: RulesForm,
    history: Vec<GateRulesVersion>,
}

async fn rules_page(app: &App, chrome: Chrome, access: Access, typed: Option<RulesForm>) -> Page {
    let history = app.store.db().gate_rules_history(access.repository.id, VERSIONS_SHOWN).await?;
    let stored = || RulesForm::of(history.first().map(|it| it.rules.clone()).unwrap_or_default());
    respond!(RulesPage { form: typed.unwrap_or_else(stored), chrome, access, history })
}

async fn show_rules(State(app): State<App>, chrome: Chrome, access: Access) -> Page {
    rules_page(&app, chrome, access, None).await
}

async fn save_rules(
    State(app): State<App>,
    chrome: Chrome,
    maintainer: Access<Maintainer>,
    access: Access,
    Form(form): Form<RulesForm>,
) -> Page {
    match async { gate::save_rules(&app, &maintainer, form.rules()?).await }.await {
        Ok(()) => {
            chrome.report(&format!("/repos/{}/gate", access.repository.id), Ok("The rules are saved.")).await
        }
        Err(error) => rules_page(&app, chrome.failing(error), access, Some(form)).await,
    }
}
