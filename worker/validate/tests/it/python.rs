use crate::project::Project;

const CODE: &str = "def answer():\n    return 40 - 2\n";

#[test]
#[ignore = "needs Python and a registry"]
fn pytest_runs_every_test_of_a_src_layout_that_takes_its_version_from_git() {
    let manifest = r#"
        [build-system]
        requires = ["setuptools", "setuptools-scm"]
        [project]
        name = "calc"
        dynamic = ["version"]
        [dependency-groups]
        test = ["pytest", "six", "iniconfig>999"]
        [tool.setuptools_scm]
        version_file = "src/calc/_version.py"
        [tool.pytest.ini_options]
        addopts = "-x"
    "#;
    let tests = "
import os, pytest, six
from calc import _version, answer
def test_answer(): assert answer() == 42
@pytest.mark.parametrize('n', [1, 2])
def test_cases(n): assert n == 1
@pytest.mark.xfail
def test_known(): assert False
def test_locked(): assert six.__version__ == '1.15.0'
def test_z_crash(): os.abort()
";
    Project::of(&[
        ("pyproject.toml", manifest),
        (
            "uv.lock",
            "[[package]]\nname = 'six'\nversion = '1.15.0'\nsource = { registry = 'https://example.com' }",
        ),
        ("src/calc/__init__.py", CODE),
        ("tests/test_broken.py", "import missing"),
        ("tests/test_calc.py", tests),
    ])
    .shows_its_bug(
        &[],
        &[
            "failed tests/test_calc.py::test_answer",
            "passed tests/test_calc.py::test_cases[1]",
            "failed tests/test_calc.py::test_cases[2]",
            "skipped tests/test_calc.py::test_known",
            "passed tests/test_calc.py::test_locked",
            "failed tests/test_calc.py::test_z_crash",
            "unloadable tests/test_broken.py",
            "unloadable what follows the crash in tests/test_calc.py::test_z_crash",
        ],
    );
}

#[test]
#[ignore = "needs Python and a registry"]
fn a_poetry_project_that_pytest_depends_on_is_tested_itself_with_a_dependency_that_has_no_wheel() {
    let manifest = r#"
        [build-system]
        requires = ["poetry-core"]
        build-backend = "poetry.core.masonry.api"
        [tool.poetry]
        name = "iniconfig"
        version = "2.9.0"
        description = ""
        authors = []
        [tool.poetry.dependencies]
        docopt = "^0.6.1"
    "#;
    Project::of(&[
        ("pyproject.toml", manifest),
        ("src/iniconfig/__init__.py", &format!("IniConfig = SectionWrapper = ParseError = None\n{CODE}")),
        ("tests/test_it.py", "import docopt, iniconfig\ndef test_answer(): assert iniconfig.answer() == 42"),
    ])
    .shows_its_bug(&[], &["failed tests/test_it.py::test_answer"]);
}

#[test]
#[ignore = "needs Python"]
fn plain_files_need_no_manifest_and_no_index() {
    let tests = "
import unittest, calc
class Calc(unittest.TestCase):
    def test_answer(self):
        with self.subTest(1): self.assertEqual(calc.answer(), 42)
    @unittest.expectedFailure
    def test_known(self): self.fail()
def test_plain(): pass
";
    let project = Project::of(&[
        ("calc.py", CODE),
        ("tests/test_calc.py", tests),
        ("test_broken.py", "import missing"),
    ]);
    let has_pytest =
        std::process::Command::new("python3").args(["-c", "import pytest"]).output().unwrap().status;
    let names = match has_pytest.success() {
        true => ["tests/test_calc.py::Calc::", "tests/test_calc.py::"],
        false => ["test_calc.Calc.", "test_calc."],
    };
    project.shows_its_bug(
        &[("PIP_NO_INDEX", "1")],
        &[
            &format!("failed {}test_answer", names[0]),
            &format!("skipped {}test_known", names[0]),
            &format!("passed {}test_plain", names[1]),
            "unloadable test_broken.py",
        ],
    );
}

#[test]
#[ignore = "needs Python"]
fn a_configured_command_is_read_by_what_it_prints_or_writes() {
    let settings = r#"
validation:
  - test: python3 tap.py
  - test: [python3, junit.py]
    reports: [out/*.xml]
  - test: python3 -m unittest -f checks
  - test: no-such-toolchain test
"#;
    let checks = "
import calc, unittest
class Calc(unittest.TestCase):
    def test_answer(self): self.assertEqual(calc.answer(), 42)
    def test_later(self): pass
";
    let junit = r#"
import calc
failure = "" if calc.answer() == 42 else "<failure/>"
open("out/new.xml", "w").write(f"<testsuite><testcase classname='Calc' name='answer'>{failure}</testcase></testsuite>")
"#;
    Project::of(&[
        (".tracegate.yaml", settings),
        ("calc.py", CODE),
        ("checks.py", checks),
        (
            "tap.py",
            "import calc\nprint('1..1')\nprint('ok' if calc.answer() == 42 else 'not ok', '1 - answer')",
        ),
        ("junit.py", junit),
        ("out/committed.xml", "<testsuite><testcase name='stale'/></testsuite>"),
    ])
    .shows_its_bug(
        &[],
        &[
            "failed answer",
            "failed Calc::answer",
            "failed checks.Calc.test_answer",
            "passed checks.Calc.test_later",
            "test not_run",
        ],
    );
}
