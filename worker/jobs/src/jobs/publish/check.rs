//! The gate, as a check on the head.

use tracegate_domain::{
    CheckResult, GateCheck, PublishMode, PullId, PullRequest, PullState, RepoId, SkipCause,
};
use tracegate_forge::ForgeError;
use tracegate_publish::{abandoned_check, superseded_check};
use tracegate_store::{Audience, By, Deed, GateState, Job, Lease, Linked, Pull, ReportedCheck, Repository};

use super::{Publisher, Stop};
use crate::origin::Forge;
use crate::{JobError, Worker};

impl Worker {
    pub(in crate::jobs) async fn check_of(
        &self,
        repository: &Repository,
        pull: &Pull,
        request: &PullRequest,
    ) -> Result<GateCheck, JobError> {
        let mut db = self.store.db();
        let gate = GateState::load(&mut db, &self.vault, pull, Audience::Forge).await?.gate;
        let (service, url) = (db.service_url().await?, format!("{}/gate", pull.url()));
        let with_reasons = repository.publishing.mode == PublishMode::Automatic;
        Ok(tracegate_publish::check(
            &gate,
            (&request.base_ref, request.head_sha),
            (&service, &url),
            with_reasons,
        ))
    }

    pub(in crate::jobs) async fn is_reported(
        &self,
        repo: RepoId,
        check: &GateCheck,
    ) -> Result<bool, JobError> {
        Ok(self
            .store
            .db()
            .reported_check(repo, check)
            .await?
            .is_some_and(|it| it.arrived && it.report == *check))
    }

    pub(in crate::jobs) async fn report_check(
        &self,
        lease: &Lease,
        forge: &Forge,
        (repo, pull_id): (RepoId, Option<PullId>),
        report: GateCheck,
    ) -> Result<(), JobError> {
        let before = self.store.db().reported_check(repo, &report).await?;
        let running_id = before.and_then(|it| it.running_id);
        // A write whose answer is lost may have ended the run, and an ended one cannot be pending again.
        let mut check = ReportedCheck { pull_id, report, arrived: false, running_id: None };
        self.save_check(lease, repo, &check).await?;
        check.running_id = match forge.api.report(&forge.full_name, &check.report, running_id).await {
            Err(refusal @ ForgeError::RateLimited { .. }) => {
                self.save_check(lease, repo, &ReportedCheck { running_id, ..check }).await?;
                return Err(refusal.into());
            }
            sent => sent?,
        };
        self.save_check(lease, repo, &ReportedCheck { arrived: true, ..check }).await
    }

    async fn save_check(&self, lease: &Lease, repo: RepoId, check: &ReportedCheck) -> Result<(), JobError> {
        let mut tx = self.store.begin().await?;
        tx.save_reported_check(repo, check).await?;
        if check.arrived && check.report.result != CheckResult::Pending {
            let GateCheck { name, commit, title, .. } = &check.report;
            let detail = format!("{name} on {commit}: {title}");
            tx.audit(&By::service("publishing"), Deed::CheckReported, Some(repo), &detail).await?;
        }
        if check.arrived && check.pull_id.is_some() && !tx.reported_checks(repo, None).await?.is_empty() {
            tx.follow(Job::MergeQueue { repo });
        }
        Ok(tx.commit_under(lease).await?)
    }
}

impl Publisher<'_> {
    pub(super) async fn report_gate(&mut self) -> Result<(), Stop> {
        let (worker, repo) = (self.worker, self.repository.id);
        let mut earlier = worker.store.db().reported_checks(repo, Some(self.pull.id)).await?;
        if !self.repository.publishing.reports_check() {
            for left in
                earlier.into_iter().filter(|it| it.report.result == CheckResult::Pending || !it.arrived)
            {
                self.prepare_write().await?;
                worker
                    .report_check(self.lease, &self.forge, (repo, left.pull_id), abandoned_check(left.report))
                    .await?;
            }
            return Ok(());
        }
        let own = worker.check_of(&self.repository, &self.pull, &self.request).await?;
        let is_open = self.request.state == PullState::Open;
        let is_own = |it: &GateCheck| is_open && (it.commit, &it.name) == (own.commit, &own.name);
        earlier.retain(|it| !is_own(&it.report));
        let mut wanted = Vec::new();
        for left in earlier {
            let unfinished = left.report.result == CheckResult::Pending || !left.arrived;
            let fallback = unfinished.then(|| (superseded_check(left.report.clone()), self.pull.id));
            wanted.extend(self.worst_at(&left.report).await?.or(fallback));
        }
        if is_open {
            wanted.extend(self.worst_at(&own).await?);
        }
        for (check, shown) in wanted.into_iter().rev() {
            self.saw_pending |= check.result == CheckResult::Pending;
            if !worker.is_reported(repo, &check).await? {
                self.prepare_write().await?;
                worker.report_check(self.lease, &self.forge, (repo, Some(shown)), check).await?;
            }
        }
        Ok(())
    }

    /// Pull requests with one head and one base share a check, so a second one must not clear the first. The check
    /// is kept under the one whose gate it shows, which renews it when it moves on.
    async fn worst_at(&self, slot: &GateCheck) -> Result<Option<(GateCheck, PullId)>, JobError> {
        let mut checks = Vec::new();
        for pull in self.worker.store.db().open_pulls_with_head(self.repository.id, slot.commit).await? {
            if let Some(request) = &pull.request {
                // Anyone can open a twin from a fork, and must not turn the team's check red by that.
                let counts = pull.skip_cause != Some(SkipCause::Outsider);
                checks.push((counts, self.worker.check_of(&self.repository, &pull, request).await?, pull.id));
            }
        }
        checks.retain(|(_, check, _)| check.name == slot.name);
        let worst = checks.into_iter().max_by_key(|(counts, check, id)| (*counts, check.result, *id));
        Ok(worst.map(|(_, check, id)| (check, id)))
    }
}
