use schemars::JsonSchema;
use serde::Deserialize;
use tracegate_domain::{Discussion, DiscussionPart, LedgerEntry, Post, ToolPermission};

use super::{Tool, ToolError, commit_rows, day};
use crate::prompt::{excerpt, file_row, prose, shown};
use crate::view::{Unreadable, View};

const MAX_COMMITS: usize = 250;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GetPullRequest {
    part: Part,
    skip: Option<usize>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Part {
    Description,
    Files,
    Commits,
    Comments,
    Issues,
    Checks,
}

impl Tool for GetPullRequest {
    const NAME: &str = "get_pull_request";
    const DESCRIPTION: &str = "Shows a part of this pull request, after skip rows.";
    const PERMISSION: ToolPermission = ToolPermission::ReadPullRequest;
    const MAX_ROWS: usize = 200;
    const WHEN_CUT: &str = "Go on with skip.";

    fn run(self, view: &View) -> Result<Vec<String>, ToolError> {
        let (input, subject) = (&view.input, &view.input.subject);
        let discussion = &subject.discussion;
        let gaps = |parts: &[DiscussionPart]| -> Vec<String> {
            let mut reasons: Vec<_> = parts.iter().flat_map(|part| discussion.gaps_in(*part)).collect();
            reasons.dedup();
            reasons.into_iter().map(|reason| format!("Not complete: {}", excerpt(&shown(reason)))).collect()
        };
        let rows: Vec<String> = match self.part {
            Part::Description => {
                let range = format!("From {} to {}", input.merge_base.short(), input.head.short());
                [vec![range], prose(&subject.title), prose(&subject.description)].concat()
            }
            Part::Files => {
                input.changes.iter().map(|change| file_row(&LedgerEntry::pending(change))).collect()
            }
            Part::Commits => {
                let commits = input.repository.commits(input.merge_base, input.head, MAX_COMMITS + 1);
                let commits = commits.map_err(Unreadable::from)?;
                let older = (commits.len() > MAX_COMMITS).then(|| "There are older commits.".to_owned());
                commits
                    .iter()
                    .take(MAX_COMMITS)
                    .flat_map(|commit| commit_rows("-", commit))
                    .chain(older)
                    .collect()
            }
            Part::Comments => {
                use DiscussionPart::{Comments, LineComments, Reviews};
                [gaps(&[Comments, Reviews, LineComments]), comments(discussion)].concat()
            }
            Part::Issues => {
                let issues = discussion.issues.iter().flat_map(|issue| {
                    let what = format!("#{} ({}): {}", issue.number, issue.state, issue.title);
                    let comments = issue.comments.iter().flat_map(|comment| post_rows("comment", comment));
                    post_rows(&what, &issue.post).into_iter().chain(comments)
                });
                gaps(&[DiscussionPart::Issues]).into_iter().chain(issues).collect()
            }
            Part::Checks => {
                let checks = discussion.checks.iter();
                let checks =
                    checks.map(|check| format!("- {}: {}", excerpt(&shown(&check.name)), check.state));
                gaps(&[DiscussionPart::Checks]).into_iter().chain(checks).collect()
            }
        };
        Ok(rows.into_iter().skip(self.skip.unwrap_or(0)).collect())
    }
}

/// Comments, reviews and comments on lines, in the order of their writing.
fn comments(discussion: &Discussion) -> Vec<String> {
    let plain = discussion.comments.iter().map(|post| ("comment".to_owned(), post));
    let reviews =
        discussion.reviews.iter().map(|review| (format!("review ({})", review.stance), &review.post));
    let on_lines = discussion.line_comments.iter().map(|comment| {
        let line = comment.line.map(|line| format!(":{line}")).unwrap_or_default();
        (format!("comment on {}{line}", comment.path), &comment.post)
    });
    let mut posts: Vec<_> = plain.chain(reviews).chain(on_lines).collect();
    posts.sort_by_key(|(_, post)| post.at);
    posts.into_iter().flat_map(|(what, post)| post_rows(&what, post)).collect()
}

fn post_rows(what: &str, post: &Post) -> Vec<String> {
    let role = match post {
        Post { by_bot: true, .. } => "a bot",
        Post { by_maintainer: true, .. } => "a maintainer",
        _ => "no maintainer",
    };
    let header =
        format!("- {} {} ({role}): {}", day(post.at), excerpt(&shown(&post.author)), excerpt(&shown(what)));
    std::iter::once(header).chain(prose(&post.text)).collect()
}
