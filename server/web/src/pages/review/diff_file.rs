//! One file of the diff, as part of the page or by itself.

use askama::Template;
use tokio::sync::OnceCell;
use tracegate_domain::{AttributedLines, Attribution, FileChange, FileMode, FileVersion, LedgerEntry};
use tracegate_index::highlight;
use tracegate_maps::{Citation, DiffSide, TouchedSymbol};
use tracegate_store::Run;

use super::Viewing;
use super::diff_query::{DiffQuery, Layout};
use super::finding::Cards;
use crate::changes::{self, Indexed};
use crate::error::Result;
use crate::view::diff::{self, Block, DiffLink, Lines, Sheet, Wanted, anchor, side_by_side};
use crate::view::gate::event_url;
use crate::view::source::linked_lines;
use crate::view::{Linked, counted, words};

/// In a file's heading. Its map has them all.
const SYMBOLS_SHOWN: usize = 10;

/// How much of a file comes with the page.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Depth {
    Lines,
    WhenNear,
    /// For this reason.
    OnRequest(&'static str),
}

/// What the files of one page share.
pub struct Files<'a> {
    page: &'a Viewing,
    run: &'a Run,
    change: &'a Indexed,
    query: &'a DiffQuery,
    /// Whether the snapshots were waited for.
    is_settled: bool,
    cards: OnceCell<Cards<'a>>,
    attribution: OnceCell<Option<Attribution>>,
}

#[derive(Default)]
struct Body {
    blocks: Vec<Block>,
    symbols: Vec<TouchedSymbol>,
    /// For each block, the definition that it starts in.
    headings: Vec<String>,
    remark: Option<String>,
}

#[derive(Template)]
#[template(path = "review/diff_file.html")]
struct Section<'a> {
    change: &'a Indexed,
    is_settled: bool,
    run: &'a Run,
    file: &'a FileChange,
    entry: Option<&'a LedgerEntry>,
    id: String,
    query: DiffQuery,
    depth: Depth,
    body: Body,
    cards: Option<&'a Cards<'a>>,
    /// Absent if no agent session is linked.
    attribution: Option<&'a Attribution>,
}

/// The file that the address names, with its lines.
pub async fn fragment(page: &Viewing, run: &Run) -> Result<String> {
    let (query, change): (DiffQuery, _) = (page.place.parameters()?, Indexed::load(&page.app, run).await?);
    let file = changes::position(&change.set, &query.path)?;
    Files::new(page, run, &change, &query, true).render(file, Depth::Lines).await
}

impl<'a> Files<'a> {
    pub fn new(
        page: &'a Viewing,
        run: &'a Run,
        change: &'a Indexed,
        query: &'a DiffQuery,
        is_settled: bool,
    ) -> Self {
        Self { page, run, change, query, is_settled, cards: OnceCell::new(), attribution: OnceCell::new() }
    }

    pub async fn render(&self, position: usize, depth: Depth) -> Result<String> {
        let (run, set) = (self.run, &*self.change.set);
        let file = &set.files[position];
        let (path, query) = (file.path(), self.query.at(file.path()));
        let body =
            if depth == Depth::Lines { self.body(position, query.clone()).await? } else { Body::default() };
        let cards = match depth == Depth::Lines && set.citations(path).iter().any(|cited| cited.is_own_place)
        {
            true => Some(self.cards.get_or_try_init(|| Cards::load(self.page, run, &set.report)).await?),
            false => None,
        };
        let load = async || self.page.app.store.db().attribution(run).await;
        let section = Section {
            attribution: self
                .attribution
                .get_or_try_init(load)
                .await?
                .as_ref()
                .filter(|it| !it.sessions.is_empty()),
            change: self.change,
            is_settled: self.is_settled,
            run,
            file,
            entry: set.entry(path),
            id: anchor(path),
            query,
            depth,
            body,
            cards,
        };
        Ok(section.render()?)
    }

    async fn body(&self, position: usize, query: DiffQuery) -> Result<Body> {
        let (run, set) = (self.run.clone(), &*self.change.set);
        let file = &set.files[position];
        let is_wanted =
            !file.edits.is_empty() || query.lines.is_some() || !set.citations(file.path()).is_empty();
        let texts = match changes::texts(&self.page.app, &run, set, file).await? {
            Ok(texts) if is_wanted => texts,
            other => {
                let remark = other.err().unwrap_or_else(|| changes::unedited(file).to_owned());
                return Ok(Body { remark: Some(remark), ..Body::default() });
            }
        };
        self.change.study(move |change| body(change, &run, position, &texts, &query)).await
    }
}

fn body(change: &Indexed, run: &Run, position: usize, texts: &[String; 2], query: &DiffQuery) -> Body {
    let file = &change.set.files[position];
    let path_on = |side| version(file, side).map_or("", |version| &version.path);
    let lines_of = |side| match change.snapshot(side).zip(run.code_urls(side)) {
        _ if side == DiffSide::Base && file.deletions() == 0 => Vec::new(),
        Some((snapshot, urls)) => linked_lines(urls, snapshot, path_on(side), &texts[side as usize]),
        None => highlight(path_on(side), &texts[side as usize]),
    };
    let html: [_; 2] = rayon::join(|| lines_of(DiffSide::Base), || lines_of(DiffSide::Head)).into();
    let sheet = Sheet::new(&file.edits, &texts[0], &texts[1]);
    let wanted = Wanted {
        citations: change.set.citations(file.path()),
        selected: query.lines,
        unfolded: &query.show.0,
    };
    let blocks = diff::lay_out(&sheet, &html, wanted);

    let heading = |block: &Block| {
        let Block::Fold(fold) = block else { return None };
        let Lines { side, first, .. } = fold.before?;
        let facts = change.snapshot(side)?.facts(path_on(side))?;
        Some(facts.qualified_name(facts.enclosing(first)?))
    };
    let lacking = query.lines.filter(|lines| sheet.rows_of(*lines).is_none());
    Body {
        headings: blocks.iter().map(|block| heading(block).unwrap_or_default()).collect(),
        symbols: change.view().into_symbols(position),
        remark: lacking
            .map(|lines| format!("The link names line {}, which this file does not have.", lines.first)),
        blocks,
    }
}

fn version(file: &FileChange, side: DiffSide) -> Option<&FileVersion> {
    if side == DiffSide::Base { file.old.as_ref() } else { file.new.as_ref() }
}

impl Section<'_> {
    /// The script loads a file again when this is not the page's.
    fn revision(&self) -> String {
        let is_whole = self.depth == Depth::Lines && (self.is_settled || self.body.blocks.is_empty());
        if is_whole { self.run.last_event.to_string() } else { String::new() }
    }

    fn origin(&self, line: &u32) -> Option<&AttributedLines> {
        self.attribution?.behind(self.file.path(), *line, *line).first()
    }

    fn is_split(&self) -> bool {
        self.query.view == Layout::Split && self.file.versions().count() == 2
    }

    /// Anything but an ordinary file on both sides.
    fn modes(&self) -> Option<String> {
        let mut modes: Vec<_> = self.file.versions().map(|version| version.mode).collect();
        modes.dedup();
        let names = modes.iter().map(|mode| mode.as_str());
        (modes != [FileMode::Regular]).then(|| names.collect::<Vec<_>>().join(" → "))
    }

    /// The whole file, in the file viewer.
    fn whole_url(&self) -> Option<String> {
        let side = if self.file.new.is_some() { DiffSide::Head } else { DiffSide::Base };
        let is_there = self.change.snapshot(side).is_some() && !self.body.blocks.is_empty();
        Some(self.run.code_urls(side).filter(|_| is_there)?.path(self.file.path()))
    }

    fn callers_url(&self, symbol: &TouchedSymbol) -> Option<String> {
        let (side, [line, _]) = (symbol.spot.side, symbol.spot.lines?);
        self.change.snapshot(side)?.place_named(&version(self.file, side)?.path, &symbol.name, line)?;
        Some(self.run.code_urls(side)?.symbol_named(&version(self.file, side)?.path, &symbol.name, line))
    }

    /// Those that found no line to stand under.
    fn unplaced(&self) -> Vec<&Citation> {
        let lines = self.body.blocks.iter().flat_map(|block| match block {
            Block::Lines(lines) => &lines[..],
            Block::Fold(_) => &[],
        });
        let placed: Vec<_> = lines.flat_map(|line| &line.citations).collect();
        let all = self.change.set.citations(self.file.path()).iter();
        all.filter(|citation| self.depth == Depth::Lines && !placed.contains(citation)).collect()
    }
}
