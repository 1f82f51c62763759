//! Runs generated command lines in real bash, in a temporary folder, and compares the files that changed with the
//! predicted writes. The lines use GNU file and text tools only, and every path in them stays in that folder.
#![allow(clippy::disallowed_methods, clippy::disallowed_types)]

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::{Command, Stdio};

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use tracegate_shell::{Channels, Context, Target, analyze, shows_failed_cd};

/// The name with a blank is hidden from globs: names that a command does not show are taken to have none.
const FILES: [&str; 8] =
    ["a.txt", "b.txt", ".c d", "src/a.txt", "src/m.py", "src/lib/n.py", "test/t.py", "test/a.txt"];

/// None climbs or is absolute, and no variable is ever empty at the start of one.
const PATHS: &[&str] = &[
    "a.txt",
    "b.txt",
    "new",
    "new.txt",
    "src",
    "src/",
    "test",
    "src/a.txt",
    "src/m.py",
    "./test/t.py",
    "src/../b.txt",
    "lib",
    "m.py",
    "'.c d'",
    r".c\ d",
    "\"sr\"c/m.py",
    r"$'\x61.txt'",
    "*.txt",
    "src/*",
    "*/*.py",
    "[ab].txt",
    "?.txt",
    "{a,b}.txt",
    "src/{m.py,lib}",
    "f{1..2}",
    "$v",
    "\"$v\"",
    "${v%.*}.bak",
    "x${v##*/}",
    "${u:-new}",
    "${v/a/b}",
    "\"${l[@]}\"",
    "${l[1]}",
    "~/a.txt",
    "\"$PWD\"/b.txt",
    "$(echo a.txt)",
    "`echo src`/a.txt",
    "x$(basename \"$v\")",
    "$(find src -name '*.py')",
    "$(ls *.txt)",
    "f$((1 + 1))",
];

/// `@` stands for a path.
const COMMANDS: &[&str] = &[
    "echo x > @",
    "echo x >> @",
    "printf '%s\\n' a 2> @",
    ": &> @",
    "> @",
    "cat @ > @",
    "echo x | tee -a @ @",
    "touch @",
    "rm -f @",
    "rm -rf @",
    "cp @ @",
    "cp -r @ @",
    "cp -t @ @",
    "mv @ @",
    "mv @ @ @",
    "mkdir -p @",
    "chmod +x @",
    "truncate -s 1 @",
    "sed -i s/x/y/ @",
    "sed -i.bak -e 1d @",
    "sed -n 'w out' @",
    "sort -o @ @",
    "uniq @ @",
    "awk '{ print > \"out\" }' @",
    "dd if=a.txt of=@",
    "gzip @",
    "tar cf out.tar @",
    "split -l 1 @",
    "install -D @ @",
    "ln @ @",
    "cat @",
    "grep -q x @",
    "test -f @",
    "find @ -name '*.py' -delete",
    "find @ -type f -exec touch {} +",
    "find @ -name a.txt -o -name m.py -exec rm {} \\;",
    "find @ -name '*.txt' -exec cp {} {}.bak \\;",
    "grep -rl x @ | xargs sed -i s/x/y/",
    "echo @ @ | xargs -n1 touch",
    "find @ -name '*.py' | while read -r v; do rm \"$v\"; done",
    "cat > @ <<E\n$(touch @)\nE\n:",
    "cat <<'E'\n$(touch @)\nE\n:",
    "env -C src touch @",
    "timeout 5 nice rm @",
    "cd src",
    "cd test",
    "cd lib",
    "cd ~",
    "cd src 2>/dev/null",
    "pushd test",
    "popd",
    "v=src/a.txt",
    "v=test",
    "v='a.txt b.txt'",
    "v='*.txt'",
    "export v=b.txt",
    "v+=x",
    "u=test/t.py",
    "l+=(new)",
    "f @",
    "true",
    "false",
    "exit",
    "break",
    "continue",
    "return",
    "set -e",
    "trap 'touch late' EXIT",
    "echo 'rm a.txt' # ; rm b.txt",
];

/// `%1` and `%2` stand for command lines.
const FORMS: &[&str] = &[
    "%1; %2",
    "%1\n%2",
    "%1 && %2",
    "%1 || %2",
    "%1 && %2 || touch other",
    "{ %1\n} | { %2\n}",
    "( %1\n); %2",
    "! { %1\n} && %2",
    "{ %1\n} & wait; %2",
    "if %1\nthen %2\nfi",
    "if [ -d lib ]; then %1\nelse %2\nfi",
    "for v in a.txt src/m.py; do %1\ndone; %2",
    "for v in *.txt; do %1\ndone; %2",
    "for i in 1 2; do %1\n%2\ndone",
    "case $v in a*) %1\n;; *) %2\n;; esac",
    "g() { %1\n}; %2; g",
    ": $( %1\n); %2",
    "eval %q; %2",
    "bash -c %q; %2",
    "bash <<< %q; %2",
];

const PRELUDE: &str = "export v=a.txt; u=; l=(b.txt '.c d'); f() { touch \"$1\"; }\n";

fn command_line() -> impl Strategy<Value = String> {
    let simple = (select(COMMANDS), prop::collection::vec(select(PATHS), 3)).prop_map(|(command, paths)| {
        command
            .split('@')
            .zip(std::iter::once("").chain(paths))
            .flat_map(|(text, path)| [path, text])
            .collect::<String>()
    });
    // A comment would swallow what a form puts after it.
    let simple = simple.prop_map(|command| if command.contains(" # ") { command + "\n:" } else { command });
    simple.prop_recursive(3, 8, 2, |inner| {
        (select(FORMS), inner.clone(), inner).prop_map(|(form, first, second)| {
            // Each function has a name of its own, so none calls itself.
            let name = format!("g{}", first.len() + second.len());
            let form = form.replace("g()", &format!("{name}()")).replace("; g", &format!("; {name}"));
            let quoted = format!("'{}'", first.replace('\'', r"'\''"));
            form.replace("%1", &first).replace("%q", &quoted).replace("%2", &second)
        })
    })
}

type Snapshot = BTreeMap<String, (Vec<u8>, u32, i64)>;

fn snapshot(folder: &Path, files: &mut Snapshot) {
    for entry in std::fs::read_dir(folder).unwrap().map(Result::unwrap) {
        let (path, metadata) = (entry.path(), entry.metadata().unwrap());
        if metadata.is_dir() {
            snapshot(&path, files);
        } else {
            files.insert(
                path.display().to_string(),
                (std::fs::read(&path).unwrap(), metadata.mode(), metadata.mtime()),
            );
        }
    }
}

fn covers(target: &Target, file: &str) -> bool {
    let matches = |glob: &str| {
        globset::GlobBuilder::new(glob)
            .literal_separator(true)
            .build()
            .unwrap()
            .compile_matcher()
            .is_match(file)
    };
    match target {
        Target::Path(path) => path == file,
        Target::Tree(path) => Path::new(file).starts_with(path),
        Target::Glob(glob) => {
            let glob = ["[", "]", "{", "}"]
                .iter()
                .fold(glob.clone(), |glob, sign| glob.replace(sign, &format!("\\{sign}")));
            matches(&glob) || glob.strip_suffix("/**").is_some_and(matches)
        }
    }
}

/// Whether files changed and all were predicted, with no gap to hide behind.
fn compare(line: &str) -> Result<bool, TestCaseError> {
    let temporary = tempfile::tempdir().unwrap();
    let root = temporary.path().canonicalize().unwrap().join("project");
    for path in FILES.map(|name| root.join(name)) {
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, "x\nx\n").unwrap();
        std::fs::File::open(&path).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    }
    let (mut before, mut after) = (Snapshot::new(), Snapshot::new());
    snapshot(temporary.path(), &mut before);
    let line = format!("{PRELUDE}{line}");
    let mut bash = Command::new("bash");
    // The limit on file size stops a command that feeds on its own output.
    bash.args(["--norc", "-c", &format!("ulimit -c 0 -f 64; {line}")])
        .current_dir(&root)
        .stdin(Stdio::null());
    let output = bash.env_clear().env("PATH", "/usr/bin:/bin").env("HOME", &root).output().unwrap();
    snapshot(temporary.path(), &mut after);

    let place = root.to_str();
    let cd_failed = shows_failed_cd(&output.stderr);
    let effects = analyze(
        &line,
        &Context { directory: place, root: place, home: place, cd_failed, ..Context::default() },
    );
    if effects.gaps.iter().any(|gap| gap.channels.touches(Channels::WRITE)) {
        return Ok(false);
    }
    for file in before.keys().chain(after.keys()).filter(|file| before.get(*file) != after.get(*file)) {
        let is_predicted = effects.writes.iter().any(|write| covers(&write.target, file));
        prop_assert!(is_predicted, "{file} changed unforeseen in\n{line}\n{:#?}", effects.writes);
    }
    Ok(before != after)
}

#[test]
fn every_change_is_predicted_or_in_a_gap() {
    let cases = std::env::var("PROPTEST_CASES").map_or(400, |cases| cases.parse().unwrap());
    let config =
        Config { cases, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() };
    let decided = std::cell::Cell::new(0);
    let result = TestRunner::new(config).run(&command_line(), |line| {
        decided.set(decided.get() + u32::from(compare(&line)?));
        Ok(())
    });
    result.unwrap_or_else(|failure| panic!("{failure}"));
    assert!(
        decided.get() > cases / 2,
        "only {} of {cases} lines changed files and had no gap",
        decided.get()
    );
}
