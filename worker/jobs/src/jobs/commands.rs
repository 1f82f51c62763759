//! Reads a pull request's comments, and obeys each new command once. A webhook and a poll both lead here.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::time::Duration;

use tracegate_domain::{Actor, DecisionKind, FindingId, FixMode, ForgeComment, ForgeUser, PullId, Role};
use tracegate_forge::ForgeError;
use tracegate_publish::{Command, Order, fingerprint_of, key_of};
use tracegate_store::{
    By, CommandOutcome, Deed, Error, Lease, Linked, NewFix, Pull, Repository, RunRequest, TrackedFinding, Tx,
    now,
};

use super::{Next, removed};
use crate::origin::Forge;
use crate::{JobError, Worker};

/// A forge's times are whole seconds, so a poll cannot tell of a second comment within one.
const ONE_TICK: Duration = Duration::from_millis(1_100);
const MAX_COMMANDS: usize = 200;
const NO_MODEL: &str = "The repository has no model key.";

pub async fn perform(worker: &Worker, lease: &Lease, id: PullId) -> Result<Next, JobError> {
    let next = read_and_obey(worker, lease, id).await?;
    if matches!(next, Next::Done) && worker.store.db().publication(id).await?.problem.is_some() {
        // It clears the problem, if that was this job's.
        let mut tx = worker.store.begin().await?;
        tx.republish(id).await?;
        tx.commit_under(lease).await?;
    }
    Ok(next)
}

async fn read_and_obey(worker: &Worker, lease: &Lease, id: PullId) -> Result<Next, JobError> {
    let (repository, pull) = worker.pull(id).await?;
    let Some(request) = pull.request.as_ref().filter(|_| repository.publishing.takes_commands()) else {
        return Ok(Next::Done);
    };
    if !has_waited(&repository, &pull) {
        return Ok(Next::Again(ONE_TICK));
    }
    let (forge, mut db) = (worker.forge(&repository).await?, worker.store.db());
    let (comments, known) =
        (forge.api.comments(&forge.full_name, request.number).await?, db.commands(id).await?);
    let mut answered =
        known.iter().filter(|it| !matches!(it.outcome, CommandOutcome::Ignored { .. })).count();
    let is_new = |comment: &&ForgeComment| {
        comment.created_at + ONE_TICK >= repository.commands_since
            && !comment.by_bot
            && !known.iter().any(|it| it.is_of(comment))
    };
    let new: Vec<_> =
        comments.iter().filter(is_new).filter(|it| Command::parse(&it.text, None).is_some()).collect();
    if new.is_empty() {
        return Ok(Next::Done);
    }
    let ((), login) =
        tokio::try_join!(worker.confirm_name(&repository, &forge), worker.own_login(&repository, &forge))?;
    let findings = db.findings_of(id).await?;
    let threads = Threads::of(&comments, &findings, |it| {
        it.author.as_ref().is_some_and(|author| author.login == login)
    });
    let mut writers = HashMap::new();
    for comment in new {
        let command = Command::parse(&comment.text, threads.finding(comment));
        let Some((command, author)) = command.zip(comment.author.as_ref()) else { continue };
        let writer = match writers.entry(author.id) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(unknown) => unknown.insert(actor(worker, &repository, &forge, author).await?),
        };
        let mut tx = worker.store.begin().await?;
        let pull = tx.lock_pull(id).await?.ok_or_else(removed)?;
        let outcome = match &*writer {
            Err(why) => CommandOutcome::Ignored { why: why.clone() },
            _ if answered >= MAX_COMMANDS => CommandOutcome::Ignored {
                why: format!("A pull request takes at most {MAX_COMMANDS} commands."),
            },
            // Anyone with write access can edit anyone's comment.
            _ if comment.is_edited => CommandOutcome::Refused {
                why: "The comment was edited, or the forge says that it has changed. Write a new one.".into(),
            },
            Ok(actor) => match obey(worker, &mut tx, (&repository, &pull), actor, command).await {
                Err(Error::Refused(_, why)) => CommandOutcome::Refused { why },
                outcome => {
                    let (outcome, detail) = (outcome?, format!("#{}: {}", pull.slug, comment.text.trim()));
                    if matches!(outcome, CommandOutcome::Done { .. } | CommandOutcome::Asked { .. }) {
                        tx.audit(&By::commenter(actor), Deed::CommandObeyed, Some(repository.id), &detail)
                            .await?;
                    }
                    outcome
                }
            },
        };
        answered += usize::from(!matches!(outcome, CommandOutcome::Ignored { .. }));
        tx.save_command(id, comment, outcome).await?;
        tx.commit_under(lease).await?;
    }
    Ok(Next::Done)
}

/// With a webhook, each command announces itself.
fn has_waited(repository: &Repository, pull: &Pull) -> bool {
    repository.hook_accepted_at > repository.hook_refused_at
        || now().since(pull.updated_at) > ONE_TICK * 2
        || now().since(pull.observed_at) >= ONE_TICK
}

/// The findings that each thread is about. On Gitea, two on one line share a thread.
struct Threads(HashMap<i64, Vec<FindingId>>);

impl Threads {
    /// Only `ours` count, or a stranger's marker could redirect a maintainer's command.
    fn of(
        comments: &[ForgeComment],
        findings: &[TrackedFinding],
        ours: impl Fn(&ForgeComment) -> bool,
    ) -> Self {
        let mut threads: HashMap<_, Vec<_>> = HashMap::new();
        for comment in comments.iter().filter(|comment| ours(comment)) {
            let fingerprint = key_of(&comment.text).and_then(fingerprint_of);
            let finding = findings.iter().find(|row| Some(&*row.finding.fingerprint) == fingerprint);
            if let Some((thread, finding)) = comment.thread.zip(finding) {
                threads.entry(thread).or_default().push(finding.id);
            }
        }
        Self(threads)
    }

    fn finding(&self, comment: &ForgeComment) -> Option<FindingId> {
        self.0.get(&comment.thread?).filter(|findings| findings.len() == 1)?.first().copied()
    }
}

/// The inner error says why they are not obeyed. The forge makes a member; only a role here makes a maintainer.
async fn actor(
    worker: &Worker,
    repository: &Repository,
    forge: &Forge,
    author: &ForgeUser,
) -> Result<Result<Actor, String>, JobError> {
    match forge.api.may_write(&forge.full_name, author).await {
        Ok(true) => {}
        Ok(false) => return Ok(Err("They have no write access.".into())),
        // The command is read again once the token is mended.
        Err(error @ (ForgeError::BadToken { .. } | ForgeError::MissingPermission { .. })) => {
            return Err(error.into());
        }
        Err(error) if error.is_transient() => return Err(error.into()),
        Err(error) => return Ok(Err(format!("Their access could not be checked. {error}"))),
    }
    let (mut db, forge_login) = (worker.store.db(), Some(author.login.clone()));
    let known = match repository.hosted() {
        Some(hosted) => db.users_known_as(&hosted.host, author).await?,
        None => Vec::new(),
    };
    let user = match known[..] {
        [only] => db.user(only).await?,
        _ => None,
    };
    Ok(match user {
        Some(user) if user.disabled => Err("Their account here is disabled.".into()),
        Some(user) => {
            let role =
                db.role(repository.id, &user).await?.map_or(Role::Member, |role| role.max(Role::Member));
            Ok(Actor { id: Some(user.id), login: user.login, forge_login, role })
        }
        // No login here has a space, so this cannot pass for one.
        None => {
            let login = format!("{} on {}", author.login, repository.forge_name());
            Ok(Actor { id: None, login, forge_login, role: Role::Member })
        }
    })
}

/// A refusal comes before any change.
async fn obey(
    worker: &Worker,
    tx: &mut Tx,
    (repository, pull): (&Repository, &Pull),
    actor: &Actor,
    command: Command,
) -> tracegate_store::Result<CommandOutcome> {
    let (id, order) = match command {
        Command::Help(problem) => return Ok(CommandOutcome::Help { problem }),
        Command::Review => {
            tx.request_run(pull, RunRequest::Command).await?;
            let head = pull.head_sha.map(|head| head.short()).unwrap_or_default();
            return Ok(CommandOutcome::Done { text: format!("Reviewing `{head}` again."), url: pull.url() });
        }
        Command::OnFinding(id, order) => (id, order),
    };
    let Some(finding) = tx.finding(id).await?.filter(|it| it.pull_id == pull.id) else {
        return Ok(CommandOutcome::Refused { why: format!("This pull request has no finding F{id}.") });
    };
    let request = RunRequest::Command;
    if !matches!(order, Order::Dismiss(_)) {
        tx.require_model(&worker.vault, repository, request, NO_MODEL).await?;
    }
    Ok(match order {
        Order::Dismiss(reason) => {
            tx.decide(&finding, actor, Some((DecisionKind::Dismissed, Some(reason.clone())))).await?;
            let detail = format!("F{id} of #{}: dismissed. {reason}", pull.slug);
            tx.audit(&By::commenter(actor), Deed::FindingDecided, Some(repository.id), &detail).await?;
            CommandOutcome::Done { text: format!("F{id} is dismissed."), url: finding.url() }
        }
        Order::Ask(text) => CommandOutcome::Asked { question: tx.ask(&finding, actor, request, text).await? },
        Order::Fix => {
            let (by, mode) = (actor.clone(), FixMode::Prove);
            let fix = tx
                .start_fix(
                    pull,
                    NewFix { finding: &finding, insist: true, has_own_patch: false, by, request, mode },
                )
                .await?;
            let text = format!(
                "A patch for F{id} is being written. Nothing runs until a member confirms it in TraceGate."
            );
            CommandOutcome::Done { text, url: tx.lock_fix(fix).await?.url() }
        }
    })
}
