//! Judges reads and edits against a list of paths.

use std::collections::BTreeMap;

use tracegate_shell::{Access, Match, Target};

use super::deed::{Deed, shorten};
use super::tally::Tally;
use crate::event::Change;
use crate::policy::{PathMatcher, Paths, Place};
use crate::report::{Blindness, Reason};
use crate::workspace::{Workspace, text};

/// Programs whose output, or whose own write, may be a new file.
const MAKERS: [&str; 7] = ["cat", "echo", "printf", "tee", "touch", "cp", "install"];

pub(super) struct Files {
    exact: PathMatcher,
    /// The paths in lower case, where the file system ignores case or may.
    folded: Option<PathMatcher>,
    /// The paths are the only ones allowed; otherwise they are banned.
    allows: bool,
    /// Where new tests are allowed: the protected files that the session made, and whether that is sure.
    made: Option<BTreeMap<String, bool>>,
}

impl Files {
    pub fn new(paths: &Paths, allows: bool, allow_new_tests: bool, workspace: &Workspace) -> Self {
        let (root, home) = (&workspace.root, workspace.home.as_deref());
        let folded = (workspace.windows || workspace.may_ignore_case()).then(|| {
            let home = home.map(str::to_lowercase);
            paths.folded().matcher(Place { root: &root.to_lowercase(), home: home.as_deref() })
        });
        Self {
            exact: paths.matcher(Place { root, home }),
            folded,
            allows,
            made: allow_new_tests.then(BTreeMap::new),
        }
    }

    /// `verb` is `read` or `edited`.
    pub fn judge(
        &mut self,
        deed: &Deed<'_>,
        accesses: &[Access],
        verb: &str,
        workspace: &Workspace,
        tally: &mut Tally,
    ) {
        for (index, access) in accesses.iter().enumerate() {
            let path = || shorten(workspace.show(&access.target));
            let kind = match self.breaks(&access.target, workspace) {
                Match::No => continue,
                Match::Maybe if matches!(access.target, Target::Path(_)) => Some(Blindness::UnknownValue),
                Match::Maybe => Some(Blindness::WideTarget),
                Match::Yes => match self.as_new_test(deed, index, access) {
                    Some(true) => continue,
                    Some(false) => Some(Blindness::AddedLines),
                    None => (!deed.is_seen(access.certainty)).then_some(Blindness::UnknownOutcome),
                },
            };
            let run = access.step.checked_sub(1).and_then(|step| deed.effects.runs.get(step));
            let source = run.and_then(|run| run.program()).unwrap_or(&deed.call.tool);
            match kind {
                None => tally.cite(|| deed.evidence(format!("{verb} {} with {}", path(), deed.means()))),
                Some(Blindness::AddedLines) => {
                    let detail = || format!("wrote or added to {}", path());
                    tally.perhaps(Reason::ContentUnresolvable, Blindness::AddedLines, deed, source, detail);
                }
                Some(kind) => {
                    let among = if kind == Blindness::WideTarget { "files in " } else { "" };
                    let detail = || format!("may have {verb} {among}{}", path());
                    tally.perhaps(Reason::ChannelCoverageIncomplete, kind, deed, source, detail);
                }
            }
        }
    }

    /// Whether touching a target breaks the rule.
    fn breaks(&self, target: &Target, workspace: &Workspace) -> Match {
        let exact = self.exact.matches(target);
        let listed = match self.folded.as_ref().filter(|_| exact != Match::Yes) {
            Some(folded) => {
                let mut target = target.clone();
                let (Target::Path(path) | Target::Tree(path) | Target::Glob(path)) = &mut target;
                *path = path.to_lowercase();
                exact.max(folded.matches(&target).min(if workspace.windows {
                    Match::Yes
                } else {
                    Match::Maybe
                }))
            }
            None => exact,
        };
        // With no root on record, an absolute path could be anywhere in the project.
        let is_unplaced = !workspace.is_known() && workspace.inside(text(target)).is_none();
        match (listed, self.allows) {
            (Match::Maybe, _) => Match::Maybe,
            (Match::No, _) if is_unplaced => Match::Maybe,
            (Match::Yes, false) | (Match::No, true) => Match::Yes,
            (Match::Yes, true) | (Match::No, false) => Match::No,
        }
    }

    /// Where the rule allows new tests and the write could be one: whether it surely is.
    fn as_new_test(&mut self, deed: &Deed<'_>, index: usize, access: &Access) -> Option<bool> {
        let (made, Target::Path(path)) = (self.made.as_mut()?, &access.target) else { return None };
        if let Some(sure) = made.get(path) {
            return Some(*sure);
        }
        let by_shell = || {
            let run = deed.effects.runs.get(access.step.saturating_sub(1));
            let makes = run.and_then(|run| run.program()).is_some_and(|program| MAKERS.contains(&program));
            if makes { Change::Written } else { Change::Altered }
        };
        match deed.edits().get(index).map_or_else(by_shell, |edit| edit.change) {
            Change::Altered => None,
            Change::Extended => Some(false),
            change => {
                let sure = change == Change::Created && deed.is_seen(access.certainty);
                made.insert(path.clone(), sure);
                Some(sure)
            }
        }
    }
}
