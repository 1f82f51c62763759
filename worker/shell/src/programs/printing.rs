//! Programs that matter for what they print, since that can become another command's words.

use super::Call;
use crate::interpreter::{Outcome, Shell, Status};
use crate::limits;
use crate::path::{base_name, parent};
use crate::value::{DEEP, MAYBE, NUMBER, STAR, Stream, is_known, is_unbounded, unescape};

pub(super) fn echo(_: &mut Shell<'_>, call: &Call<'_>) -> Outcome {
    let is_flag = |word: &&&str| {
        word.len() > 1
            && word.strip_prefix('-').is_some_and(|letters| letters.chars().all(|c| "neE".contains(c)))
    };
    let (flags, words) = call.operands.split_at(call.operands.iter().take_while(is_flag).count());
    let mut text = words.join(" ");
    if !flags.iter().any(|flag| flag.contains('n')) {
        text.push('\n');
    }
    // Shells disagree on whether a plain `echo` decodes escapes, and on octal ones.
    let decodes = flags.last().is_some_and(|flag| flag.contains('e') && !flag.contains('E'));
    let output = match text.contains('\\') {
        false => Stream::Text(text),
        true if decodes && text.split('\\').skip(1).all(|after| after.starts_with(['n', 't'])) => {
            Stream::Text(unescape(&text))
        }
        true => Stream::Unknown,
    };
    Outcome::new(Status::Success, output)
}

pub(super) fn printf(shell: &mut Shell<'_>, call: &Call<'_>) -> Outcome {
    Outcome::printing(formatted(shell, &call.argv[1..]))
}

/// What `printf` prints, if its format has no conversion but `%s`.
pub(crate) fn formatted(shell: &mut Shell<'_>, operands: &[String]) -> Stream {
    let Some((format, values)) = operands.strip_prefix(&["--".to_owned()]).unwrap_or(operands).split_first()
    else {
        return Stream::Unknown;
    };
    let pieces: Vec<String> = format.split("%s").map(unescape).collect();
    let stands_for_several = pieces.len() > 2 && !values.iter().all(|value| is_known(value));
    if format.split("%s").any(|piece| piece.contains('%') || piece.ends_with('\\')) || stands_for_several {
        return Stream::Unknown;
    }
    let (mut text, mut values) = (String::new(), values.iter());
    while shell.spend(format.len()) {
        text.push_str(&pieces[0]);
        for piece in &pieces[1..] {
            text.extend([values.next().map_or("", String::as_str), piece]);
        }
        if pieces.len() == 1 || values.len() == 0 {
            break;
        }
    }
    Stream::Text(text)
}

/// `cat` and `tee` pass on what they are fed.
pub(super) fn cat(shell: &mut Shell<'_>, call: &Call<'_>) -> Outcome {
    let passes = call.name == "tee" || call.argv.len() == 1 || call.argv[1..] == ["-"];
    let is_fed = *shell.stdin != Stream::Terminal;
    let passes = passes && is_fed && shell.spend(shell.stdin.size());
    Outcome::printing(if passes { (*shell.stdin).clone() } else { Stream::Unknown })
}

pub(super) fn pwd(shell: &mut Shell<'_>, _: &Call<'_>) -> Outcome {
    Outcome::new(
        Status::Success,
        if let [only] = shell.directories() { Stream::line(only) } else { Stream::Unknown },
    )
}

/// `basename`, `dirname` and `realpath`.
pub(super) fn path_part(shell: &mut Shell<'_>, call: &Call<'_>) -> Outcome {
    let operands: Vec<String> = call.operands.iter().map(|word| word.replace(MAYBE, "")).collect();
    let part = match (call.name, &operands[..], shell.directories()) {
        _ if !call.flags.is_empty() || operands.iter().any(|word| is_unbounded(word) || word.is_empty()) => {
            None
        }
        ("basename", [path, ..], _) if base_name(path).contains(DEEP) => Some(STAR.to_string()),
        ("basename", [path], _) => Some(base_name(path).to_owned()),
        ("basename", [path, ending], _) => match base_name(path).strip_suffix(ending.as_str()) {
            Some(stem) if !stem.is_empty() => Some(stem.to_owned()),
            _ => Some(if is_known(path) && is_known(ending) {
                base_name(path).to_owned()
            } else {
                STAR.to_string()
            }),
        },
        ("dirname", [path], _) if !base_name(path).contains(DEEP) => Some(parent(path).to_owned()),
        ("realpath", [path], [directory]) => crate::value::locate(directory, path).ok(),
        _ => None,
    };
    Outcome::printing(part.filter(|part| !part.is_empty()).map_or(Stream::Unknown, Stream::line))
}

pub(super) fn mktemp(shell: &mut Shell<'_>, call: &Call<'_>) -> Outcome {
    let set = shell.settings().find(|(name, _)| *name == "TMPDIR").map(|(_, folder)| folder);
    let folder = call.value("-p").or(call.value("--tmpdir")).or(set).unwrap_or("/tmp");
    let template = call.operands.first().map_or(format!("tmp.{STAR}"), |template| {
        format!(
            "{}{STAR}",
            template.rsplit_once("XXX").map_or(*template, |(start, _)| start.trim_end_matches('X'))
        )
    });
    let is_here = !call.operands.is_empty() && !call.has(&["-p", "--tmpdir", "-t"]);
    let path = if is_here { template } else { format!("{folder}/{template}") };
    if !call.has(&["-d"]) {
        shell.write(&path);
    }
    Outcome::printing(Stream::line(path))
}

/// `ls`, where its lines are known to be paths from here.
pub(super) fn list(_: &mut Shell<'_>, call: &Call<'_>) -> Outcome {
    let is_plain = call.flags.iter().all(|flag| matches!(flag.name, "-1" | "-d" | "-t" | "-r" | "-S" | "-A"));
    let are_files = call.has(&["-d"]) || call.operands.iter().all(|path| crate::path::has_extension(path));
    Outcome::printing(match &call.operands[..] {
        [] if is_plain && !call.has(&["-d"]) => Stream::Names(vec![STAR.to_string()]),
        [_, ..] if is_plain && are_files => {
            Stream::Names(call.operands.iter().map(|path| (*path).to_owned()).collect())
        }
        [folder] if is_plain && is_known(folder) => {
            Stream::Names(vec![STAR.to_string(), format!("{folder}{MAYBE}")])
        }
        _ => Stream::Unknown,
    })
}

/// Programs that print numbers.
pub(super) fn number(_: &mut Shell<'_>, call: &Call<'_>) -> Outcome {
    let bounds: Option<Vec<u64>> = call.operands.iter().map(|word| word.parse().ok()).collect();
    Outcome::printing(match (call.name, bounds.as_deref()) {
        ("seq", _) if !call.flags.is_empty() => Stream::Unknown,
        ("seq", Some(&[last] | &[1, last])) if last <= limits::RANGE => {
            Stream::Text((1..=last).map(|n| format!("{n}\n")).collect())
        }
        ("seq", _) => Stream::Names(vec![NUMBER.to_string()]),
        _ if call.operands.is_empty() && call.flags.len() <= 1 => Stream::line(NUMBER),
        _ => Stream::Unknown,
    })
}

/// Programs that print one word with no slash in it, such as `whoami` and `date +%F`.
pub(super) fn word(_: &mut Shell<'_>, call: &Call<'_>) -> Outcome {
    let is_one_word = |format: &&str| {
        let is_compact = |after: &str| after.starts_with(|c| "YymdHMSsNFTjz".contains(c));
        format.starts_with('+')
            && !format.contains(['/', ' '])
            && is_known(format)
            && format.split('%').skip(1).all(is_compact)
    };
    let is_word = if call.name == "date" {
        call.operands.last().is_some_and(is_one_word)
    } else {
        call.argv.len() == 1
    };
    Outcome::printing(if is_word { Stream::line(STAR) } else { Stream::Unknown })
}

/// A page whose name has a slash is a file.
pub(super) fn man(shell: &mut Shell<'_>, call: &Call<'_>) -> Outcome {
    call.operands
        .iter()
        .filter(|page| page.contains('/') || !crate::value::is_known(page))
        .for_each(|path| shell.read(path));
    Outcome::printing(Stream::Unknown)
}
