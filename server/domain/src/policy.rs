//! Which pull requests are reviewed without anyone asking.

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{PullRequest, PullState};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ReviewPolicy {
    pub automatic: bool,
    pub drafts: bool,
    pub bots: bool,
    pub outsiders: bool,
    /// If any is given, a pull request needs one of them.
    pub only_labels: Vec<String>,
    pub skip_labels: Vec<String>,
    /// If any is given, the author must be one of them.
    pub only_authors: Vec<String>,
    pub skip_authors: Vec<String>,
    /// Globs. If any is given, the base branch must match one.
    pub only_branches: Vec<String>,
    /// Globs. If any is given, some changed file must match one.
    pub only_paths: Vec<String>,
    /// Globs. Changes to these files alone start no review.
    pub skip_paths: Vec<String>,
}

impl Default for ReviewPolicy {
    fn default() -> Self {
        Self {
            automatic: true,
            drafts: false,
            bots: false,
            outsiders: false,
            only_labels: Vec::new(),
            skip_labels: Vec::new(),
            only_authors: Vec::new(),
            skip_authors: Vec::new(),
            only_branches: Vec::new(),
            only_paths: Vec::new(),
            skip_paths: Vec::new(),
        }
    }
}

keywords! {
    /// Why a pull request got no automatic review.
    pub enum SkipCause { Closed, SwitchedOff, Backlog, Draft, Bot, Outsider, Label, Author, Branch, Paths }
}

impl SkipCause {
    pub fn explanation(self) -> &'static str {
        match self {
            Self::Closed => "It was closed before a review started.",
            Self::SwitchedOff => "Automatic reviews are off for this repository.",
            Self::Backlog => "It was already open when the repository was enrolled, and has no new commit.",
            Self::Draft => "It is a draft.",
            Self::Bot => "A bot opened it.",
            Self::Outsider => "It comes from outside the team, and no member has allowed its review yet.",
            Self::Label => "Its labels do not pass the repository's label filter.",
            Self::Author => "Its author does not pass the repository's author filter.",
            Self::Branch => "Its base branch does not pass the repository's branch filter.",
            Self::Paths => "None of its files passes the repository's path filter.",
        }
    }
}

#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct PolicyError(#[from] globset::Error);

impl ReviewPolicy {
    pub fn validate(&self) -> Result<(), PolicyError> {
        [&self.only_branches, &self.only_paths, &self.skip_paths]
            .into_iter()
            .try_for_each(|patterns| glob_set(patterns).map(drop))
    }

    /// Decides on what the forge says. Paths are known only after a fetch: see [`Self::admits_paths`].
    pub fn skip_cause(
        &self,
        pull: &PullRequest,
        allowed_by_member: bool,
    ) -> Result<Option<SkipCause>, PolicyError> {
        let labelled = |names: &[String]| pull.labels.iter().any(|label| is_among(label, names));
        let wrong_label =
            labelled(&self.skip_labels) || !(self.only_labels.is_empty() || labelled(&self.only_labels));
        let named_author = is_among(&pull.author, &self.only_authors);
        let wrong_author =
            is_among(&pull.author, &self.skip_authors) || !(self.only_authors.is_empty() || named_author);
        let right_branch =
            self.only_branches.is_empty() || glob_set(&self.only_branches)?.is_match(&pull.base_ref);
        let tests = [
            (pull.state != PullState::Open, SkipCause::Closed),
            (!self.automatic, SkipCause::SwitchedOff),
            (pull.draft && !self.drafts, SkipCause::Draft),
            (pull.author_is_bot && !self.bots && !named_author, SkipCause::Bot),
            (wrong_label, SkipCause::Label),
            (wrong_author, SkipCause::Author),
            (!right_branch, SkipCause::Branch),
            (pull.from_outsider && !self.outsiders && !allowed_by_member, SkipCause::Outsider),
        ];
        Ok(tests.into_iter().find_map(|(applies, cause)| applies.then_some(cause)))
    }

    pub fn admits_paths<'a>(&self, mut paths: impl Iterator<Item = &'a str>) -> Result<bool, PolicyError> {
        let (only, skip) = (glob_set(&self.only_paths)?, glob_set(&self.skip_paths)?);
        let unfiltered = only.is_empty() && skip.is_empty();
        Ok(unfiltered || paths.any(|path| (only.is_empty() || only.is_match(path)) && !skip.is_match(path)))
    }
}

fn is_among(name: &str, names: &[String]) -> bool {
    names.iter().any(|other| other.trim_start_matches('@').to_lowercase() == name.to_lowercase())
}

/// `*` also crosses `/`, and a pattern that names a directory covers all that is below it.
fn glob_set(patterns: &[String]) -> Result<GlobSet, PolicyError> {
    let mut set = GlobSetBuilder::new();
    for pattern in patterns {
        let pattern = pattern.trim_start_matches("./").trim_matches('/');
        set.add(GlobBuilder::new(pattern).build()?);
        set.add(GlobBuilder::new(&format!("{pattern}/**")).build()?);
    }
    Ok(set.build()?)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{CommitSha, Timestamp};

    fn pull() -> PullRequest {
        PullRequest {
            number: 1,
            title: "Round totals".into(),
            description: String::new(),
            author: "Author".into(),
            author_is_bot: false,
            from_outsider: false,
            state: PullState::Open,
            draft: false,
            labels: vec!["Backend".into()],
            base_ref: "release/2.x".into(),
            base_sha: CommitSha([1; 20]),
            head_ref: "round".into(),
            head_sha: CommitSha([2; 20]),
            url: String::new(),
            created_at: Timestamp(0),
            updated_at: Timestamp(0),
        }
    }

    fn policy(json: &str) -> ReviewPolicy {
        serde_json::from_str(json).unwrap()
    }

    #[test]
    fn defaults_skip_drafts_bots_and_outsiders() {
        let cause = |pull, allowed| ReviewPolicy::default().skip_cause(&pull, allowed).unwrap();
        assert_eq!(cause(pull(), false), None);
        assert_eq!(cause(PullRequest { draft: true, ..pull() }, false), Some(SkipCause::Draft));
        assert_eq!(cause(PullRequest { author_is_bot: true, ..pull() }, false), Some(SkipCause::Bot));
        assert_eq!(cause(PullRequest { from_outsider: true, ..pull() }, false), Some(SkipCause::Outsider));
        assert_eq!(cause(PullRequest { from_outsider: true, ..pull() }, true), None);
        assert_eq!(cause(PullRequest { state: PullState::Merged, ..pull() }, true), Some(SkipCause::Closed));
    }

    #[test]
    fn filters_name_what_they_refuse() {
        for (json, expected) in [
            (r#"{"automatic": false}"#, Some(SkipCause::SwitchedOff)),
            (r#"{"only_labels": ["backend"]}"#, None),
            (r#"{"only_labels": ["frontend"]}"#, Some(SkipCause::Label)),
            (r#"{"skip_labels": ["BACKEND"]}"#, Some(SkipCause::Label)),
            (r#"{"skip_authors": ["@author"]}"#, Some(SkipCause::Author)),
            (r#"{"only_authors": ["other"]}"#, Some(SkipCause::Author)),
            (r#"{"only_branches": ["main", "release/*"]}"#, None),
            (r#"{"only_branches": ["main"]}"#, Some(SkipCause::Branch)),
        ] {
            assert_eq!(policy(json).skip_cause(&pull(), false).unwrap(), expected, "{json}");
        }
    }

    #[test]
    fn one_wanted_path_is_enough() {
        let policy = policy(r#"{"only_paths": ["./src/", "docs"], "skip_paths": ["*.md"]}"#);
        let admits = |paths: &[&str]| policy.admits_paths(paths.iter().copied()).unwrap();
        assert!(admits(&["README.md", "src/pay/total.py"]));
        assert!(!admits(&["docs/guide/intro.md", "setup.py"]));
        assert!(self::policy(r#"{"skip_paths": ["src/[a"]}"#).validate().is_err());
    }
}
