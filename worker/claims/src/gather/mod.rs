//! From a change to a case: first the claims, then the evidence about each.

mod comments;
mod conditions;
mod documents;
mod files;
mod history;
mod lexer;
mod manifests;
mod purposes;
mod talk;
mod touched;
mod usage;

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use tracegate_domain::{CommitSha, Discussion, FileChange, counted};
use tracegate_git::{GitError, Repository};
use tracegate_index::Snapshot;

use self::files::Files;
pub use self::lexer::code_lines;
use self::touched::Touched;
use crate::condition::{self, Condition};
use crate::{Case, Lead, wording};

const MAX_CLAIMS: usize = 100;
const MAX_CLAIMS_PER_FILE: usize = 10;

#[derive(Clone, Copy)]
pub struct Sources<'a> {
    pub repository: &'a Repository,
    /// `OWNER/NAME` on its forge, by which a link to one of its own issues is known.
    pub name: &'a str,
    pub merge_base: CommitSha,
    pub head: CommitSha,
    pub changes: &'a [FileChange],
    /// Of the changed files, at least.
    pub base_index: &'a Snapshot,
    pub head_index: &'a Snapshot,
    pub description: &'a str,
    pub discussion: &'a Discussion,
}

/// What the steps share. Each adds claims, or evidence about those that there are.
struct Inquiry<'a> {
    sources: Sources<'a>,
    files: Files<'a>,
    touched: &'a [Touched<'a>],
    case: Case,
}

type Step = fn(&mut Inquiry<'_>) -> Result<(), GitError>;

/// Blocks. It cannot fail: a source that cannot be read is named among what is missing.
pub fn gather(sources: Sources<'_>) -> Case {
    let mut case = Case::default();
    let indexes = Some([sources.base_index, sources.head_index]);
    let touched = touched::read(sources.repository, sources.changes, indexes, &mut case.missing);
    case.leads = comments::leads(&touched, sources.merge_base);
    let mut inquiry = Inquiry {
        sources,
        files: Files::new(sources.repository, sources.merge_base),
        touched: &touched,
        case,
    };
    let steps: [(&str, Step); 9] = [
        ("The commits behind the touched lines", history::find_leads),
        ("The documents", documents::read),
        ("The discussion", talk::read),
        ("The claims", keep_the_strongest),
        ("The dates of the claims", history::date),
        ("The recent commit messages", history::read_recent),
        ("The tests and callers", usage::read),
        ("The manifests", conditions::check),
        ("The code that the claims name", purposes::check),
    ];
    for (what, step) in steps {
        if let Err(error) = step(&mut inquiry) {
            inquiry.case.missing.push(format!("{what} could not be read. {error}"));
        }
    }
    inquiry.case
}

/// The repository's own issues that a discussion should hold: first those that comments on the touched code wait
/// for, then those that `description` names.
pub fn linked_issues(
    repository: &Repository,
    name: &str,
    merge_base: CommitSha,
    changes: &[FileChange],
    description: &str,
) -> Vec<i64> {
    let leads = comments::leads(&touched::read(repository, changes, None, &mut Vec::new()), merge_base);
    let conditions = leads.iter().flat_map(|lead| condition::conditions(&lead.statement.text));
    let awaited = conditions.filter_map(|condition| match condition {
        Condition::Issue(issue) => Some(issue),
        _ => None,
    });
    let mut seen = HashSet::new();
    awaited
        .chain(condition::issues(description))
        .filter_map(|issue| issue.number_in(name))
        .filter(|number| seen.insert(*number))
        .collect()
}

fn keep_the_strongest(inquiry: &mut Inquiry<'_>) -> Result<(), GitError> {
    let Case { leads, missing } = &mut inquiry.case;
    let found = leads.len();
    leads.sort_by_cached_key(|lead| {
        Reverse((wording::demand(&lead.statement.text).map(|(demand, _)| demand), lead.site.removed))
    });
    let mut counts = HashMap::<String, usize>::new();
    leads.retain(|lead| {
        let count = counts.entry(lead.site.path.clone()).or_default();
        *count += 1;
        *count <= MAX_CLAIMS_PER_FILE
    });
    leads.truncate(MAX_CLAIMS);
    if leads.len() < found {
        missing.push(format!(
                "Left out: {}. The limit is {MAX_CLAIMS_PER_FILE} in a file and {MAX_CLAIMS} in all, the most strongly worded first.",
                counted(found - leads.len(), "more claim")
            ));
    }
    Ok(())
}

impl Inquiry<'_> {
    /// The positions of the claims about each name.
    fn leads_by_name(&self) -> HashMap<String, Vec<usize>> {
        let mut positions = HashMap::<_, Vec<_>>::new();
        for (position, Lead { site, .. }) in self.case.leads.iter().enumerate() {
            site.names.iter().for_each(|name| positions.entry(name.clone()).or_default().push(position));
        }
        positions
    }
}
