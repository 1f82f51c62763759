//! Holds an uploaded session to its policies, and lays it out for reading. No model is involved.

pub(super) mod policy;
mod summary;
mod timeline;
mod wording;

use std::cell::RefCell;
use std::io;
use std::ops::Range;

use tokio::runtime::Handle;
use tracegate_conduct::event::Event;
use tracegate_conduct::report::{Report, Severities};
use tracegate_conduct::{Authorship, Concatenation, Folder, Session};
use tracegate_domain::{
    AgentSessionId, Cause, CauseKind, ConductTally, SessionFile, SessionIndex, SessionStatus, SessionSummary,
    inert_json,
};
use tracegate_store::{Lease, TextReader, TextWriter, VerifiedText};

use self::policy::Applied;
use self::timeline::Timeline;
use super::Next;
use crate::conduct::mask_secrets;
use crate::{JobError, Worker, blocking};

pub async fn perform(worker: &Worker, lease: &Lease, id: AgentSessionId) -> Result<Next, JobError> {
    let session = worker.store.db().agent_session(id).await?;
    let waiting = session.filter(|session| session.status == SessionStatus::Verifying);
    let Some((Some(stored), session)) = waiting.map(|session| (session.files_text, session)) else {
        return Ok(Next::Done);
    };
    let work = Verification {
        policies: policy::gather(worker, session.repo_id).await?,
        files: session.files(&worker.vault)?,
        role: session.role.clone(),
        earlier: session.summary(&worker.vault)?,
        runtime: Handle::current(),
    };
    let reader = worker.store.read_text(&worker.vault, stored);
    let writer = worker.store.write_text(&worker.vault, session.repo_id, Some(id)).await?;
    let text = writer.id();
    let saved = async {
        let Verified { tally, summary, index, authorship } =
            blocking(move || work.run(reader, writer)).await?;
        let mut tx = worker.store.begin().await?;
        tx.finish_agent_session(&worker.vault, &session, (tally, &summary), VerifiedText { text, index })
            .await?;
        tx.save_authorship(&worker.vault, id, &authorship).await?;
        tx.commit_under(lease).await?;
        Ok(Next::Done)
    };
    let saved = saved.await;
    worker.store.db().discard_text(text).await?;
    saved
}

struct Verification {
    policies: Vec<Applied>,
    files: Vec<SessionFile>,
    role: Option<String>,
    earlier: Option<SessionSummary>,
    runtime: Handle,
}

struct Verified {
    tally: ConductTally,
    summary: SessionSummary,
    index: Range<u64>,
    authorship: Authorship,
}

impl Verification {
    fn run(self, reader: TextReader, mut writer: TextWriter) -> Result<Verified, JobError> {
        let (reader, failure) = (RefCell::new(reader), RefCell::new(None));
        let places = self.files.iter().scan(0, |end, file| {
            *end += file.size;
            Some((file.path.clone(), *end - file.size..*end))
        });
        let folder = Concatenation::new(places, |offset, buffer: &mut [u8]| {
            match self.runtime.block_on(reader.borrow_mut().at(offset)) {
                Ok(mut stored) => io::Read::read(&mut stored, buffer),
                Err(error) => {
                    failure.replace(Some(error));
                    Err(io::ErrorKind::Other.into())
                }
            }
        });
        let mut timeline = Timeline::new(&mut writer);
        let report = self.judge(&folder, &mut |event| timeline.add(event));
        // The reader would take a failing database for a gap in the transcript.
        let unreadable = |error| JobError::from(Cause::new(CauseKind::Unreadable, error));
        failure.take().map_or(Ok(()), Err)?;
        let mut report = report.map_err(unreadable)?;
        mask_secrets(&mut report);

        let mut laid_out = timeline.finish(&report.lineage)?;
        let authorship = Authorship::read(&folder, self.transcript(), &|place| laid_out.address_of(place));
        failure.take().map_or(Ok(()), Err)?;
        let authorship = authorship.map_err(unreadable)?;
        let json = inert_json(&report.record(&Severities::default())).map_err(JobError::internal)? + "\n";
        let index = SessionIndex {
            pages: std::mem::take(&mut laid_out.pages),
            evidence: summary::evidence(&report, &laid_out),
            report: writer.append(json.as_bytes())?,
        };
        let index = writer.append_json(&index)?;
        writer.finish()?;
        let policies = self.policies.iter().map(|applied| applied.used.clone()).collect();
        let mut summary = summary::summary(&report, policies, &laid_out);
        self.earlier.iter().for_each(|earlier| summary::keep_violations(&mut summary, earlier, &report));
        Ok(Verified { tally: summary::tally(&summary, &report), summary, index, authorship })
    }

    fn transcript(&self) -> &str {
        self.files.first().map_or("", |file| &file.path)
    }

    /// Each policy is judged on its own, so that what one trusts cannot loosen the rules of another.
    fn judge(
        &self,
        folder: &dyn Folder,
        watch: &mut dyn FnMut(&Event<'_>),
    ) -> Result<Report, tracegate_conduct::Error> {
        let mut hooks = Vec::new();
        if self.files.iter().skip(1).any(|file| file.path == SessionFile::HOOKS) {
            let read = folder.open(SessionFile::HOOKS).and_then(|mut file| file.read_to_end(&mut hooks));
            read.map_err(tracegate_conduct::Error::Unreadable)?;
        }
        let session = Session {
            folder,
            transcript: self.transcript(),
            role: self.role.as_deref(),
            lineage_hooks: Some(&hooks),
            capture_manifest: None,
        };
        let mut policies = self.policies.iter().map(|applied| &applied.policy);
        let mut report = tracegate_conduct::verify_watched(&session, policies.next(), watch)?;
        for policy in policies {
            report.verdicts.extend(tracegate_conduct::verify(&session, Some(policy))?.verdicts);
        }
        Ok(report)
    }
}
