//! Holds sessions against a diff, which is the second witness of what they did.

use std::collections::{HashMap, HashSet};

use tracegate_conduct::Authors;
use tracegate_domain::{
    AttributedLines, Attribution, BlobId, ChangeKind, CommitSha, FileChange, LinkBasis, LinkedSession,
    UnrecordedChange,
};
use tracegate_store::AgentSession;

use super::Candidate;
use crate::jobs::verify_session::policy::Applied;

/// A line with fewer letters and digits, such as `}` or `else:`, is in every session.
const TELLING_CHARACTERS: usize = 6;
/// A session is linked by content with this many telling lines, or with all that a smaller change has.
const LINES_TO_LINK: u32 = 3;

pub struct Change {
    pub merge_base: CommitSha,
    pub head: CommitSha,
    pub files: Vec<FileChange>,
    /// Masked. A file without one is not accounted for.
    pub texts: HashMap<BlobId, String>,
    /// The paths that a review skips by rule, such as lock files. They do not weigh in the share, unless they are all.
    pub not_written: HashSet<String>,
}

/// Of one session.
#[derive(Clone, Copy, Default)]
struct Share {
    lines: u32,
    telling_lines: u32,
}

fn telling(lines: &[&str]) -> u32 {
    lines
        .iter()
        .filter(|line| line.chars().filter(|it| it.is_alphanumeric()).nth(TELLING_CHARACTERS - 1).is_some())
        .count() as u32
}

impl Change {
    /// Also returns the sessions that are linked. `candidates` are the oldest first.
    pub fn attribute(
        &self,
        mut candidates: Vec<Candidate>,
        policies: &[Applied],
    ) -> (Attribution, Vec<AgentSession>) {
        let enough = self.measure(&[], |_| true).0.telling_lines.clamp(1, LINES_TO_LINK);
        let is_protected =
            |path: &String| policies.iter().any(|applied| applied.policy.protects(path, false).is_some());
        // Each alone, so that a later session which repeats the lines does not hide an earlier one and its verdicts.
        candidates.retain_mut(|candidate| {
            let authors = Authors::new([&candidate.authorship]);
            let (own, shares) =
                self.measure(std::slice::from_ref(candidate), |path| authors.have_changed(path));
            let needed = if candidate.was_linked || own.files.keys().any(is_protected) { 1 } else { enough };
            if shares[0].telling_lines >= needed {
                candidate.by.push(LinkBasis::Content);
                candidate.by.sort_unstable();
            }
            !candidate.by.is_empty()
        });
        let (mut attribution, shares) = self.measure(&candidates, |_| true);
        let link = |(it, share): (&Candidate, Share)| LinkedSession {
            session: it.session.id,
            by: it.by.clone(),
            lines: share.lines,
        };
        attribution.sessions = candidates.iter().zip(shares).map(link).collect();
        if !candidates.is_empty() {
            attribution.policies = policies.iter().map(|applied| applied.used.sha256.clone()).collect();
            let authors = Authors::new(candidates.iter().map(|it| &it.authorship));
            let is_recorded =
                |path: &str| attribution.files.contains_key(path) || authors.have_changed_in_place(path);
            attribution.unrecorded = self.unrecorded(is_recorded, policies);
        }
        (attribution, candidates.into_iter().map(|it| it.session).collect())
    }

    fn measure(
        &self,
        candidates: &[Candidate],
        includes: impl Fn(&str) -> bool,
    ) -> (Attribution, Vec<Share>) {
        let (authors, mut shares) = (
            Authors::new(candidates.iter().map(|it| &it.authorship)),
            vec![Share::default(); candidates.len()],
        );
        let mut whole = Attribution::empty(self.merge_base, self.head);
        for file in self.files.iter().filter(|file| includes(file.path())) {
            let (path, weight) = (file.path(), u32::from(!self.not_written.contains(file.path())));
            let text = file.new.as_ref().and_then(|new| self.texts.get(&new.blob));
            let lines: Vec<_> = text.map(|text| text.lines().collect()).unwrap_or_default();
            let added = |edit: &tracegate_domain::Edit| {
                lines
                    .iter()
                    .skip(edit.new_start.saturating_sub(1) as usize)
                    .take(edit.added as usize)
                    .copied()
                    .collect()
            };
            let blocks: Vec<Vec<&str>> = file.edits.iter().map(added).collect();
            let told = text.map_or(file.additions(), |_| blocks.iter().map(|block| telling(block)).sum());
            match told {
                0 => {
                    whole.other_files += weight;
                    whole.other_files_attributed += weight * u32::from(authors.have_changed_in_place(path));
                }
                count => whole.telling_lines += weight * count,
            }
            for ((edit, block), passages) in
                file.edits.iter().zip(&blocks).zip(authors.passages(path, &blocks))
            {
                for passage in passages {
                    let (share, count) =
                        (&mut shares[passage.session], weight * telling(&block[passage.lines.clone()]));
                    (share.lines, share.telling_lines) =
                        (share.lines + passage.lines.len() as u32, share.telling_lines + count);
                    whole.telling_lines_attributed += count;
                    whole.files.entry(path.to_owned()).or_default().push(AttributedLines {
                        start_line: edit.new_start + passage.lines.start as u32,
                        end_line: edit.new_start + passage.lines.end as u32 - 1,
                        session: candidates[passage.session].session.id,
                        edit: passage.edit,
                        prompt: passage.prompt,
                    });
                }
            }
        }
        (whole, shares)
    }

    fn unrecorded(&self, is_recorded: impl Fn(&str) -> bool, policies: &[Applied]) -> Vec<UnrecordedChange> {
        let unrecorded = |file: &FileChange| {
            let is_added = file.kind == ChangeKind::Added;
            let unseen =
                file.versions().filter(|_| !file.versions().any(|version| is_recorded(&version.path)));
            unseen.into_iter().find_map(|version| {
                let claim =
                    policies.iter().find_map(|applied| applied.policy.protects(&version.path, is_added))?;
                Some(UnrecordedChange { path: version.path.clone(), rule: claim.says.clone() })
            })
        };
        self.files.iter().filter_map(unrecorded).collect()
    }
}
