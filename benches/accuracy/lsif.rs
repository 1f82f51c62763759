//! Reads the calls of a Rust project from what `rust-analyzer lsif` prints.

use std::collections::HashMap;
use std::path::PathBuf;

use anyhow::{Context, Result};
use serde_json::Value;
use url::Url;

use super::score::Site;

/// A vertex's number.
type Id = u64;

/// A name in a file. Columns count UTF-16 units.
struct Range {
    line: usize,
    start: usize,
    end: usize,
}

/// A range leads to its symbol, and the symbol to its hover text and to the range that defines it.
#[derive(Default)]
struct Dump {
    root: PathBuf,
    files: HashMap<Id, PathBuf>,
    /// The lines of the project's own files.
    sources: HashMap<Id, Vec<String>>,
    ranges: HashMap<Id, Range>,
    hovers: HashMap<Id, String>,
    contents: Vec<(Id, Vec<Id>)>,
    /// By the edge's label and its start.
    links: HashMap<(String, Id), Id>,
    /// By the result that lists them: a file and a range.
    items: HashMap<Id, (Id, Id)>,
}

fn file_path(uri: &Value) -> Option<PathBuf> {
    Url::parse(uri.as_str()?).ok()?.to_file_path().ok()
}

impl Dump {
    fn add(&mut self, entry: &Value) -> Option<()> {
        let id = |field: &str| entry[field].as_u64();
        let at = |end: &str, unit: &str| usize::try_from(entry[end][unit].as_u64()?).ok();
        match entry["label"].as_str()? {
            "metaData" => self.root = file_path(&entry["projectRoot"])?,
            "document" => _ = self.files.insert(id("id")?, file_path(&entry["uri"])?),
            "range" => {
                let (start, end) = (at("start", "character")?, at("end", "character")?);
                self.ranges.insert(id("id")?, Range { line: at("start", "line")?, start, end });
            }
            "hoverResult" => {
                let signature = entry["result"]["contents"]["value"].as_str()?.split("\n---").next()?;
                self.hovers.insert(id("id")?, signature.to_owned());
            }
            "contains" => {
                let ranges = entry["inVs"].as_array()?.iter().filter_map(Value::as_u64);
                self.contents.push((id("outV")?, ranges.collect()));
            }
            "item" => _ = self.items.insert(id("outV")?, (id("document")?, entry["inVs"][0].as_u64()?)),
            label @ ("next" | "textDocument/hover" | "textDocument/definition") => {
                self.links.insert((label.to_owned(), id("outV")?), id("inV")?);
            }
            _ => {}
        }
        Some(())
    }

    fn follow(&self, label: &str, from: Id) -> Option<Id> {
        self.links.get(&(label.to_owned(), from)).copied()
    }

    /// The path of a file of the project.
    fn inside(&self, file: Id) -> Option<&str> {
        self.files.get(&file)?.strip_prefix(&self.root).ok()?.to_str()
    }

    /// The line of a name in the project, in three parts: before it, the name, and after it.
    fn text(&self, file: Id, range: &Range) -> Option<[String; 3]> {
        let units: Vec<_> = self.sources.get(&file)?.get(range.line)?.encode_utf16().collect();
        let parts = [units.get(..range.start)?, units.get(range.start..range.end)?, units.get(range.end..)?];
        Some(parts.map(String::from_utf16_lossy))
    }

    fn call(&self, file: Id, id: Id) -> Option<Site> {
        let symbol = self.follow("next", id)?;
        let signature = self.hovers.get(&self.follow("textDocument/hover", symbol)?)?;
        signature.split_whitespace().find(|word| *word == "fn")?;
        let range = self.ranges.get(&id)?;
        let [before, name, after] = self.text(file, range)?;
        if before.ends_with("fn ") || !opens_arguments(&after) {
            return None;
        }

        let number = |range: &Range| u32::try_from(range.line + 1).ok();
        let (home, definition) = self.items.get(&self.follow("textDocument/definition", symbol)?)?;
        let mut targets = Vec::new();
        if let Some(path) = self.inside(*home) {
            let definition = self.ranges.get(definition)?;
            // Otherwise it is a variable that holds a function, or the `derive` that writes one.
            self.text(*home, definition).filter(|[before, ..]| before.ends_with("fn "))?;
            targets.push((path.to_owned(), number(definition)?));
        }
        let line = number(range)?;
        Some(Site { path: self.inside(file)?.to_owned(), line, end_line: line, name, targets })
    }
}

/// Tells `parse(text)` and `parse::<u8>(text)` from `map(parse::<u8>)`, by what follows the name.
fn opens_arguments(rest: &str) -> bool {
    let mut depth = 0;
    let mut after_types = rest.strip_prefix("::").unwrap_or(rest).chars().skip_while(|letter| {
        depth += i32::from(*letter == '<');
        let is_within = depth > 0;
        depth -= i32::from(*letter == '>');
        is_within
    });
    after_types.next() == Some('(')
}

/// The project's files must still be where they were: a dump holds no source.
pub fn calls(entries: impl Iterator<Item = Result<Value>>) -> Result<Vec<Site>> {
    let mut dump = Dump::default();
    for entry in entries {
        let entry = entry?;
        dump.add(&entry).with_context(|| format!("This is not LSIF: {entry}"))?;
    }
    for (file, path) in dump.files.iter().filter(|(_, path)| path.starts_with(&dump.root)) {
        let source =
            std::fs::read_to_string(path).with_context(|| format!("Cannot read {}.", path.display()))?;
        dump.sources.insert(*file, source.lines().map(str::to_owned).collect());
    }
    let mentions = dump.contents.iter().flat_map(|(file, ranges)| ranges.iter().map(|range| (*file, *range)));
    Ok(mentions.filter_map(|(file, range)| dump.call(file, range)).collect())
}
