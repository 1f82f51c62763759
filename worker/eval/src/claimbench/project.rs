//! The project as a repository: its code and claim, later its evidence, and last the change that the task asks for.

use std::sync::Arc;

use tracegate_domain::{BenchModule, Cause, CommitSha, FileMode, Timestamp};
use tracegate_fix::{Checkout, Host, Workspace};
use tracegate_git::{GitError, MadeUp, Replacement, Repository};
use tracegate_review::{Input, Subject};

use super::tasks::{path, source, task, without_old_path};
use crate::history::Indexer;

/// The first days of 2021, 2025 and 2026.
const DAYS: [Timestamp; 3] =
    [Timestamp(1_609_459_200_000), Timestamp(1_735_689_600_000), Timestamp(1_767_225_600_000)];

pub struct Project {
    pub code: Checkout,
    /// What the Context Resolver is asked about.
    pub removal: Input,
    pub folder: Workspace,
}

fn files(texts: &[(String, String)]) -> Vec<Replacement<'_>> {
    texts.iter().map(|(path, text)| (path.as_str(), Some((FileMode::Regular, text.as_bytes())))).collect()
}

impl Project {
    /// It blocks.
    pub fn new(host: &Host, module: BenchModule, evidence: &[String]) -> Result<Arc<Self>, Cause> {
        let (own, folder) = (task(module), host.objects()?);
        let mut code: Vec<_> =
            BenchModule::ALL.iter().map(|it| (path(*it), source(*it).to_owned())).collect();
        code.push(("docs/design.md".to_owned(), format!("{} {}\n", own.claim, own.condition)));
        let notes = (1..)
            .zip(evidence)
            .map(|(number, text)| (format!("docs/note-{number}.md"), format!("{text}\n")))
            .collect();
        let steps = [
            ("Start the depot", code),
            ("Add notes", notes),
            ("Tidy up", vec![(path(module), without_old_path(module))]),
        ];
        let history = steps.iter().zip(DAYS).map(|((message, texts), at)| MadeUp {
            message,
            at,
            replacements: files(texts),
        });

        let build = || {
            let empty = Repository::mirror(&folder.scratch().join("empty.git"))?;
            let (repository, commits) =
                empty.with_history(None, &history.collect::<Vec<_>>(), &folder.scratch())?;
            let [start, base, head]: [CommitSha; 3] = [commits[0], commits[1], commits[2]];
            let subject = Subject { repository: "depot".to_owned(), ..Subject::default() };
            let removal = Indexer::default().input(&repository, base, head, subject)?;
            Ok::<_, GitError>((Checkout::of(&repository, start)?, removal))
        };
        let (code, removal) = build().map_err(|error| error.cause())?;
        Ok(Arc::new(Self { code, removal, folder }))
    }
}
