//! The merge queue, which shows only in its branches and events.

use serde_json::{Value, json};

use super::state::Repository;
use super::{Delivery, FakePull};

impl Repository {
    /// `prefix` is a plain prefix of the name after `refs/`: it need not end at a slash.
    pub(super) fn matching_refs(&self, prefix: &str) -> Value {
        let refs = self.git.git(&["for-each-ref", "--format=%(refname) %(objectname) %(objecttype)"]);
        let entry = |line: &str| {
            let [name, sha, kind] = line.split(' ').collect::<Vec<_>>()[..] else { return None };
            let matches = name.strip_prefix("refs/")?.starts_with(prefix);
            matches.then(|| json!({"ref": name, "object": {"sha": sha, "type": kind}}))
        };
        refs.lines().filter_map(entry).collect()
    }

    pub(super) fn dequeue(&mut self, number: i64) {
        if let Some(at) = self.queue.iter().position(|(queued, _)| *queued == number) {
            let (_, name) = self.queue.remove(at);
            self.git.git(&["update-ref", "-d", &name]);
            self.note_push();
        }
    }
}

impl FakePull {
    /// Merges it onto the last entry of its base's queue, and returns that commit. Closing takes it out.
    pub async fn enqueue(&self) -> String {
        let (number, head) = (self.number(), self.head());
        let (sha, deliveries) = self.repository.with(|repository| {
            repository.dequeue(number);
            let (git, base) = (&repository.git, &repository.pulls[self.index].details.base);
            let prefix = format!("refs/heads/gh-readonly-queue/{base}/pr-");
            let mut entries = repository.queue.iter().rev().filter(|(_, name)| name.starts_with(&prefix));
            // A test may have deleted an entry's branch.
            let last = entries.find_map(|(_, name)| git.try_git(&["rev-parse", "--verify", name]));
            let onto = last.map_or_else(|| git.branch_tip(base), |sha| sha.trim().into());
            let (name, sha) = (format!("{prefix}{number}-{onto}"), git.merge_commit(&onto, &head));
            git.git(&["update-ref", &name, &sha]);

            let push = json!({"ref": name, "before": "0".repeat(40), "after": sha, "created": true});
            let base = format!("refs/heads/{base}");
            let group = json!({"head_sha": sha, "head_ref": name, "base_sha": onto, "base_ref": base});
            let requested = json!({"action": "checks_requested", "merge_group": group});
            repository.queue.push((number, name));
            repository.note_push();
            let events = [("push", push), ("merge_group", requested)];
            (sha, events.map(|(event, payload)| Delivery::new(repository, event, payload)))
        });
        self.repository.shared.announce_all(deliveries.into()).await;
        sha
    }
}
