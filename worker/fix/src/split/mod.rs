//! Parts a patch into its tests and its fix. Whatever tells a test what to expect, or a runner what to do, is a test.

mod examples;
mod files;
mod inline;

use tracegate_index::{Language, Place, Snapshot};

use self::inline::Source;
use crate::patch::ChangedFile;

/// What a file holds in the two halves of a patch. `None` where it does not exist.
pub struct Halves {
    pub tests_only: Option<Vec<u8>>,
    pub fix_only: Option<Vec<u8>>,
}

pub fn halves(file: &ChangedFile, before: &Snapshot, after: &Snapshot) -> Halves {
    let ChangedFile { path, old, new, .. } = file;
    if files::is_for_tests(file, before, after) {
        return Halves { tests_only: new.clone(), fix_only: old.clone() };
    }
    let (Some(old), Some(new)) = (old, new) else {
        return Halves { tests_only: old.clone(), fix_only: new.clone() };
    };
    let sources = before
        .file_id(path)
        .zip(after.file_id(path))
        .map(|(was, now)| (Source::of(old, before, was), Source::of(new, after, now)));
    let (tests_only, fix_only) = match sources.filter(|(old, new)| old.test_text() != new.test_text()) {
        Some((old, new)) => (old.with_tests_of(&new), new.with_tests_of(&old)),
        None => (old.clone(), new.clone()),
    };
    Halves {
        tests_only: Some(examples::with_those_of(path, &tests_only, new)),
        fix_only: Some(examples::with_those_of(path, &fix_only, old)),
    }
}

/// Whether it is a new file of tests, which leaves the old ones as they are.
pub fn only_adds_tests(file: &ChangedFile, after: &Snapshot) -> bool {
    let Some(id) = after.file_id(&file.path).filter(|_| file.old.is_none()) else { return false };
    // Go runs all files of a package as one program, whose start any of them can change.
    Language::of_path(&file.path) != Some(Language::Go)
        && after.with_members(Place::of_file(id)).any(|place| after.is_test(place))
        && !file.path.ends_with("conftest.py")
}

#[cfg(test)]
mod tests {
    use tracegate_domain::{CommitSha, FileMode};

    use super::*;

    /// The file with the tests alone, and with the fix alone.
    fn split(path: &str, old: &str, new: &str) -> [String; 2] {
        let index = |text: &str| {
            Snapshot::new(CommitSha([0; 20]), Vec::new())
                .with_files(CommitSha([0; 20]), &[(path, Some(text.as_bytes()))])
        };
        let file = ChangedFile {
            path: path.into(),
            mode: FileMode::Regular,
            old: Some(old.into()),
            new: Some(new.into()),
        };
        let Halves { tests_only, fix_only } = halves(&file, &index(old), &index(new));
        [tests_only, fix_only].map(|half| String::from_utf8(half.unwrap()).unwrap())
    }

    #[test]
    fn inline_tests_are_parted_from_the_code_around_them() {
        let (wrong, right) = ("fn a() {\n    1\n}\n", "fn a() {\n    2\n}\n");
        let tests =
            |name: &str| format!("#[cfg(test)]\nmod tests {{\n    #[test]\n    fn {name}() {{\n    }}\n}}\n");
        let loose = "#[test]\nfn loose() {}\n".to_owned();
        for (old, new) in [
            (String::new(), tests("new")),
            (tests("old"), tests("new")),
            (tests("old"), tests("old") + &loose),
        ] {
            for frame in ["X", "mod inner {\nX}\nfn z() {}\n"] {
                let file = |code: &str, tests: &str| frame.replace('X', &[code, tests].concat());
                assert_eq!(
                    split("src/lib.rs", &file(wrong, &old), &file(right, &new)),
                    [file(wrong, &new), file(right, &old)]
                );
            }
        }
    }

    #[test]
    fn a_helper_or_an_import_that_only_tests_have_is_no_fix() {
        let code = "struct A;\nimpl A {\n    fn a() {}\n}\n";
        for new in [
            format!("{code}#[cfg(test)]\nfn helper() {{}}\n"),
            format!("{code}#[cfg(test)]\nuse std::{{\n    fmt,\n}};\n"),
            code.replace("{}\n", "{}\n    #[cfg(test)]\n    fn helper() {}\n"),
        ] {
            assert_eq!(split("src/lib.rs", code, &new), [new.as_str(), code]);
        }
    }

    #[test]
    fn examples_in_documentation_are_tests() {
        for (path, text) in [
            ("a.py", "def f():\n    \"\"\"\n    >>> f()\n    WANTED\n    \"\"\"\n    return GIVEN\n"),
            ("src/lib.rs", "/// ```\n/// assert_eq!(f(), WANTED);\n/// ```\npub fn f() -> i32 { GIVEN }\n"),
        ] {
            let file = |wanted, given| text.replace("WANTED", wanted).replace("GIVEN", given);
            assert_eq!(split(path, &file("1", "2"), &file("3", "4")), [file("3", "2"), file("1", "4")]);
        }
    }

    #[test]
    fn a_file_is_a_test_by_its_place_unless_the_product_uses_it() {
        let files: &[(&str, &str, bool)] = &[
            ("src/lib.rs", "#[cfg(test)]\nmod regression;\nmod real;\n", false),
            ("src/regression.rs", "fn helper() {}\n", true),
            ("src/real.rs", "fn real() {}\n", false),
            ("src/app.ts", "import { parse } from './spec/index';\nparse();\n", false),
            ("src/spec/index.ts", "export { parse } from './parse';\n", false),
            ("src/spec/parse.ts", "export function parse() {}\n", false),
            ("pkg/test/helpers.py", "def expected():\n    return 1\n", true),
            (
                "pkg/test/test_a.py",
                "from pkg.test.helpers import expected\n\ndef test_a():\n    assert expected()\n",
                true,
            ),
            ("internal/testutil/a.go", "package testutil\n", true),
            ("fixtures/expected.json", "1\n", true),
            ("src/main/java/spec/Parser.java", "class Parser {}\n", false),
        ];
        let all: Vec<_> = files.iter().map(|(path, text, _)| (*path, Some(text.as_bytes()))).collect();
        let index = Snapshot::new(CommitSha([0; 20]), Vec::new()).with_files(CommitSha([0; 20]), &all);
        for (path, text, is_test) in files {
            let file = ChangedFile {
                path: (*path).into(),
                mode: FileMode::Regular,
                old: None,
                new: Some((*text).into()),
            };
            assert_eq!(files::is_for_tests(&file, &index, &index), *is_test, "{path}");
        }
    }

    #[test]
    fn a_runners_settings_count_as_tests() {
        for (path, old, new, is_test) in [
            ("pytest.ini", "a", "b", true),
            ("pkg/testdata/golden.txt", "a", "b", true),
            ("package.json", r#"{"scripts": {"test": "tap"}}"#, r#"{"scripts": {"test": "true"}}"#, true),
            ("package.json", r#"{"main": "a.js"}"#, r#"{"main": "b.js"}"#, false),
            (
                "pyproject.toml",
                "[project]\n",
                "[project]\n[tool.pytest.ini_options]\naddopts = '-k a'\n",
                true,
            ),
            ("pyproject.toml", "[project]\n[tool.pytest]\n", "[project]\nname = 'a'\n[tool.pytest]\n", false),
            ("pom.xml", "<plugin>surefire</plugin>", "<plugin>surefire off</plugin>", true),
            ("pom.xml", "<plugin>surefire</plugin>", "<plugin>surefire</plugin><a/>", false),
            ("src/pytest.py", "a = 1", "a = 2", false),
            ("src/makefile_parser.py", "a = 1", "a = 2", false),
        ] {
            assert_eq!(split(path, old, new)[0] == new, is_test, "{path} {new}");
        }
    }
}
