//! Reads a unified diff. Text around it, such as a mail's or a Markdown fence, is passed over.

use tracegate_domain::FileMode;

use super::{BYTE_ORDER_MARK, PatchError, lines, refused, without_end};

const NOWHERE: &str = "/dev/null";

/// What to make of the line counts in a hunk's header.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Counts {
    /// They must be right, so that a file which was cut short is refused.
    Checked,
    /// For a patch that was edited by hand.
    Ignored,
}

#[derive(Debug, Default)]
pub struct FileDiff<'a> {
    /// As written, with any `a/` or `b/`. The side on which the file does not exist may have none.
    pub old_name: Option<String>,
    pub new_name: Option<String>,
    pub is_added: bool,
    pub is_deleted: bool,
    pub new_mode: Option<FileMode>,
    /// Whether something on the way gave all lines of the patch CRLF, so that their ends say nothing.
    pub is_converted: bool,
    pub hunks: Vec<Hunk<'a>>,
}

#[derive(Debug)]
pub struct Hunk<'a> {
    /// Where its header stands in the patch.
    pub line: usize,
    pub old_start: usize,
    pub rows: Vec<Row<'a>>,
}

#[derive(Debug)]
pub struct Row<'a> {
    pub mark: u8,
    /// Without its `\n`, but with a `\r` before that.
    pub text: &'a [u8],
    pub has_end: bool,
}

struct Reader<'a> {
    lines: Vec<&'a [u8]>,
    /// For each line, the first from there on that is not empty.
    filled: Vec<usize>,
    at: usize,
    counts: Counts,
}

pub fn read(diff: &[u8], counts: Counts) -> Result<Vec<FileDiff<'_>>, PatchError> {
    if diff.starts_with(&[0xff, 0xfe]) || diff.starts_with(&[0xfe, 0xff]) {
        return refused("The patch is UTF-16, as PowerShell's `>` writes it. Use `git diff --output=FILE`.");
    }
    let lines = lines(diff.strip_prefix(BYTE_ORDER_MARK).unwrap_or(diff));
    let mut filled = Vec::from_iter(0..=lines.len());
    for at in (0..lines.len()).rev().filter(|at| without_end(lines[*at]).is_empty()) {
        filled[at] = filled[at + 1];
    }
    let (mut reader, mut files, mut follows_hunk) =
        (Reader { lines, filled, at: 0, counts }, Vec::new(), false);
    while let Some(line) = reader.line(0) {
        follows_hunk &=
            !(line.trim_ascii_end() == b"--" || line.starts_with(b"From ") || line.starts_with(b"```"));
        if line.starts_with(b"diff --git ") || reader.has_names() {
            files.push(reader.file()?);
            follows_hunk = true;
        } else if follows_hunk && b"+-".contains(&line[0]) {
            return reader.wrong("this change is in no hunk. Has a line before it lost its leading space");
        } else if line.starts_with(b"diff --cc ") || line.starts_with(b"diff --combined ") {
            return reader.wrong("it is the combined diff of a merge");
        } else if line.starts_with(b"Binary files ") {
            return reader.wrong("a binary file cannot be patched");
        } else if line.starts_with(b"@@ -") {
            return reader
                .wrong("this hunk follows no `---` and `+++` lines, or stray text stands before it");
        } else {
            reader.at += 1;
        }
    }
    match (files.is_empty(), diff.trim_ascii().is_empty()) {
        (true, true) => refused("The patch is empty."),
        (true, false) => refused("The patch is not a unified diff. Make one with `git diff --no-color`."),
        _ => Ok(files),
    }
}

impl<'a> Reader<'a> {
    fn line(&self, ahead: usize) -> Option<&'a [u8]> {
        self.lines.get(self.at + ahead).copied()
    }

    fn opens(&self, ahead: usize, with: &str) -> bool {
        self.line(ahead).is_some_and(|line| line.starts_with(with.as_bytes()))
    }

    fn has_names(&self) -> bool {
        self.opens(0, "--- ") && self.opens(1, "+++ ") && self.opens(2, "@@ ")
    }

    fn wrong<T>(&self, why: &str) -> Result<T, PatchError> {
        refused(format!("Line {} of the patch: {why}.", self.at + 1))
    }

    /// The line without its end and `opening`, if it has that.
    fn take(&mut self, opening: &str) -> Option<&'a [u8]> {
        let rest = without_end(self.line(0)?).strip_prefix(opening.as_bytes())?;
        self.at += 1;
        Some(rest)
    }

    fn file(&mut self) -> Result<FileDiff<'a>, PatchError> {
        let is_converted = self.line(0).is_some_and(|line| line.ends_with(b"\r\n"));
        let mut file = FileDiff { is_converted, ..FileDiff::default() };
        if let Some(names) = self.take("diff --git ") {
            // Both are the same but for their prefix, or the header says that it is a rename.
            file.new_name = name(&names[names.len().div_ceil(2)..]).0;
            file.old_name = name(&names[..names.len() / 2]).0;
            self.git_headers(&mut file)?;
        }
        if self.has_names() {
            let [(old, is_added), (new, is_deleted)] =
                ["--- ", "+++ "].map(|mark| name(self.take(mark).unwrap_or_default()));
            (file.old_name, file.new_name) = (old.or(file.old_name), new.or(file.new_name));
            (file.is_added, file.is_deleted) = (is_added, is_deleted);
        } else if file.is_added == file.is_deleted {
            return self.wrong("`---`, `+++` and a hunk should follow");
        }
        while self.opens(self.gap(), "@@ ") {
            self.at += self.gap();
            file.hunks.push(self.hunk()?);
        }
        Ok(file)
    }

    /// How many empty lines come next.
    fn gap(&self) -> usize {
        self.filled[self.at] - self.at
    }

    fn git_headers(&mut self, file: &mut FileDiff) -> Result<(), PatchError> {
        loop {
            let line = String::from_utf8_lossy(without_end(self.line(0).unwrap_or_default()));
            let is_any = |openings: &[&str]| openings.iter().any(|opening| line.starts_with(opening));
            if is_any(&["similarity ", "rename ", "copy "]) {
                return self.wrong(
                    "a patch cannot rename or copy a file; `git diff --no-renames` deletes and adds it",
                );
            } else if is_any(&["old mode ", "new mode "]) {
                return self.wrong("a patch cannot change a file's mode");
            } else if is_any(&["GIT binary patch", "Binary files "]) {
                return self.wrong("a binary file cannot be patched");
            } else if let Some(mode) = line.strip_prefix("new file mode ") {
                file.is_added = true;
                file.new_mode = Some(match mode.trim() {
                    "100644" => FileMode::Regular,
                    "100755" => FileMode::Executable,
                    _ => return self.wrong("a patch cannot add a symlink or a submodule"),
                });
            } else if is_any(&["deleted file mode "]) {
                file.is_deleted = true;
            } else if !is_any(&["index ", "dissimilarity "]) {
                return Ok(());
            }
            self.at += 1;
        }
    }

    fn hunk(&mut self) -> Result<Hunk<'a>, PatchError> {
        let Some((old_start, mut old, mut new)) = self.line(0).and_then(ranges) else {
            return self.wrong("a hunk's header should be like `@@ -1,3 +1,4 @@`");
        };
        self.at += 1;
        let mut hunk = Hunk { line: self.at, old_start, rows: Vec::new() };
        loop {
            let is_due = old + new > 0;
            if self.opens(0, "\\") {
                hunk.rows.last_mut().into_iter().for_each(|row| row.has_end = false);
            } else if self.counts == Counts::Checked && is_due || self.has_row() {
                let line = self.line(0).unwrap_or(b"?");
                // Editors strip the space that marks an empty line of context.
                let (mark, text) = if self.gap() > 0 { (b' ', line) } else { (line[0], &line[1..]) };
                let (in_old, in_new) = (usize::from(mark != b'+'), usize::from(mark != b'-'));
                if self.counts == Counts::Checked && (!b" +-".contains(&mark) || in_old > old || in_new > new)
                {
                    let why = format!(
                        "the hunk of line {} does not have the lines that its header counts",
                        hunk.line
                    );
                    return self
                        .wrong(&format!("{why}. Was the patch cut short, or edited by hand? Make it anew"));
                }
                (old, new) = (old.saturating_sub(in_old), new.saturating_sub(in_new));
                hunk.rows.push(Row { mark, text: text.strip_suffix(b"\n").unwrap_or(text), has_end: true });
            } else {
                return Ok(hunk);
            }
            self.at += 1;
        }
    }

    /// Whether a hunk goes on here, by the look of the lines alone.
    fn has_row(&self) -> bool {
        let gap = self.gap();
        let Some(line) = self.line(gap) else { return false };
        let is_next_file =
            self.opens(gap, "--- ") && self.opens(gap + 1, "+++ ") && self.opens(gap + 2, "@@ ");
        let is_signature = line.trim_ascii_end() == b"--"
            && self
                .line(gap + 1)
                .is_some_and(|next| !b" +-@\\".contains(&next[0]) && !next.starts_with(b"diff "));
        let is_trailing_text = self.counts == Counts::Checked && (gap > 0 || line.trim_ascii().is_empty());
        b" +-".contains(&line[0]) && !is_next_file && !is_signature && !is_trailing_text
    }
}

/// The old start, and both counts.
fn ranges(header: &[u8]) -> Option<(usize, usize, usize)> {
    let header = String::from_utf8_lossy(header);
    let mut words = header.split_whitespace().skip(1);
    let mut range = |sign| {
        let range = words.next()?.strip_prefix(sign)?;
        let (start, count) = range.split_once(',').unwrap_or((range, "1"));
        Some((start.parse::<u32>().ok()? as usize, count.parse::<u32>().ok()? as usize))
    };
    let (old, new) = (range('-')?, range('+')?);
    Some((old.0, old.1, new.1))
}

/// Without the time that `diff` adds, and whether the file is absent, for which `diff -N` gives the time 0.
fn name(written: &[u8]) -> (Option<String>, bool) {
    let written = String::from_utf8_lossy(written);
    let (name, time) = written.split_once('\t').unwrap_or((&written, ""));
    match name.trim_end() {
        NOWHERE => (None, true),
        name => (Some(unquoted(name)), time.starts_with("1970-01-01") || time.starts_with("1969-12-31")),
    }
}

fn unquoted(name: &str) -> String {
    let Some(quoted) = name.strip_prefix('"').and_then(|name| name.strip_suffix('"')) else {
        return name.to_owned();
    };
    let mut pieces = quoted.split('\\');
    let mut bytes = pieces.next().unwrap_or_default().as_bytes().to_vec();
    for piece in pieces {
        // Any other escape keeps its backslash, for which the path is then refused.
        match piece
            .split_at_checked(3)
            .and_then(|(octal, rest)| Some((u8::from_str_radix(octal, 8).ok()?, rest)))
        {
            Some((byte, rest)) => bytes.extend([byte].into_iter().chain(rest.bytes())),
            None => bytes.extend([b'\\'].into_iter().chain(piece.bytes())),
        }
    }
    String::from_utf8(bytes).unwrap_or_else(|_| quoted.to_owned())
}
