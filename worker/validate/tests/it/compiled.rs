use std::fs;
use std::process::Command;

use crate::project::Project;

#[test]
#[ignore = "needs a registry"]
fn cargo_runs_inline_and_documentation_tests_across_a_workspace() {
    let library = "
/// ```
/// assert_eq!(calc::answer(), 42);
/// ```
pub fn answer() -> u8 { 40 - 2 }
#[test] #[should_panic] fn panics() { panic!() }
#[test] #[ignore = \"slow\"] fn left() {}
";
    let deep = "#[allow(unconditional_recursion)] fn down() { down() }\n#[test] fn overflows() { down() }";
    let application =
        "[package]\nname = 'app'\nedition = '2021'\n[dependencies]\ncalc.path = '../calc'\nitoa = '1'";
    Project::of(&[
        ("Cargo.toml", "[workspace]\nmembers = ['calc', 'app']"),
        ("calc/Cargo.toml", "[package]\nname = 'calc'\nedition = '2024'"),
        ("calc/src/lib.rs", library),
        ("calc/tests/deep.rs", deep),
        ("app/Cargo.toml", application),
        ("app/src/main.rs", "fn main() {}\n#[test] fn answer() { assert_eq!(itoa::Buffer::new().format(calc::answer()), \"42\") }"),
    ])
    .shows_its_bug(&[], &[
        "failed app/src/main.rs::answer",
        "failed calc/src/lib.rs - answer",
        "skipped calc/src/lib.rs::left",
        "passed calc/src/lib.rs::panics",
        "failed calc/tests/deep.rs::overflows",
    ]);
}

#[test]
#[ignore = "needs Go and Python"]
fn go_fetches_from_a_mirror_and_goes_on_past_a_package_that_does_not_build() {
    let mirror = tempfile::tempdir().unwrap();
    let module = "module example.com/want\n";
    Project::of(&[
        ("example.com/want/@v/v1.0.0.info", r#"{"Version": "v1.0.0"}"#),
        ("example.com/want/@v/v1.0.0.mod", module),
        ("source/example.com/want@v1.0.0/go.mod", module),
        ("source/example.com/want@v1.0.0/want.go", "package want\nconst It = 42\n"),
    ])
    .write(mirror.path());
    let pack = "import glob, zipfile\nwith zipfile.ZipFile('../example.com/want/@v/v1.0.0.zip', 'w', strict_timestamps=False) as it: [*map(it.write, glob.glob('*/*/*'))]";
    assert!(
        Command::new("python3")
            .args(["-c", pack])
            .current_dir(mirror.path().join("source"))
            .status()
            .unwrap()
            .success()
    );
    let tests = r#"package calc
import ("os"; "testing"; "example.com/want")
func TestAnswer(t *testing.T) { t.Run("one", func(t *testing.T) { if Answer() != want.It { t.Fail() } }) }
func TestLeft(t *testing.T) { t.Skip() }
func TestQuits(t *testing.T) { os.Exit(3) }
"#;
    Project::of(&[
        ("go.mod", "module calc\n\ngo 1.19\n\nrequire example.com/want v1.0.0\n"),
        ("calc.go", "package calc\nfunc Answer() int { return 40 - 2 }\n"),
        ("calc_test.go", tests),
        ("broken/broken_test.go", "package broken\nvar _ = missing\n"),
    ])
    .shows_its_bug(
        &[("GOPROXY", &format!("file://{}", mirror.path().display())), ("GOSUMDB", "off")],
        &[
            "failed calc::TestAnswer",
            "failed calc::TestAnswer/one",
            "skipped calc::TestLeft",
            "failed calc::TestQuits",
            "unloadable calc/broken",
            "unloadable what follows the crash in calc::TestQuits",
        ],
    );
}

/// Debian's Java libraries are laid out as a Maven repository, so they serve as the mirror.
const JAVA_MIRROR: &str = "/usr/share/maven-repo";
const JAVA_CODE: &str = "public class Calc { public static int answer() { return 40 - 2; } }";
const JAVA_TESTS: &str = "public class CalcTest {
    @org.junit.Test public void answer() { org.junit.Assert.assertEquals(42, Calc.answer()); }
    @org.junit.Test @org.junit.Ignore public void left() {}
}";
const JAVA_EXPECTED: [&str; 2] = ["failed CalcTest::answer", "skipped CalcTest::left"];

#[test]
#[ignore = "needs Maven and Debian's Java libraries"]
fn maven_tests_a_module_against_its_sibling() {
    let plugin = |name: &str| {
        let folder =
            fs::read_dir(format!("{JAVA_MIRROR}/org/apache/maven/plugins/maven-{name}-plugin")).unwrap();
        let version = folder.map(|it| it.unwrap().file_name().into_string().unwrap()).max().unwrap();
        format!("<plugin><artifactId>maven-{name}-plugin</artifactId><version>{version}</version></plugin>")
    };
    let place = |artifact| {
        format!("<groupId>ours</groupId><artifactId>{artifact}</artifactId><version>1-SNAPSHOT</version>")
    };
    let pom = |inside: String| format!("<project><modelVersion>4.0.0</modelVersion>{inside}</project>");
    let module =
        |name, inside: &str| pom(format!("<parent>{}</parent>{}{inside}", place("top"), place(name)));
    let top = pom(format!(
        "{}<packaging>pom</packaging><modules><module>calc</module><module>app</module></modules>
        <properties><maven.compiler.release>11</maven.compiler.release></properties><build><plugins>{}</plugins></build>",
        place("top"),
        ["compiler", "resources", "surefire"].map(plugin).concat(),
    ));
    let dependencies = format!(
        "<dependencies><dependency>{}</dependency>
        <dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.x</version></dependency></dependencies>",
        place("calc"),
    );
    let settings = tempfile::NamedTempFile::new().unwrap();
    let mirror =
        format!("<mirror><id>ours</id><mirrorOf>*</mirrorOf><url>file://{JAVA_MIRROR}</url></mirror>");
    fs::write(&settings, format!("<settings><mirrors>{mirror}</mirrors></settings>")).unwrap();
    Project::of(&[
        ("pom.xml", &top),
        ("calc/pom.xml", &module("calc", "")),
        ("calc/src/main/java/Calc.java", JAVA_CODE),
        ("app/pom.xml", &module("app", &dependencies)),
        ("app/src/test/java/CalcTest.java", JAVA_TESTS),
    ])
    .shows_its_bug(&[("TRACEGATE_FETCH_MAVEN_SETTINGS", settings.path().to_str().unwrap())], &JAVA_EXPECTED);
}

#[test]
#[ignore = "needs Gradle and Debian's Java libraries"]
fn gradle_tests_a_build() {
    let build = format!(
        "plugins {{ id 'java' }}
        repositories {{ maven {{ url = 'file://{JAVA_MIRROR}' }} }}
        dependencies {{ testImplementation 'junit:junit:4.x' }}
        test {{ failFast = true }}"
    );
    Project::of(&[
        ("settings.gradle", "rootProject.name = 'calc'"),
        ("build.gradle", &build),
        ("src/main/java/Calc.java", JAVA_CODE),
        ("src/test/java/CalcTest.java", JAVA_TESTS),
    ])
    .shows_its_bug(&[], &JAVA_EXPECTED);
}
