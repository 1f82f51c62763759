//! The ways in which a test can make the fake fail.

use std::time::Duration;

use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};

use super::FakeGitHub;
use super::server::{Call, Refusal, refusal, unprocessable};
use super::state::World;

pub(super) const SECONDARY_LIMIT: &str = "You have exceeded a secondary rate limit";
pub(super) const STALL: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, Debug)]
pub enum Outage {
    /// The hourly limit is spent: 403 with the time of its reset. git still works.
    RateLimit { seconds: i64 },
    /// 429 with `retry-after`. git still works.
    SecondaryRateLimit { seconds: i64 },
    /// This status and a page of HTML, from the API and from git. 422 has GitHub's JSON.
    Status(u16),
}

#[derive(Clone, Copy)]
pub(super) enum WriteFault {
    Refuse(Outage),
    LoseAnswer,
    StallAnswer,
}

impl Outage {
    pub(super) fn response(self) -> Response {
        match self {
            Self::RateLimit { seconds } => {
                let reset = (jiff::Timestamp::now().as_second() + seconds).to_string();
                let headers = [("x-ratelimit-remaining", "0"), ("x-ratelimit-reset", &reset)];
                (headers, *refusal(403, "API rate limit exceeded")).into_response()
            }
            Self::SecondaryRateLimit { seconds } => {
                ([(header::RETRY_AFTER, seconds.to_string())], *refusal(429, SECONDARY_LIMIT)).into_response()
            }
            Self::Status(422) => *unprocessable("Line could not be resolved"),
            Self::Status(status) => {
                (StatusCode::from_u16(status).expect("a status"), "<html>Server Error</html>").into_response()
            }
        }
    }
}

impl World {
    pub(super) fn suffer_outage(&mut self, is_api: bool) -> Result<(), Refusal> {
        if let Some((remaining @ 1.., outage)) = &mut self.outage
            && (is_api || matches!(outage, Outage::Status(_)))
        {
            *remaining -= 1;
            return Err(Box::new(outage.response()));
        }
        Ok(())
    }

    /// Uses up the first fault for this call, if it is due: before the write, or once it is stored.
    pub(super) fn take_fault(&mut self, call: &Call, is_stored: bool) -> Option<WriteFault> {
        let is_meant = |(suffix, _): &(String, _)| call.method != "GET" && call.uri.path().ends_with(suffix);
        let at = self.write_faults.iter().position(is_meant)?;
        let refuses = matches!(self.write_faults[at].1, WriteFault::Refuse(_));
        (refuses != is_stored).then(|| self.write_faults.remove(at).1)
    }
}

impl FakeGitHub {
    /// Fails every request in this way, until [`Self::recover`].
    pub fn fail(&self, outage: Outage) {
        self.fail_next(usize::MAX, outage);
    }

    pub fn fail_next(&self, requests: usize, outage: Outage) {
        self.shared.lock().outage = Some((requests, outage));
    }

    pub fn recover(&self) {
        let mut world = self.shared.lock();
        world.outage = None;
        world.write_faults.clear();
    }

    /// Refuses the next write whose path ends so, and stores nothing of it.
    pub fn fail_write(&self, path_suffix: &str, outage: Outage) {
        self.plan(path_suffix, WriteFault::Refuse(outage));
    }

    /// Answers 502 to the next such write that is stored.
    pub fn lose_answer(&self, path_suffix: &str) {
        self.plan(path_suffix, WriteFault::LoseAnswer);
    }

    /// Takes a minute to answer the next such write that is stored. It shows in [`Self::writes`] at once.
    pub fn stall_answer(&self, path_suffix: &str) {
        self.plan(path_suffix, WriteFault::StallAnswer);
    }

    fn plan(&self, path_suffix: &str, fault: WriteFault) {
        self.shared.lock().write_faults.push((path_suffix.into(), fault));
    }
}
