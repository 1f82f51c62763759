//! Where each thing has its page, from the service's root. Notices and comments link there too.

use crate::{AgentSession, Fix, Pull, Run, TrackedFinding};

pub trait Linked {
    fn url(&self) -> String;
}

impl Linked for Pull {
    fn url(&self) -> String {
        format!("/repos/{}/pulls/{}", self.repo_id, self.slug)
    }
}

impl Linked for TrackedFinding {
    fn url(&self) -> String {
        format!("/repos/{}/findings/{}", self.repo_id, self.id)
    }
}

impl Linked for Run {
    fn url(&self) -> String {
        format!("/repos/{}/runs/{}", self.repo_id, self.id)
    }
}

impl Linked for Fix {
    fn url(&self) -> String {
        format!("/repos/{}/fixes/{}", self.repo_id, self.id)
    }
}

impl Linked for AgentSession {
    fn url(&self) -> String {
        format!("/repos/{}/sessions/{}", self.repo_id, self.id)
    }
}
