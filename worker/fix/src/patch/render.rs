//! Writes a file's diff as git would.

use std::time::{Duration, Instant};

use similar::{Algorithm, DiffOp, DiffTag, capture_diff_slices_deadline, group_diff_ops};
use tracegate_domain::{ChangeKind, FileMode, PatchedFile};

use super::{ChangedFile, lines};

const CONTEXT_LINES: usize = 3;
/// Only a patch far past the limit on lines comes near it, and a coarser diff refuses that just as well.
const MAX_DIFF_TIME: Duration = Duration::from_secs(2);

/// `show` gives the text to write for a version of the file, line for line.
pub fn write(file: &ChangedFile, show: fn(&[u8]) -> Vec<u8>, diff: &mut Vec<u8>) -> PatchedFile {
    let ChangedFile { path, mode, old, new } = file;
    let mode = if *mode == FileMode::Executable { "100755" } else { "100644" };
    let (change, header) = match (old, new) {
        (None, _) => (ChangeKind::Added, format!("new file mode {mode}\n")),
        (_, None) => (ChangeKind::Deleted, format!("deleted file mode {mode}\n")),
        _ => (ChangeKind::Modified, String::new()),
    };
    diff.extend(format!("diff --git a/{path} b/{path}\n{header}").bytes());
    let tab = if path.contains(' ') { "\t" } else { "" };
    let name = |side: &Option<_>, prefix| {
        side.as_ref().map_or("/dev/null".to_owned(), |_| format!("{prefix}/{path}{tab}"))
    };
    let names = format!("--- {}\n+++ {}\n", name(old, 'a'), name(new, 'b'));

    let shown = [old, new].map(|side| show(side.as_deref().unwrap_or_default()));
    let [old, new] = [old, new].map(|side| lines(side.as_deref().unwrap_or_default()));
    let ops =
        capture_diff_slices_deadline(Algorithm::Myers, &old, &new, Some(Instant::now() + MAX_DIFF_TIME));
    let (hunks, [old, new]) = (group_diff_ops(ops, CONTEXT_LINES), shown.each_ref().map(|text| lines(text)));
    let mut summary = PatchedFile { path: path.clone(), change, additions: 0, deletions: 0 };
    if !hunks.is_empty() {
        diff.extend(names.bytes());
    }
    let mut shift = 0;
    for hunk in hunks {
        let start = hunk.iter().find(|op| !op.old_range().is_empty()).map_or(0, |op| op.old_range().start);
        let old_count: usize = hunk.iter().map(|op| op.old_range().len()).sum();
        let new_count: usize = hunk.iter().map(|op| op.new_range().len()).sum();
        let range = |start: usize, count| format!("{},{count}", start + usize::from(count > 0));
        let new_start = start.saturating_add_signed(shift);
        diff.extend(format!("@@ -{} +{} @@\n", range(start, old_count), range(new_start, new_count)).bytes());
        shift += new_count.cast_signed() - old_count.cast_signed();
        for (tag, was, now) in hunk.iter().map(DiffOp::as_tag_tuple) {
            if tag == DiffTag::Equal {
                write_rows(diff, b' ', &old[was]);
            } else {
                summary.deletions += write_rows(diff, b'-', &old[was]);
                summary.additions += write_rows(diff, b'+', &new[now]);
            }
        }
    }
    summary
}

fn write_rows(diff: &mut Vec<u8>, mark: u8, lines: &[&[u8]]) -> u32 {
    for line in lines {
        diff.push(mark);
        diff.extend(*line);
        if !line.ends_with(b"\n") {
            diff.extend(b"\n\\ No newline at end of file\n");
        }
    }
    lines.len() as u32
}
