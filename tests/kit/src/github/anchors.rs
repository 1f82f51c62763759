//! Where in a pull request's diff a comment may stand. No error says which comment it is about.

use serde_json::Value;

use super::git::BareRepo;

/// A line of a hunk, under the one number by which a comment can name it.
#[derive(Clone, Copy, PartialEq)]
enum Row {
    /// Deleted.
    Left(u64),
    /// Added or unchanged.
    Right(u64),
}

pub(super) struct Diff<'a> {
    pub git: &'a BareRepo,
    pub merge_base: &'a str,
    pub commit: &'a str,
}

impl Diff<'_> {
    pub fn check(&self, comment: &Value) -> Result<(), &'static str> {
        if !comment["subject_type"].is_null() {
            return Err("Field is not defined on DraftPullRequestReviewThread");
        }
        let hunks = comment["path"].as_str().and_then(|path| self.hunks(path));
        let hunks = hunks.ok_or("Path could not be resolved")?;
        let place = |side: &str, line: &str| {
            let line = comment[line].as_u64()?;
            let row = match comment[side].as_str() {
                Some("LEFT") => Row::Left(line),
                Some("RIGHT") | None => Row::Right(line),
                Some(_) => return None,
            };
            hunks
                .iter()
                .enumerate()
                .find_map(|(hunk, rows)| Some((hunk, rows.iter().position(|at| *at == row)?)))
        };
        let end = place("side", "line").ok_or("Line could not be resolved")?;
        if comment["start_line"].is_null() {
            return Ok(());
        }
        match place("start_side", "start_line") {
            Some(start) if start.0 == end.0 && start.1 < end.1 => Ok(()),
            Some(start) if start.0 == end.0 => {
                Err("Pull request review thread start line must precede the end line.")
            }
            _ => Err("Pull request review thread start line must be part of the same hunk as the line."),
        }
    }

    /// A renamed file goes by its new name.
    fn hunks(&self, path: &str) -> Option<Vec<Vec<Row>>> {
        let diff = ["--literal-pathspecs", "diff", "--find-renames", self.merge_base, self.commit];
        let changes = self.git.git(&[&diff[..], &["--name-status", "-z"]].concat());
        let mut fields = changes.split('\0');
        loop {
            let (status, old) = (fields.next()?, fields.next()?);
            let new = if status.starts_with('R') { fields.next()? } else { old };
            if new == path {
                // Untrimmed, since the last lines of context may be blank.
                return self
                    .git
                    .try_git(&[&diff[..], &["-U3", "--", old, new]].concat())
                    .map(|patch| rows(&patch));
            }
        }
    }
}

fn rows(patch: &str) -> Vec<Vec<Row>> {
    let (mut hunks, mut old, mut new) = (Vec::<Vec<Row>>::new(), 0, 0);
    for line in patch.lines().skip_while(|line| !line.starts_with("@@ -")) {
        if let Some(header) = line.strip_prefix("@@ -") {
            let start = |range: &str| range.split([',', ' ']).next()?.parse::<u64>().ok();
            let (before, after) = header.split_once(" +").expect("two ranges");
            (old, new) = start(before).zip(start(after)).expect("line numbers");
            hunks.push(Vec::new());
            continue;
        }
        let (row, step) = match line.bytes().next() {
            Some(b'-') => (Row::Left(old), (1, 0)),
            Some(b'+') => (Row::Right(new), (0, 1)),
            Some(b' ') => (Row::Right(new), (1, 1)),
            _ => continue,
        };
        hunks.last_mut().expect("a hunk").push(row);
        (old, new) = (old + step.0, new + step.1);
    }
    hunks
}
