//! `grep` and the searchers like it.

use super::Call;
use super::table::{Role, Trait};
use crate::interpreter::{Outcome, Reach, Shell, Touch, alternatives};
use crate::path::has_extension;
use crate::value::{DEEP, MAYBE, STAR, Stream, WORDS, is_known, is_unbounded, or_here, wildcards};

/// With more name filters than this, any file is taken to match.
pub(super) const MOST_FILTERS: usize = 64;

pub(super) fn grep(shell: &mut Shell<'_>, call: &Call<'_>) -> Outcome {
    let lists_only = call.has(&["--files"]);
    let walks = call.entry.has(Trait::Walks);
    let recursive =
        walks || call.has_role(Role::Recursive) || call.value("-d").is_some_and(|action| action != "skip");
    let paths = if lists_only { &call.operands[..] } else { call.after_pattern() };
    if let (Some(pattern), false) = (call.operands.first(), lists_only || call.has_pattern_flag())
        && pattern.contains([STAR, DEEP, WORDS])
    {
        // A word that stands for several names files too.
        shell.perhaps(Touch::Read, pattern, Reach::tree_if(recursive));
    }
    let is_fed = *shell.stdin != Stream::Terminal;
    let starts_here = recursive && (lists_only || !(walks && is_fed));
    let paths =
        if starts_here { or_here(paths) } else { paths.iter().map(|path| (*path).to_owned()).collect() };
    let names = name_filters(call).filter(|_| recursive);
    let is_selective =
        call.has(&["--include", "--exclude", "--exclude-dir", "-g", "-t", "--type-not", "--max-depth"]);
    let mut found = Vec::new();
    for path in paths.iter().filter(|path| *path != "-") {
        let some = match &names {
            _ if !recursive => vec![path.to_owned()],
            Some(names) if !has_extension(path) && is_known(path) => {
                let itself = (walks && !path.ends_with(['.', '/'])).then(|| format!("{path}{MAYBE}"));
                names.iter().map(|name| format!("{path}/{DEEP}/{name}")).chain(itself).collect()
            }
            _ => vec![format!("{path}/{DEEP}")],
        };
        match (lists_only, recursive && is_selective) {
            (true, _) => {}
            (false, true) => some.iter().for_each(|files| shell.read(files)),
            (false, false) => shell.touch(Touch::Read, path, Reach::tree_if(recursive)),
        }
        found.extend(some);
        if !shell.spend(found.len()) {
            break;
        }
    }
    let prints_names = lists_only || call.has(&["-l", "--files-without-match"]);
    let keeps_lines = call
        .own_flags()
        .iter()
        .all(|flag| matches!(flag.name, "-v" | "-i" | "-E" | "-F" | "-e" | "-w" | "-x" | "-m"));
    Outcome::printing(match found.len() {
        0 if keeps_lines && shell.spend(shell.stdin.size()) => shell.stdin.filtered(),
        1 if prints_names && !is_known(&found[0]) => Stream::Names(found),
        1.. if prints_names => Stream::Names(found).filtered(),
        _ => Stream::Unknown,
    })
}

/// The file names that a search is limited to, if it is.
fn name_filters(call: &Call<'_>) -> Option<Vec<String>> {
    // With grep, an exclusion that comes first lets in whatever no filter names.
    if call.has(&["--exclude", "--iglob", "--glob-case-insensitive", "-t"]) {
        return None;
    }
    let mut names = Vec::new();
    for glob in call.values("--include").chain(call.values("-g")).filter(|glob| !glob.starts_with('!')) {
        let glob = glob.trim_start_matches("**/");
        if glob.contains(['/', '\\']) || is_unbounded(glob) {
            return None;
        }
        names.extend(alternatives(glob)?.iter().map(|name| wildcards(name)));
        if names.len() > MOST_FILTERS {
            return None;
        }
    }
    (!names.is_empty()).then_some(names)
}
