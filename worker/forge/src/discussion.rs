//! What was said on a pull request, and on the issues that it names.

use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use tracegate_domain::{
    COMMENT_MARKER, CommitSha, Discussion, DiscussionGap, DiscussionPart, ForgeKind, IssueState, LineComment,
    LinkedIssue, PullCommit, PullReview, ReviewStance,
};

use crate::api::Resource;
use crate::comments::{Comment, ISSUES_PERMISSION, Said, Time};
use crate::forge::User;
use crate::pulls::PERMISSION;
use crate::{Forge, ForgeError};

/// GitHub itself lists no more commits of a pull request.
const MAX_POSTS: usize = 250;
const MAX_ISSUES: usize = 10;
const MAX_POSTS_PER_ISSUE: usize = 100;

/// What could be read of a list, and why that is not all.
type Listed<T> = (Vec<T>, Option<String>);

impl dyn Forge + '_ {
    /// It cannot fail: a part that is absent or cut short is among the discussion's gaps.
    ///
    /// `issues` are the numbers to read besides, the most wanted first.
    pub async fn discussion(
        &self,
        full_name: &str,
        number: i64,
        head: CommitSha,
        issues: &[i64],
    ) -> Discussion {
        let list = |path: String, what: &str| {
            Resource::in_repository(full_name, &path, &format!("the {what} of #{number} in"), PERMISSION)
        };
        let on_lines = async {
            let read = self.line_comments(full_name, number, MAX_POSTS).await;
            let (items, problem) = read.map_or_else(|error| (Vec::new(), Some(error)), |items| (items, None));
            capped(items, problem, MAX_POSTS, &format!("the line comments of #{number} in {full_name}"))
        };
        let reviews = list(format!("/pulls/{number}/reviews"), "reviews");
        let is_unlinked = self.api().forge == ForgeKind::Gitea;
        let (mut commits, comments, reviews, line_comments, checks, (issues, mut gaps), team) = tokio::join!(
            self.some::<Commit>(list(format!("/pulls/{number}/commits"), "commits"), MAX_POSTS),
            self.some::<Comment>(list(format!("/issues/{number}/comments"), "comments"), MAX_POSTS),
            self.some::<Review>(reviews.map(|it| Resource { is_unlinked, ..it }), MAX_POSTS),
            on_lines,
            self.checks(full_name, head),
            self.issues(full_name, issues),
            self.team(full_name),
        );
        if self.api().forge == ForgeKind::Gitea {
            commits.0.reverse();
        }
        let problems = [
            (DiscussionPart::Commits, commits.1),
            (DiscussionPart::Comments, comments.1),
            (DiscussionPart::Reviews, reviews.1),
            (DiscussionPart::LineComments, line_comments.1),
            (
                DiscussionPart::Checks,
                checks.as_ref().err().map(|error| format!("The checks could not be read. {error}")),
            ),
        ];
        gaps.extend(
            problems.into_iter().filter_map(|(part, reason)| Some(DiscussionGap { part, reason: reason? })),
        );
        let mut discussion = Discussion {
            commits: commits.0.into_iter().map(Into::into).collect(),
            comments: comments.0.into_iter().map(Into::into).collect(),
            reviews: reviews.0.into_iter().filter_map(Review::submitted).collect(),
            line_comments: line_comments
                .0
                .into_iter()
                .map(|it| LineComment { path: it.path, line: it.line, post: it.comment.into() })
                .collect(),
            issues,
            checks: checks.unwrap_or_default(),
            gaps,
        };
        // Or a review would take its own earlier words for evidence.
        discussion.comments.retain(|post| !post.text.starts_with(COMMENT_MARKER));
        discussion.reviews.retain(|review| !review.post.text.starts_with(COMMENT_MARKER));
        discussion.line_comments.retain(|comment| !comment.post.text.starts_with(COMMENT_MARKER));
        let (team, Discussion { comments, reviews, line_comments, issues, .. }) =
            (team.unwrap_or_default(), &mut discussion);
        let on_issues =
            issues.iter_mut().flat_map(|issue| issue.comments.iter_mut().chain([&mut issue.post]));
        let in_reviews =
            reviews.iter_mut().map(|it| &mut it.post).chain(line_comments.iter_mut().map(|it| &mut it.post));
        for post in comments.iter_mut().chain(on_issues).chain(in_reviews) {
            post.by_maintainer |= team.iter().any(|member| member.login == post.author);
        }
        discussion
    }

    /// One after the other, which keeps clear of the limit on requests at once.
    async fn issues(&self, full_name: &str, numbers: &[i64]) -> (Vec<LinkedIssue>, Vec<DiscussionGap>) {
        let (mut issues, mut problems) = (Vec::new(), Vec::new());
        for &number in numbers.iter().take(MAX_ISSUES) {
            match self.issue(full_name, number).await {
                Ok((issue, problem)) => {
                    issues.push(issue);
                    problems.extend(problem);
                }
                Err(error) if error.is_transient() => {
                    problems.push(format!("The issues from #{number} on could not be read. {error}"));
                    break;
                }
                Err(error) => problems.push(format!("Issue #{number} could not be read. {error}")),
            }
        }
        if numbers.len() > MAX_ISSUES {
            problems.push(format!("Only {MAX_ISSUES} of {} linked issues were read.", numbers.len()));
        }
        (
            issues,
            problems
                .into_iter()
                .map(|reason| DiscussionGap { part: DiscussionPart::Issues, reason })
                .collect(),
        )
    }

    async fn issue(&self, full_name: &str, number: i64) -> Result<(LinkedIssue, Option<String>), ForgeError> {
        let resource = |path, what| {
            Resource::in_repository(
                full_name,
                &format!("/issues/{number}{path}"),
                &format!("{what} #{number} in"),
                ISSUES_PERMISSION,
            )
        };
        let issue: Issue = self.api().get(&resource("", "issue")?).await?;
        let (comments, problem) = match issue.comments {
            0 => Listed::default(),
            _ => self.some::<Comment>(resource("/comments", "the comments of"), MAX_POSTS_PER_ISSUE).await,
        };
        let state = match (issue.state.as_str(), &issue.pull_request, issue.state_reason.as_deref()) {
            ("open", ..) => IssueState::Open,
            (_, Some(AsPull { merged_at: Some(_) }), _) | (_, None, Some("completed")) => IssueState::Done,
            // Gitea records no reason.
            (_, None, None) if self.api().forge == ForgeKind::Gitea => IssueState::Done,
            _ => IssueState::Dropped,
        };
        let issue = LinkedIssue {
            number,
            title: issue.title,
            is_pull_request: issue.pull_request.is_some(),
            state,
            closed_at: issue.closed_at.map(|time| time.0),
            post: issue.opening.into(),
            comments: comments.into_iter().map(Into::into).collect(),
        };
        Ok((issue, problem))
    }

    async fn some<T: DeserializeOwned>(
        &self,
        resource: Result<Resource, ForgeError>,
        limit: usize,
    ) -> Listed<T> {
        let resource = match resource {
            Ok(resource) => resource,
            Err(error) => return (Vec::new(), Some(error.to_string())),
        };
        let mut items = Vec::new();
        let problem = self.api().gather(&resource, limit, &mut items, |page: Vec<T>| page).await.err();
        capped(items, problem, limit, &resource.what)
    }
}

fn capped<T>(mut items: Vec<T>, problem: Option<ForgeError>, limit: usize, what: &str) -> Listed<T> {
    let problem = match problem {
        Some(error) => Some(format!("TraceGate could not read {what}. {error}")),
        None => (items.len() >= limit).then(|| format!("TraceGate read only the first {limit} of {what}.")),
    };
    items.truncate(limit);
    (items, problem)
}

#[derive(Deserialize)]
struct Review {
    #[serde(flatten)]
    said: Said,
    state: String,
    /// Absent from a review that the token's owner has not sent yet, which is theirs alone.
    submitted_at: Option<Time>,
}

impl Review {
    fn submitted(self) -> Option<PullReview> {
        let stance = match self.state.as_str() {
            "PENDING" | "REQUEST_REVIEW" => return None,
            "REQUEST_CHANGES" => ReviewStance::ChangesRequested,
            other => other.to_lowercase().parse().unwrap_or(ReviewStance::Commented),
        };
        Some(PullReview { stance, post: self.said.at(self.submitted_at?) })
    }
}

#[derive(Deserialize)]
struct Issue {
    #[serde(flatten)]
    opening: Comment,
    title: String,
    state: String,
    state_reason: Option<String>,
    closed_at: Option<Time>,
    comments: u32,
    pull_request: Option<AsPull>,
}

#[derive(Deserialize)]
struct AsPull {
    merged_at: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct Commit {
    sha: CommitSha,
    html_url: String,
    /// Null, or empty, if no account has the commit's address.
    author: Option<Account>,
    commit: GitCommit,
}

#[derive(Deserialize)]
struct Account {
    login: Option<String>,
}

#[derive(Deserialize)]
struct GitCommit {
    message: String,
    author: Signature,
}

#[derive(Deserialize)]
struct Signature {
    name: String,
    date: Time,
}

impl From<Commit> for PullCommit {
    fn from(Commit { sha, html_url, author, commit }: Commit) -> Self {
        let login = author.and_then(|account| account.login).unwrap_or(commit.author.name);
        let user = Some(User { id: 0, kind: login.ends_with("[bot]").then(|| "Bot".to_owned()), login });
        Self {
            sha,
            post: Said { user, author_association: None, body: Some(commit.message), html_url }
                .at(commit.author.date),
        }
    }
}
