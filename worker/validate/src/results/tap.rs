//! The Test Anything Protocol. A subtest's lines come, indented, before the line that names it.

use tracegate_domain::TestOutcome::{self, Failed, Passed, Skipped};

use super::{MAX_BYTES, MAX_TESTS, Results, short};

const MAX_DEPTH: usize = 32;

struct Point {
    /// Its own name last.
    path: Vec<String>,
    outcome: TestOutcome,
    has_subtests: bool,
}

#[derive(Default)]
struct Level {
    /// The name that `# Subtest` announced for the point to come.
    announced: Option<String>,
    /// tape names a test by a comment before its assertions.
    heading: Option<String>,
    points: Vec<Point>,
}

#[derive(Default)]
pub struct Lines {
    levels: Vec<Level>,
    /// The indent of the YAML block that is being skipped.
    block: Option<usize>,
    follows_point: bool,
    has_plan: bool,
    count: usize,
    bytes: usize,
}

impl Lines {
    pub fn line(&mut self, line: &str) {
        let text = line.trim();
        let indent = line.len() - line.trim_start().len();
        let follows_point = std::mem::take(&mut self.follows_point);
        if let Some(block) = self.block.filter(|block| indent >= *block || text.is_empty()) {
            self.block = (indent != block || text != "...").then_some(block);
            return;
        }
        self.block = (follows_point && text == "---").then_some(indent);
        self.has_plan |= regex!(r"^(TAP version \d+$|1\.\.\d+)").is_match(text);
        let depth = indent / 4;
        if !indent.is_multiple_of(4) || depth >= MAX_DEPTH || self.count > MAX_TESTS {
            return;
        }
        if self.levels.len() <= depth {
            self.levels.resize_with(depth + 1, Level::default);
        }
        if let Some(name) = text.strip_prefix("# Subtest: ") {
            self.levels[depth].announced = Some(name.to_owned());
        } else if let Some(point) = regex!(r"^(not )?ok(?: +\d+)?(?: +-)?(?: +(.*))?$").captures(text) {
            let rest = point.get(2).map_or("", |it| it.as_str());
            let directive = regex!(r"(?i)(^|\s)#\s*(skip|todo|time=).*$").captures(rest);
            let name =
                &rest[..directive.as_ref().and_then(|it| it.get(0)).map_or(rest.len(), |it| it.start())];
            let is_skipped = directive.is_some_and(|it| !it[2].starts_with("time"));
            let outcome = if is_skipped {
                Skipped
            } else if point.get(1).is_some() {
                Failed
            } else {
                Passed
            };
            self.close(depth, name.replace("\\#", "#").trim(), outcome);
            self.follows_point = true;
        } else if let Some(heading) = text.strip_prefix("# ").filter(|_| depth == 0 && self.has_plan) {
            self.levels[0].heading = Some(short(heading).to_owned());
        }
    }

    fn close(&mut self, depth: usize, name: &str, outcome: TestOutcome) {
        let mut inner: Vec<_> = self.levels.drain(depth + 1..).flat_map(|level| level.points).collect();
        let (level, name) = (&mut self.levels[depth], short(name));
        self.bytes += name.len() * (inner.len() + 1) + level.heading.as_ref().map_or(0, String::len);
        if self.bytes > MAX_BYTES {
            return;
        }
        let has_subtests = level.announced.take().is_some() || !inner.is_empty();
        inner.iter_mut().for_each(|point| point.path.insert(0, name.to_owned()));
        let heading = level.heading.clone().filter(|_| !has_subtests);
        level.points.append(&mut inner);
        level.points.push(Point {
            path: heading.into_iter().chain([name.to_owned()]).collect(),
            outcome,
            has_subtests,
        });
        self.count += 1;
    }

    pub fn finish(mut self, results: &mut Results) {
        if !self.has_plan {
            return;
        }
        for depth in (0..self.levels.len()).rev() {
            if let Some(name) = self.levels[depth].announced.clone() {
                self.close(depth, &name, Failed);
            }
        }
        results.is_cut |= self.bytes > MAX_BYTES;
        for Point { path, outcome, has_subtests } in self.levels.into_iter().flat_map(|level| level.points) {
            let family = &path[..if has_subtests { path.len() } else { (path.len() - 1).max(1) }];
            results.add(path.join(" > "), Some(family.join(" > ")), outcome);
        }
    }
}
