//! Runs the checks that need no model. Only they see unmasked text, and all that they give back is masked.

use std::borrow::Cow;
use std::ops::Range;

use futures::FutureExt;
use tracegate_checks::{Change, Outcome, Source};
use tracegate_domain::{Cause, CommitSha, FileMode, Finding, Node, counted};
use tracegate_git::MAX_TEXT_BYTES;
use tracegate_llm::{find_secrets, mask};

use crate::Input;
use crate::session::Session;
use crate::view::{Side, View};

/// They start at once, beside whatever the caller does next, and enter the trace when they are awaited.
pub fn start(session: &Session) -> impl Future<Output = Result<Vec<Finding>, Cause>> {
    conclude(session, session.blocking(check).map(Result::flatten))
}

async fn conclude(
    session: &Session,
    checking: impl Future<Output = Result<Outcome, Cause>>,
) -> Result<Vec<Finding>, Cause> {
    let step = session.trace.start_part(Node::Verifier, "static", "Static checks");
    let (key, checked) = (step.key.clone(), checking.await);
    let checked =
        checked.map_err(|cause| Cause::new(cause.kind, format!("The static checks did not finish. {cause}")));
    let outcome = step.conclude(checked, |Outcome { findings, remarks }| {
        format!("Raised {}. {}", counted(findings.len(), "finding"), remarks.join(" ")).trim_end().to_owned()
    })?;
    Ok(outcome.findings.into_iter().map(|finding| Finding { steps: vec![key.clone()], ..finding }).collect())
}

/// The same checks outside a review. It blocks.
pub fn check_statically(input: Input) -> Result<Outcome, Cause> {
    check(&View::new(input))
}

fn check(view: &View) -> Result<Outcome, Cause> {
    let input = &view.input;
    Change::new(&input.base_index, &input.head_index, &input.changes, &Unmasked(view)).check()
}

struct Unmasked<'a>(&'a View);

impl Source for Unmasked<'_> {
    fn read(&self, commit: CommitSha, path: &str) -> Result<Option<Vec<u8>>, Cause> {
        let (view, repository) = (self.0, &self.0.input.repository);
        let side = if commit == view.input.head { Side::Head } else { Side::Base };
        let changed = view.change(path).and_then(|change| match side {
            Side::Head => change.new.as_ref(),
            Side::Base => change.old.as_ref(),
        });
        // The whole tree is listed only for a file outside the change.
        let version = match changed.filter(|version| version.path == path) {
            Some(version) => Some(version),
            None => view.tree(side)?.get(path),
        };
        let Some(file) = version.filter(|it| matches!(it.mode, FileMode::Regular | FileMode::Executable))
        else {
            return Ok(None);
        };
        let size = repository.blob_size(file.blob).map_err(|error| error.cause())?;
        (size <= MAX_TEXT_BYTES)
            .then(|| repository.blob(file.blob))
            .transpose()
            .map_err(|error| error.cause())
    }

    fn secrets(&self, text: &str) -> Vec<Range<usize>> {
        find_secrets(text)
    }

    fn mask<'t>(&self, text: &'t str) -> Cow<'t, str> {
        mask(text)
    }

    fn is_secret(&self, path: &str) -> bool {
        self.0.is_secret(path)
    }

    fn is_ignored(&self, path: &str) -> bool {
        let settings = self.0.settings();
        self.0.change(path).map_or_else(|| settings.ignores_path(path), |change| settings.ignores(change))
    }
}
