//! A directory, a file, and the files that the index could not read.

use std::collections::BTreeMap;

use askama::Template;
use axum::extract::Path;
use axum_extra::extract::Form;
use serde::Deserialize;
use tracegate_index::Language;
use tracegate_maps::{MapNode, MapQuery};
use tracegate_store::IndexState;

use super::{Head, Pager, Visit};
use crate::actions::code::Window;
use crate::actions::code::files::{self, ENTRIES_PER_PAGE, FileInfo, Gap, SkippedQuery, TreePage};
use crate::actions::code::symbol::SymbolInfo;
use crate::pages::Page;
use crate::pages::chrome::Chrome;
use crate::pages::forms::filled;
use crate::view::source::linked_lines;
use crate::view::urls::CodeUrls;
use crate::view::{counted, grouped, words};

const MAX_LINES_SHOWN: usize = 50_000;

#[derive(Deserialize)]
pub struct Location {
    #[serde(default)]
    path: String,
}

#[derive(Deserialize)]
pub struct Offset {
    #[serde(default)]
    offset: usize,
}

#[derive(Template)]
#[template(path = "code/directory.html")]
struct Directory {
    chrome: Chrome,
    head: Head,
    urls: CodeUrls,
    path: String,
    page: TreePage,
    pager: Pager,
}

#[derive(Template)]
#[template(path = "code/file.html")]
struct File {
    chrome: Chrome,
    head: Head,
    urls: CodeUrls,
    path: String,
    file: FileInfo,
    lines: Vec<String>,
    lines_left: usize,
}

impl Directory {
    fn map_url(&self) -> String {
        self.urls.map(&MapQuery { directory: filled(&self.path), ..MapQuery::default() })
    }
}

impl File {
    fn map_url(&self) -> Option<String> {
        let is_mapped = Language::of_path(&self.path).is_some() && self.file.listed.no_text.is_none();
        is_mapped.then(|| self.urls.neighbours(&MapNode::of_file(&self.path).id))
    }

    /// Each symbol with how deep it stands, and its name without those around it.
    fn outline(&self) -> Vec<(usize, &str, &SymbolInfo)> {
        let (mut around, mut outline) = (Vec::<&SymbolInfo>::new(), Vec::new());
        for symbol in &self.file.symbols {
            let own_name = |outer: &SymbolInfo| symbol.name.strip_prefix(&outer.name)?.strip_prefix('.');
            around.retain(|outer| outer.end_line >= symbol.end_line && own_name(outer).is_some());
            let name = around.last().and_then(|outer| own_name(outer)).unwrap_or(&symbol.name);
            outline.push((around.len().min(2), name, symbol));
            around.push(symbol);
        }
        outline
    }
}

pub async fn show(
    Visit { chrome, head, opened }: Visit,
    Path(Location { path }): Path<Location>,
    Form(Offset { offset }): Form<Offset>,
) -> Page {
    let (urls, path) = (opened.urls, path.trim_matches('/').to_owned());
    if opened.codebase.file(&path).is_none() {
        let window = Window { offset, size: ENTRIES_PER_PAGE };
        let page = files::directory(&opened.codebase, &path, &window)?;
        return respond!(Directory {
            pager: head.pager(&window, page.total),
            chrome,
            head,
            urls,
            path,
            page
        });
    }
    let mut file = files::file(&opened.codebase, &path).await?;
    let (mut text, name) = (file.text.take().unwrap_or_default(), path.clone());
    let end = text.match_indices('\n').nth(MAX_LINES_SHOWN - 1).map_or(text.len(), |(at, _)| at + 1);
    let lines_left = text.split_off(end).lines().count();
    let lines =
        opened.compute(move |opened| linked_lines(urls, &opened.codebase.snapshot, &name, &text)).await?;
    respond!(File { chrome, head, urls, path, file, lines, lines_left })
}

#[derive(Template)]
#[template(path = "code/skipped.html")]
struct Skipped {
    chrome: Chrome,
    head: Head,
    urls: CodeUrls,
    only: Option<Gap>,
    page: TreePage,
    counts: BTreeMap<Gap, usize>,
    pager: Pager,
    source_files: usize,
    files: usize,
}

pub async fn skipped(Visit { chrome, head, opened }: Visit, Form(query): Form<SkippedQuery>) -> Page {
    let (page, counts) = opened.compute(move |opened| query.run(&opened.codebase)).await?;
    respond!(Skipped {
        pager: head.pager(&query.window(), page.total),
        source_files: opened.codebase.snapshot.files().len(),
        files: opened.codebase.files().len(),
        urls: opened.urls,
        only: query.gap,
        chrome,
        head,
        page,
        counts,
    })
}

/// Each part of a path, with the path up to it.
fn trail(path: &str) -> Vec<(&str, &str)> {
    let ends = path.match_indices('/').map(|(at, _)| at).chain((!path.is_empty()).then_some(path.len()));
    ends.map(|end| (path[..end].rsplit('/').next().unwrap_or_default(), &path[..end])).collect()
}

fn size(bytes: u64) -> String {
    match bytes {
        0..1_000 => format!("{bytes} B"),
        1_000..1_000_000 => format!("{:.1} kB", bytes as f64 / 1e3),
        _ => format!("{:.1} MB", bytes as f64 / 1e6),
    }
}
