//! Applies one file's hunks. Context keeps the file's bytes, and new lines take on its line ends.

use super::parse::{FileDiff, Hunk};
use super::{BYTE_ORDER_MARK, ChangedFile, PatchError, line_end_at, lines, refused, without_end};
use crate::Checkout;

/// The path in the repository that a file's two names stand for.
pub fn path_of(diff: &FileDiff, head: &Checkout) -> Result<String, PatchError> {
    fn parts(name: &str) -> (&str, &str) {
        name.split_once('/').unwrap_or(("", name))
    }
    let path = match (diff.old_name.as_deref(), diff.new_name.as_deref()) {
        (None, None) => return refused("A file of the patch has no name."),
        (Some(old), Some(new)) if old == new => new,
        (Some(old), Some(new)) if parts(old).1 == parts(new).1 && !parts(new).0.is_empty() => parts(new).1,
        // As from `diff -u cart.py.orig cart.py`.
        (Some(old), Some(new)) if old.starts_with(new) && head.entry(old).is_none() => new,
        (Some(old), Some(new))
            if new.starts_with(old) && head.entry(old).is_some() && head.entry(new).is_none() =>
        {
            old
        }
        (Some(old), Some(new)) => {
            return refused(format!(
                "The patch renames {old:?} to {new:?}, and a patch cannot rename a file."
            ));
        }
        (Some(name), None) | (None, Some(name)) => match parts(name) {
            ("a" | "b", path) => path,
            _ => name,
        },
    };
    Ok(path.strip_prefix("./").unwrap_or(path).to_owned())
}

pub fn to(file: &mut ChangedFile, diff: &FileDiff) -> Result<(), PatchError> {
    let path = &file.path;
    let before = match (&file.new, diff.is_added) {
        (Some(_), true) => return refused(format!("The patch adds `{path}`, which exists already.")),
        (None, false) => {
            return refused(format!("The patch changes `{path}`, which this commit does not have."));
        }
        (bytes, _) => bytes.as_deref().unwrap_or_default(),
    };
    let (old, mut after, mut done) = (lines(before), Vec::new(), 0);
    for hunk in &diff.hunks {
        let (start, is_exact) = locate(hunk, &old, done).map_err(|why| {
            PatchError::Refused(format!(
                "The patch does not apply to `{path}`: the hunk of line {} {why}.",
                hunk.line
            ))
        })?;
        old[done..start].iter().for_each(|line| push_line(&mut after, line));
        done = start;
        let mut replaced = None;
        for row in &hunk.rows {
            match row.mark {
                b'+' => {
                    let end = line_end_at(&old, replaced.unwrap_or(done.saturating_sub(1)));
                    let (text, end) = if is_exact && !diff.is_converted {
                        (row.text, &b"\n"[..])
                    } else {
                        (without_returns(row.text), end)
                    };
                    push_line(&mut after, &[text, if row.has_end { end } else { b"" }].concat());
                    continue;
                }
                b'-' => replaced = Some(done),
                _ => {
                    push_line(&mut after, old[done]);
                    replaced = None;
                }
            }
            done += 1;
        }
    }
    old[done..].iter().for_each(|line| push_line(&mut after, line));
    if diff.is_deleted && !after.is_empty() {
        return refused(format!("The patch deletes `{path}`, but does not list all of its lines."));
    }
    if file.old.is_none() {
        file.mode = diff.new_mode.unwrap_or(file.mode);
    }
    file.new = (!diff.is_deleted).then_some(after);
    Ok(())
}

/// A line that had no end gets one if another follows.
fn push_line(bytes: &mut Vec<u8>, line: &[u8]) {
    if bytes.last().is_some_and(|last| *last != b'\n') {
        bytes.push(b'\n');
    }
    bytes.extend(line);
}

fn without_returns(mut text: &[u8]) -> &[u8] {
    while let Some(shorter) = text.strip_suffix(b"\r") {
        text = shorter;
    }
    text
}

/// Where the hunk's old lines stand from `earliest` on, and whether byte for byte. Line ends and trailing
/// blanks may differ, since editors and browsers change those.
fn locate(hunk: &Hunk, old: &[&[u8]], earliest: usize) -> Result<(usize, bool), &'static str> {
    fn plain(line: &[u8]) -> &[u8] {
        without_end(line).strip_prefix(BYTE_ORDER_MARK).unwrap_or(line).trim_ascii_end()
    }
    let wanted: Vec<_> = hunk.rows.iter().filter(|row| row.mark != b'+').map(|row| row.text).collect();
    let stated = if wanted.is_empty() { hunk.old_start } else { hunk.old_start.saturating_sub(1) };
    let range = earliest..(old.len() + 1).saturating_sub(wanted.len());
    let pairs = |start: usize| old[start..].iter().zip(&wanted);
    let fits = |start: &usize| pairs(*start).all(|(line, row)| plain(line) == plain(row));
    let start = if range.contains(&stated) && fits(&stated) {
        stated
    } else {
        let mut places = range.filter(|_| !wanted.is_empty()).filter(fits);
        match (places.next(), places.next()) {
            (Some(start), None) => start,
            (Some(_), Some(_)) => {
                return Err("is not at the line that it names, and fits in several other places");
            }
            _ => {
                return Err(
                    "does not match the file. Was it made for another commit, or is it applied already",
                );
            }
        }
    };
    Ok((start, pairs(start).all(|(line, row)| line.strip_suffix(b"\n").unwrap_or(line) == *row)))
}
