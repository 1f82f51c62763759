//! What a pull request's gate is worked out from, besides its runs and findings.

use std::collections::{BTreeSet, HashMap};

use sea_query::{Expr, ExprTrait, Order, Query};
use secrecy::{ExposeSecret, SecretBox};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tracegate_domain::{
    Actor, AgentSessionId, Attribution, GateRecord, GateRules, PullId, PullState, RepoId, SessionStatus,
    Timestamp, Verdict,
};

use crate::sql::{Cell, after, is, is_any, not_after, pack, select, unpack};
use crate::token::random_bytes;
use crate::{AgentSession, Db, Error, Job, JobRow, JobState, Lane, Pull, Result, Run, Tx, Vault, now};

const LINKINGS: &str = "linkings";
const SECRETS: &str = "secrets";
const SIGNING_KEY: &str = "attestation_key";

json_fields!(GateRules, GateRecord);

/// What came of holding the sessions against a pull request.
#[derive(Default, Serialize, Deserialize)]
pub struct Linking {
    /// Of the last try that worked, which may be for an earlier head.
    pub attribution: Option<Attribution>,
    /// Why a later try failed.
    pub problem: Option<String>,
}

record!(
    "gate_rules",
    /// None is ever changed or removed.
    pub struct GateRulesVersion {
        pub id: i64,
        pub rules: GateRules,
        /// In lower case.
        pub login: String,
        pub created_at: Timestamp,
    }
);

fn under_policy() -> Expr {
    let open = Query::select().column("id").from("pulls").and_where(is("state", &PullState::Open)).take();
    is("follows_policy", &true).and(Expr::col("pull_id").in_subquery(open))
}

fn context(session: AgentSessionId) -> String {
    format!("authorship of agent session {session}")
}

impl Db {
    /// The newest first.
    pub async fn gate_rules_history(&mut self, repo: RepoId, limit: u64) -> Result<Vec<GateRulesVersion>> {
        self.newest_rules(is("repo_id", &repo), limit).await
    }

    pub async fn gate_rules(&mut self, repo: RepoId) -> Result<GateRules> {
        Ok(self.gate_rules_history(repo, 1).await?.pop().map(|it| it.rules).unwrap_or_default())
    }

    /// What its author has set since opening it does not count, or they could clear their own gate.
    pub async fn gate_rules_for(&mut self, pull: &Pull) -> Result<GateRules> {
        let Some(request) = &pull.request else { return self.gate_rules(pull.repo_id).await };
        let author = request.author.to_lowercase();
        let counts = is("login", &author)
            .or(is("forge_login", &author))
            .not()
            .or(not_after("created_at", &request.created_at));
        Ok(self
            .newest_rules(is("repo_id", &pull.repo_id).and(counts), 1)
            .await?
            .pop()
            .map(|it| it.rules)
            .unwrap_or_default())
    }

    async fn newest_rules(&mut self, among: Expr, limit: u64) -> Result<Vec<GateRulesVersion>> {
        self.all(select::<GateRulesVersion>().and_where(among).order_by("id", Order::Desc).limit(limit)).await
    }

    /// The oldest first.
    pub async fn gate_records(&mut self, pull: PullId) -> Result<Vec<GateRecord>> {
        let mut query = Query::select();
        self.scalars(
            query
                .column("record")
                .from("gate_records")
                .and_where(is("pull_id", &pull))
                .order_by("id", Order::Asc),
        )
        .await
    }

    /// Those at its present head and merge base, the newest first.
    pub async fn current_runs(&mut self, pull: &Pull) -> Result<Vec<Run>> {
        let is_current =
            |run: &Run| !run.stale && run.head_sha.is_none_or(|head| pull.head_sha == Some(head));
        Ok(self.runs_of(pull.id).await?.into_iter().filter(is_current).collect())
    }

    /// With the open comparisons.
    pub async fn open_pulls(&mut self, repo: RepoId) -> Result<Vec<Pull>> {
        self.all(select::<Pull>().and_where(is("repo_id", &repo).and(is("state", &PullState::Open)))).await
    }

    pub async fn linking(&mut self, pull: PullId) -> Result<Linking> {
        let stored = self.column::<Vec<u8>>(LINKINGS, "outcome", is("pull_id", &pull)).await?.pop();
        Ok(stored.as_deref().map(unpack).transpose()?.unwrap_or_default())
    }

    /// For each that has linked sessions, the worst of their verdicts.
    pub(crate) async fn conduct_in<'a>(
        &mut self,
        pulls: impl IntoIterator<Item = &'a PullId>,
    ) -> Result<HashMap<PullId, Verdict>> {
        let mut query = Query::select();
        query.columns(["pull_id", "outcome"]).from(LINKINGS);
        query.and_where(is_any("pull_id", pulls).and(is("follows_policy", &true)));
        let mut links: Vec<(PullId, AgentSessionId)> = Vec::new();
        for row in self.rows(&query).await? {
            let (pull, linking): (_, Linking) = (Cell::read(&row, 0)?, unpack(&Vec::<u8>::read(&row, 1)?)?);
            links.extend(linking.attribution.iter().flat_map(|it| &it.sessions).map(|it| (pull, it.session)));
        }
        if links.is_empty() {
            return Ok(HashMap::new());
        }
        let linked = is_any("id", links.iter().map(|(_, session)| session));
        let mut sessions: Vec<AgentSession> = self.all(select::<AgentSession>().and_where(linked)).await?;
        // The last one for a pull request stays in the map.
        sessions.sort_by_key(|it| (it.tally.violated, it.verdict().tone));
        let in_pulls = |session: &AgentSession| {
            let pulls = links.iter().filter(|(_, id)| *id == session.id);
            pulls.map(|(pull, _)| (*pull, session.verdict())).collect::<Vec<_>>()
        };
        Ok(sessions.iter().flat_map(in_pulls).collect())
    }

    /// The open ones whose gate a conduct policy bears on.
    pub async fn pulls_under_policy(&mut self, repo: RepoId) -> Result<Vec<PullId>> {
        self.column(LINKINGS, "pull_id", under_policy().and(is("repo_id", &repo))).await
    }

    /// The one for a run's commits.
    pub async fn attribution(&mut self, run: &Run) -> Result<Option<Attribution>> {
        let fits = |it: &Attribution| (Some(it.head), Some(it.merge_base)) == (run.head_sha, run.merge_base);
        Ok(self.linking(run.pull_id).await?.attribution.filter(fits))
    }

    /// Whether a session that may belong to the pull request is on its way to being linked.
    pub async fn is_linking(&mut self, pull: &Pull) -> Result<bool> {
        // In the order in which a session passes through them, so that it cannot slip between two looks.
        let verifying = is("repo_id", &pull.repo_id).and(is("status", &SessionStatus::Verifying));
        let may_belong = Expr::col("branch").is_null().or(is("branch", &pull.head_ref));
        if self.count("agent_sessions", verifying.and(may_belong)).await? > 0 {
            return Ok(true);
        }
        let live = is("lane", &Lane::Links).and(is("state", &JobState::Dead).not());
        Ok(self.all::<JobRow>(select::<JobRow>().and_where(live)).await?.iter().any(|row| match row.job {
            Job::PlaceSession { repo, .. } | Job::CheckPolicy { repo } => repo == pull.repo_id,
            job => job == Job::Link { pull: pull.id },
        }))
    }

    pub async fn has_agent_sessions(&mut self, repo: RepoId) -> Result<bool> {
        Ok(!self.agent_sessions(repo, None, Timestamp(0), 1).await?.is_empty())
    }

    /// The last uploaded first.
    pub async fn agent_sessions_since(
        &mut self,
        repo: RepoId,
        since: Timestamp,
        limit: u64,
    ) -> Result<Vec<AgentSession>> {
        let recent = is("repo_id", &repo).and(after("uploaded_at", &since));
        self.all(select::<AgentSession>().and_where(recent).order_by("uploaded_at", Order::Desc).limit(limit))
            .await
    }

    /// It outlives the transcript, as the verdicts do.
    pub async fn save_authorship(
        &mut self,
        vault: &Vault,
        session: AgentSessionId,
        authorship: &impl Serialize,
    ) -> Result<()> {
        let row = values!["session_id" => session, "data" => vault.seal_bytes(&pack(authorship)?, &context(session))?];
        self.upsert("authorships", &["session_id"], row).await
    }

    pub async fn authorship<T: DeserializeOwned>(
        &mut self,
        vault: &Vault,
        session: AgentSessionId,
    ) -> Result<Option<T>> {
        let sealed = self.column::<Vec<u8>>("authorships", "data", is("session_id", &session)).await?.pop();
        sealed.map(|sealed| unpack(&vault.open_bytes(&sealed, &context(session))?)).transpose()
    }

    /// The seed of the key that signs the gate's attestations. It is made when it is first needed.
    pub async fn signing_seed(&mut self, vault: &Vault) -> Result<SecretBox<[u8; 32]>> {
        let fresh = SecretBox::new(Box::new(random_bytes::<32>()?));
        let sealed = vault.seal_bytes(fresh.expose_secret(), SIGNING_KEY)?;
        let first = values!["name" => SIGNING_KEY.to_owned(), "sealed" => sealed];
        self.insert_missing(SECRETS, &["name"], vec![first]).await?;
        let stored =
            self.column::<Vec<u8>>(SECRETS, "sealed", is("name", &SIGNING_KEY.to_owned())).await?.pop();
        let seed = vault.open_bytes(&stored.unwrap_or_default(), SIGNING_KEY)?;
        Ok(SecretBox::new(seed.into_boxed_slice().try_into().map_err(|_| Error::Unsealable)?))
    }

    /// The next attestation is signed with a new key.
    pub async fn forget_signing_seed(&mut self) -> Result<()> {
        self.delete(SECRETS, is("name", &SIGNING_KEY.to_owned())).await.map(drop)
    }
}

impl Tx {
    pub async fn save_gate_rules(&mut self, repo: RepoId, rules: GateRules, by: &Actor) -> Result<()> {
        let row = values!["repo_id" => repo, "rules" => rules, "login" => by.login.to_lowercase(), "forge_login" => by.forge_login.as_deref().unwrap_or_default().to_lowercase(), "created_at" => now()];
        self.insert::<i64>("gate_rules", row).await?;
        self.republish_all(repo).await
    }

    /// The pull request is locked.
    pub async fn record_at_gate(&mut self, pull: PullId, record: GateRecord) -> Result<()> {
        if matches!(record, GateRecord::Link { .. }) {
            self.hasten(&Job::Link { pull }).await?;
        }
        self.republish(pull).await?;
        self.insert::<i64>("gate_records", values!["pull_id" => pull, "record" => record]).await.map(drop)
    }

    pub async fn save_attribution(&mut self, id: PullId, attribution: Attribution) -> Result<()> {
        self.change_linking(id, |_| Linking { attribution: Some(attribution), problem: None }).await
    }

    /// What is known stays, so that a failure cannot hide a violation.
    pub async fn fail_linking(&mut self, id: PullId, problem: String) -> Result<()> {
        self.change_linking(id, |before| Linking { problem: Some(problem), ..before }).await
    }

    async fn change_linking(&mut self, id: PullId, change: impl FnOnce(Linking) -> Linking) -> Result<()> {
        let Some(pull) = self.lock_pull(id).await? else { return Ok(()) };
        let linking = change(self.linking(id).await?);
        let follows_policy =
            linking.problem.is_some() || linking.attribution.iter().any(|it| !it.sessions.is_empty());
        let row = values!["pull_id" => id, "repo_id" => pull.repo_id, "follows_policy" => follows_policy, "outcome" => pack(&linking)?];
        self.republish(id).await?;
        self.upsert(LINKINGS, &["pull_id"], row).await
    }

    pub(crate) async fn link_sessions(&mut self, repo: RepoId, pull: PullId) -> Result<()> {
        if self.has_agent_sessions(repo).await? { self.hasten(&Job::Link { pull }).await } else { Ok(()) }
    }

    pub async fn link_open_pulls(&mut self, repo: RepoId) -> Result<()> {
        for pull in self.open_pulls(repo).await? {
            self.hasten(&Job::Link { pull: pull.id }).await?;
        }
        Ok(())
    }

    /// A conduct policy may have changed: in one repository, or in all.
    pub async fn check_policy(&mut self, repo: Option<RepoId>) -> Result<()> {
        let affected = repo.map_or_else(under_policy, |repo| under_policy().and(is("repo_id", &repo)));
        for repo in BTreeSet::from_iter(self.column(LINKINGS, "repo_id", affected).await?) {
            self.hasten(&Job::CheckPolicy { repo }).await?;
        }
        Ok(())
    }
}
