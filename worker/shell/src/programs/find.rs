//! `find`: which names it yields, and what it does with them.

use super::Call;
use super::search::MOST_FILTERS;
use super::wrappers::substituted;
use crate::interpreter::{Outcome, Shell};
use crate::path::base_name;
use crate::value::{DEEP, MAYBE, ONE, STAR, Stream, WORDS, is_unbounded, or_here, wildcards};
use crate::{Channels, Exit, GapReason};

const SWITCHES: &str = "-a -and -d -daystart -depth -empty -executable -false -follow -ignore_readdir_race -mount -nogroup \
    -noleaf -nouser -nowarn -prune -quit -readable -true -writable -xdev";
const TESTS: &str = "-amin -anewer -atime -cmin -cnewer -ctime -fstype -gid -group -ilname -iname -inum -ipath -iregex \
    -iwholename -links -lname -maxdepth -mindepth -mmin -mtime -name -path -perm -regex -regextype -samefile -size -type \
    -uid -user -wholename -xtype";

fn is_among(words: &str, word: &str) -> bool {
    words.split(' ').any(|known| known == word)
}

pub(super) fn find(shell: &mut Shell<'_>, call: &Call<'_>) -> Outcome {
    let is_option = |word: &&String| matches!(word.as_str(), "-H" | "-L" | "-P" | "-E" | "-x" | "-s");
    let words = &call.argv[1 + call.argv[1..].iter().take_while(is_option).count()..];
    let count =
        words.iter().take_while(|word| !word.starts_with('-') && !matches!(word.as_str(), "(" | "!")).count();
    let (starts, expression) = words.split_at(count);
    let starts = &or_here(starts);
    if starts.iter().skip(1).any(|start| start.starts_with(WORDS)) {
        shell.gap(Channels::ALL, GapReason::UnknownValue);
    }
    let names = found(starts, expression);
    let (mut output, mut prints) = (Stream::EMPTY, true);
    let mut rest = expression;
    while let Some(word) = rest.split_off_first().filter(|_| shell.spend(names.len())) {
        match word.as_str() {
            "(" | ")" | "!" | "-not" | "-o" | "-or" | "," => continue,
            word if is_among(SWITCHES, word) => continue,
            word if is_among(TESTS, word) || word.starts_with("-newer") => {
                rest.split_off_first();
                continue;
            }
            "-print" | "-print0" => output.append(Stream::Names(names.clone())),
            "-ls" => output = Stream::Unknown,
            "-printf" => (output, rest) = (Stream::Unknown, rest.get(1..).unwrap_or_default()),
            "-delete" => names.iter().for_each(|name| shell.write(name)),
            "-fprint" | "-fprint0" | "-fls" | "-fprintf" => {
                rest.first().inspect(|path| shell.write(path));
                rest = rest.get(1 + usize::from(word == "-fprintf")..).unwrap_or_default();
            }
            "-exec" | "-execdir" | "-ok" | "-okdir" => {
                let ends = |index: &usize| {
                    rest[*index] == ";" || *index > 0 && rest[*index] == "+" && rest[index - 1] == "{}"
                };
                let end = (0..rest.len()).find(ends).unwrap_or(rest.len());
                for name in &names {
                    output.append(execute(shell, &rest[..end], name, word.ends_with("dir")));
                }
                rest = rest.get(end + 1..).unwrap_or_default();
            }
            word if is_unbounded(word) => return shell.opaque(GapReason::UnknownValue),
            _ => return shell.opaque(GapReason::UnknownFlag),
        }
        prints = false;
    }
    Outcome::printing(if prints { Stream::Names(names) } else { output })
}

fn execute(shell: &mut Shell<'_>, command: &[String], name: &str, beside: bool) -> Stream {
    let outcome = shell.subshell(|shell| {
        let item = if beside {
            format!("./{}", base_name(name).replace(DEEP, &STAR.to_string()))
        } else {
            name.to_owned()
        };
        if beside {
            // The start itself is run from its parent.
            let start = name.split(DEEP).next().unwrap_or(name);
            let is_start = !name.contains(DEEP) || name.ends_with(DEEP);
            let folder =
                if is_start && !start.starts_with("./") { crate::path::parent(start) } else { start };
            shell.enter(&format!("{folder}/{DEEP}"));
        }
        let argv = substituted(shell, command, "{}", &item);
        shell.showing(Exit::Hidden, |shell| shell.execute(&argv))
    });
    if matches!(outcome.output, Stream::Names(_)) && !beside { outcome.output } else { Stream::Unknown }
}

/// Values that cover every name on which an action can run.
fn found(starts: &[String], expression: &[String]) -> Vec<String> {
    let is_shallow = expression.windows(2).any(|pair| pair == ["-maxdepth", "1"]);
    let patterns = required_names(expression);
    let mut names = Vec::new();
    for start in starts {
        let folder = start.trim_end_matches('/');
        let Some(patterns) = patterns.as_ref().filter(|_| starts.len() <= MOST_FILTERS) else {
            names.push(format!("{folder}/{DEEP}"));
            continue;
        };
        for pattern in patterns {
            names.push(if is_shallow {
                format!("{folder}/{pattern}")
            } else {
                format!("{folder}/{DEEP}/{pattern}")
            });
            let (head, tail) = (pattern.split([STAR, ONE]).next(), pattern.rsplit([STAR, ONE]).next());
            let name = base_name(start);
            let may_match =
                name.starts_with(head.unwrap_or_default()) && name.ends_with(tail.unwrap_or_default());
            if name.trim_end_matches(MAYBE) != "." && (may_match || !name.is_ascii()) {
                names.push(format!("{start}{MAYBE}"));
            }
        }
    }
    names
}

/// The `-name` patterns of which a file must match one before any action runs.
fn required_names(expression: &[String]) -> Option<Vec<String>> {
    let mut depth = 0_usize;
    for word in expression {
        match word.as_str() {
            "(" => depth += 1,
            ")" => depth = depth.checked_sub(1)?,
            "-o" | "-or" | "," if depth == 0 => return None,
            _ => {}
        }
    }
    let words: Vec<&str> = expression.iter().map(String::as_str).collect();
    let mut rest = &words[..];
    let globs = loop {
        rest = match rest {
            ["-name", glob, ..] => break vec![*glob],
            ["(", group @ ..] => {
                let group = &group[..group.iter().position(|word| *word == ")")?];
                let glob = |test: &[&'_ str]| matches!(test, ["-name", _]);
                let tests = group.split(|word| matches!(*word, "-o" | "-or"));
                break tests.map(|test| glob(test).then(|| test[1])).collect::<Option<_>>()?;
            }
            ["!" | "-not", test, _, after @ ..] | [test, _, after @ ..] if is_among(TESTS, test) => after,
            [switch, after @ ..] if is_among(SWITCHES, switch) => after,
            _ => return None,
        };
    };
    let is_plain = |glob: &&str| !glob.contains(['\\', '/']) && !is_unbounded(glob);
    (globs.len() <= MOST_FILTERS && globs.iter().all(is_plain))
        .then(|| globs.into_iter().map(wildcards).collect())
}
