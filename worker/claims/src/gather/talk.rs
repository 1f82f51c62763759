//! The pull request's own discussion, and its linked issues.

use std::collections::BTreeSet;

use tracegate_domain::{DiscussionPart, EvidenceItem, LineComment, Post, Site, SourceKind};
use tracegate_git::GitError;
use tracegate_llm::mask;

use super::Inquiry;
use super::documents::{about, demand_on};
use super::files::Names;
use crate::prose::{excerpt, flowed, paragraphs, speaks_of};
use crate::wording::{self, Demand};
use crate::{Fact, Lead};

const MAX_POSTS_PER_CLAIM: usize = 8;
/// A deleted line has no number at the head, so a comment on it stands beside it.
const NEARBY_LINES: u32 = 2;

pub fn read(inquiry: &mut Inquiry<'_>) -> Result<(), GitError> {
    let discussion = inquiry.sources.discussion;
    let gaps = discussion
        .gaps
        .iter()
        .filter(|gap| !matches!(gap.part, DiscussionPart::Checks | DiscussionPart::Commits));
    let reasons: BTreeSet<_> = gaps.map(|gap| mask(&gap.reason).into_owned()).collect();
    inquiry.case.missing.extend(reasons);

    for comment in discussion.line_comments.iter().filter(|comment| !comment.post.by_bot) {
        on_lines(inquiry, comment);
    }
    let authors: BTreeSet<_> = discussion.commits.iter().map(|commit| &commit.post.author).collect();
    // Anyone can open an issue for the occasion, and so can the change's own author.
    let is_independent =
        |post: &Post| post.by_maintainer && !authors.is_empty() && !authors.contains(&post.author);
    let in_issues =
        discussion.issues.iter().flat_map(|issue| [&issue.post].into_iter().chain(&issue.comments));
    let reviews = discussion.reviews.iter().map(|review| &review.post);
    let here =
        discussion.comments.iter().chain(reviews).chain(discussion.line_comments.iter().map(|it| &it.post));
    let posts = in_issues.map(|post| (post, item(SourceKind::Issue, post, !is_independent(post))));
    let posts = posts.chain(here.map(|post| (post, item(SourceKind::Discussion, post, true))));
    let description =
        EvidenceItem { from_change: true, ..EvidenceItem::new(SourceKind::Discussion, String::new()) };
    let texts = posts.filter(|(post, _)| !post.by_bot).map(|(post, item)| (post.text.as_str(), item));

    let (sites, mut positions) = (inquiry.named_sites(), inquiry.leads_by_name());
    let names = Names::new(sites.keys().chain(positions.keys()));
    for (text, source) in texts.chain([(inquiry.sources.description, description)]) {
        for (_, paragraph) in paragraphs(&unquoted(text)) {
            for name in names.within(&paragraph).into_iter().filter(|name| speaks_of(&paragraph, name)) {
                let item = EvidenceItem { text: excerpt(&about(&paragraph, name)), ..source.clone() };
                let demand = demand_on(&item.text, name)
                    .filter(|demand| *demand != Demand::Expires && item.url.is_some());
                let site = sites
                    .get(name)
                    .filter(|site| demand.is_some_and(|it| site.removed || it == Demand::Frozen));
                match (positions.get(name), site) {
                    (Some(known), _) => {
                        known.iter().for_each(|at| attach(&mut inquiry.case.leads[*at], item.clone()))
                    }
                    (None, Some(site)) => {
                        positions.insert(name.to_owned(), vec![inquiry.case.leads.len()]);
                        inquiry.case.leads.push(Lead::new(item, site.clone()));
                    }
                    (None, None) => {}
                }
            }
        }
    }
    Ok(())
}

pub fn item(kind: SourceKind, post: &Post, from_change: bool) -> EvidenceItem {
    let url = Some(post.url.clone()).filter(|url| url.starts_with("https://") || url.starts_with("http://"));
    EvidenceItem {
        url,
        author: Some(excerpt(&post.author)),
        at: Some(post.at),
        from_change,
        ..EvidenceItem::new(kind, String::new())
    }
}

/// Masked, and without what it quotes from others.
fn unquoted(text: &str) -> String {
    mask(text)
        .lines()
        .map(|line| if line.trim_start().starts_with('>') { "" } else { line })
        .collect::<Vec<_>>()
        .join("\n")
}

fn attach(lead: &mut Lead, item: EvidenceItem) {
    let posts = || {
        lead.exhibits
            .iter()
            .map(|it| &it.item)
            .filter(|known| matches!(known.kind, SourceKind::Issue | SourceKind::Discussion))
    };
    let is_known =
        posts().chain([&lead.statement]).any(|known| known.kind == item.kind && known.url == item.url);
    let note = format!("Only the first {MAX_POSTS_PER_CLAIM} posts that speak of it were weighed.");
    if is_known {
        return;
    }
    if posts().count() < MAX_POSTS_PER_CLAIM {
        lead.add(item, Fact::Says);
    } else if !lead.missing.contains(&note) {
        lead.missing.push(note);
    }
}

/// A comment beside lost lines is evidence about the claims there or, if it is an order, a claim itself.
fn on_lines(inquiry: &mut Inquiry<'_>, comment: &LineComment) -> Option<()> {
    let (file, line) =
        (inquiry.touched.iter().find(|file| file.change.path() == comment.path)?, comment.line?);
    let edit = file.edits.iter().find(|edit| {
        (edit.new_start.saturating_sub(NEARBY_LINES)..edit.new_start + edit.added + NEARBY_LINES)
            .contains(&line)
    })?;
    let mut lost = file.lost.range(super::touched::removed_lines(edit));
    let first = *lost.next()?;
    let last = lost.next_back().map_or(first, |last| *last);
    let text = flowed(&unquoted(&comment.post.text));
    let item = EvidenceItem { text: excerpt(&text), ..item(SourceKind::Discussion, &comment.post, true) };
    let overlaps = |site: &Site| site.path == file.path && site.start_line <= last && first <= site.end_line;
    if let Some(lead) = inquiry.case.leads.iter_mut().find(|lead| overlaps(&lead.site)) {
        attach(lead, item);
    } else if wording::demand(&text).is_some_and(|(demand, _)| demand >= Demand::Stays) {
        let names = file
            .subjects
            .iter()
            .filter(|(_, at)| (first..=last).contains(at.start()))
            .map(|(name, _)| name.clone());
        let site = file.site(first..=last, names.take(5).collect(), file.shrinks(edit));
        inquiry.case.leads.push(Lead::new(item, site));
    }
    Some(())
}
