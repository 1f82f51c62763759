//! Finds the agent sessions that belong to a pull request, and the lines that each wrote.

mod attribute;

use std::collections::{BTreeMap, HashSet};
use std::time::Duration;

use tracegate_conduct::{Authors, Authorship};
use tracegate_domain::{
    AgentSessionId, CauseKind, FileChange, GateRecord, LinkBasis, PullId, RepoId, SessionStatus,
};
use tracegate_store::{AgentSession, Db, Job, Lease, Pull, Run};

use self::attribute::Change;
use super::Next;
use super::verify_session::policy;
use crate::{JobError, Worker, blocking};

/// Older sessions, and those beyond the count, are linked only by hand. One that is linked stays in view.
const BEFORE_OPENING: Duration = Duration::from_secs(30 * 24 * 60 * 60);
const MAX_CANDIDATES: u64 = 1_000;

/// A pull request, as far as it takes to tell whether a session may belong to it.
struct Subject {
    run: Run,
    files: Vec<FileChange>,
    commits: Vec<String>,
    /// Absent if its name says nothing, as with a fork's `main`.
    branch: Option<String>,
    by_hand: BTreeMap<AgentSessionId, bool>,
    /// Links last, or rewriting the branch would shake a session off.
    earlier: BTreeMap<AgentSessionId, Vec<LinkBasis>>,
}

struct Candidate {
    session: AgentSession,
    authorship: Authorship,
    /// All but content.
    by: Vec<LinkBasis>,
    was_linked: bool,
}

impl Subject {
    /// `None` until a run has fetched the present head.
    async fn load(db: &mut Db, pull: &Pull) -> Result<Option<Self>, JobError> {
        let runs = db.current_runs(pull).await?;
        let Some(run) = runs.iter().find(|run| run.merge_base.is_some()).cloned() else { return Ok(None) };
        let mut commits = Vec::from_iter(run.head_sha);
        for run in &runs {
            commits
                .extend(db.discussion(run.id).await?.into_iter().flat_map(|it| it.commits).map(|it| it.sha));
        }
        let earlier = db.linking(pull.id).await?.attribution.into_iter().flat_map(|it| it.sessions);
        let default_branch = db.refs(pull.repo_id).await?.default_branch;
        let is_telling = |name: &String| *name != pull.base_ref && Some(name) != default_branch.as_ref();
        let by_hand = db.gate_records(pull.id).await?.into_iter().filter_map(|record| match record {
            GateRecord::Link { session, linked, .. } => Some((session, linked)),
            GateRecord::Override(_) => None,
        });
        Ok(Some(Self {
            by_hand: by_hand.collect(),
            files: db.changes(run.id).await?.unwrap_or_default(),
            commits: commits.into_iter().map(String::from).collect(),
            earlier: earlier.map(|it| (it.session, it.by)).collect(),
            branch: Some(pull.head_ref.clone()).filter(is_telling),
            run,
        }))
    }

    /// `None` if nothing ties the session to it, not even a file that both change.
    fn ties(&self, session: &AgentSession, authorship: &Authorship) -> Option<Vec<LinkBasis>> {
        let by_hand = self.by_hand.get(&session.id).copied();
        let on_branch =
            |branch: &String| session.branches.contains(branch) || authorship.has_committed_on(branch);
        let was = |basis| self.earlier.get(&session.id).is_some_and(|by| by.contains(&basis));
        let ties = [
            (
                LinkBasis::Commit,
                was(LinkBasis::Commit) || self.commits.iter().any(|commit| authorship.has_made(commit)),
            ),
            (LinkBasis::Branch, was(LinkBasis::Branch) || self.branch.as_ref().is_some_and(on_branch)),
            (LinkBasis::Hand, by_hand == Some(true)),
        ];
        let by: Vec<_> = ties.into_iter().filter_map(|(basis, holds)| holds.then_some(basis)).collect();
        let authors = Authors::new([authorship]);
        (by_hand != Some(false)
            && (!by.is_empty() || self.files.iter().any(|file| authors.have_changed(file.path()))))
        .then_some(by)
    }
}

/// After a session's verification has ended, has the pull requests that it may belong to linked anew.
pub async fn place(worker: &Worker, lease: &Lease, id: AgentSessionId) -> Result<Next, JobError> {
    let mut db = worker.store.db();
    let Some(session) = db.agent_session(id).await? else { return Ok(Next::Done) };
    let (authorship, mut affected) =
        (db.authorship(&worker.vault, id).await?.unwrap_or_default(), Vec::new());
    for pull in db.open_pulls(session.repo_id).await? {
        let Some(subject) = Subject::load(&mut db, &pull).await? else { continue };
        // Nobody knows what a session wrote that could not be read.
        if subject.ties(&session, &authorship).is_some() || lacks_policy(&session) {
            affected.push(pull.id);
        }
    }
    link_anew(worker, lease, affected).await
}

/// One fetch of the default branch serves all pull requests, since its policy seldom changes.
pub async fn check_policy(worker: &Worker, lease: &Lease, repo: RepoId) -> Result<Next, JobError> {
    let (policies, mut db, mut affected) =
        (policy::gather(worker, repo).await?, worker.store.db(), Vec::new());
    for pull in db.pulls_under_policy(repo).await? {
        let linking = db.linking(pull).await?;
        let used = linking.attribution.filter(|_| linking.problem.is_none()).map(|it| it.policies);
        if used.is_none_or(|used| policies.iter().map(|applied| &applied.used.sha256).ne(&used)) {
            affected.push(pull);
        }
    }
    link_anew(worker, lease, affected).await
}

async fn link_anew(worker: &Worker, lease: &Lease, pulls: Vec<PullId>) -> Result<Next, JobError> {
    let mut tx = worker.store.begin().await?;
    for pull in pulls {
        tx.hasten(&Job::Link { pull }).await?;
    }
    tx.commit_under(lease).await?;
    Ok(Next::Done)
}

fn lacks_policy(session: &AgentSession) -> bool {
    let is_of_policy = session
        .cause
        .as_ref()
        .is_some_and(|it| matches!(it.kind, CauseKind::Settings | CauseKind::Git | CauseKind::Forge));
    session.status == SessionStatus::Failed && is_of_policy && session.files_text.is_some()
}

/// By id, which is also by age.
async fn sessions_in_view(
    db: &mut Db,
    pull: &Pull,
    subject: &Subject,
) -> Result<BTreeMap<AgentSessionId, AgentSession>, JobError> {
    let opened = pull.request.as_ref().map_or(subject.run.created_at, |request| request.created_at);
    let recent = db.agent_sessions_since(pull.repo_id, opened - BEFORE_OPENING, MAX_CANDIDATES).await?;
    let mut sessions: BTreeMap<_, _> = recent.into_iter().map(|session| (session.id, session)).collect();
    for &id in subject.earlier.keys().chain(subject.by_hand.keys()) {
        sessions.extend(db.agent_session(id).await?.map(|session| (id, session)));
    }
    Ok(sessions)
}

pub async fn perform(worker: &Worker, lease: &Lease, id: PullId) -> Result<Next, JobError> {
    let (mut db, (_, pull)) = (worker.store.db(), worker.pull(id).await?);
    let Some(subject) = Subject::load(&mut db, &pull).await? else { return Ok(Next::Done) };
    let (mut candidates, mut to_verify) = (Vec::new(), Vec::new());
    for session in sessions_in_view(&mut db, &pull, &subject).await?.into_values() {
        to_verify.extend(lacks_policy(&session).then_some(session.id));
        let mut authorship: Authorship = db.authorship(&worker.vault, session.id).await?.unwrap_or_default();
        authorship
            .narrow_to(subject.files.iter().flat_map(|file| file.versions()).map(|it| it.path.as_str()));
        if let Some(by) = subject.ties(&session, &authorship) {
            let was_linked = subject.earlier.contains_key(&session.id);
            candidates.push(Candidate { session, authorship, by, was_linked });
        }
    }
    let policies = match candidates.is_empty() && to_verify.is_empty() {
        true => Vec::new(),
        false => policy::gather(worker, pull.repo_id).await?,
    };
    let change = load_change(&mut db, pull.repo_id, subject, !candidates.is_empty()).await?;
    let (attribution, linked) =
        blocking(move || Ok::<_, JobError>(change.attribute(candidates, &policies))).await?;
    for session in linked.iter().filter(|session| session.status == SessionStatus::Verified) {
        let used = session.summary(&worker.vault)?.map(|summary| summary.policies).unwrap_or_default();
        to_verify.extend(used.iter().map(|it| &it.sha256).ne(&attribution.policies).then_some(session.id));
    }

    let mut tx = worker.store.begin().await?;
    tx.save_attribution(id, attribution).await?;
    to_verify.sort_unstable();
    for session in to_verify {
        tx.verify_agent_session_again(session).await?;
    }
    tx.commit_under(lease).await?;
    Ok(Next::Done)
}

async fn load_change(
    db: &mut Db,
    repo: RepoId,
    Subject { run, files, .. }: Subject,
    with_texts: bool,
) -> Result<Change, JobError> {
    let edited = files
        .iter()
        .filter(|file| with_texts && file.additions() > 0)
        .filter_map(|file| Some(file.new.as_ref()?.blob));
    let texts = db.file_texts(repo, &edited.collect::<Vec<_>>()).await?;
    let ledger = db.report(&run).await?.files.into_iter();
    let by_rule = ledger.filter(|entry| entry.reason.is_some_and(|reason| reason.is_by_rule()));
    let not_written =
        Some(by_rule.map(|entry| entry.path).collect::<HashSet<_>>()).filter(|all| all.len() < files.len());
    let (merge_base, head) = run.merge_base.zip(run.head_sha).ok_or_else(super::removed)?;
    Ok(Change { merge_base, head, files, texts, not_written: not_written.unwrap_or_default() })
}
