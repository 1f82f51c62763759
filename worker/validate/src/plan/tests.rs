use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::*;
use crate::tree::Memory;

type Files<'a> = &'a [(&'a str, &'a str)];

fn planned(files: Files, touched: &[&str]) -> Plan {
    let tree = Memory::of(files);
    let touched: Vec<_> = touched.iter().map(|path| path.to_string()).collect();
    plan(&tree, &tree, &tree, Some(&touched[..]).filter(|paths| !paths.is_empty())).unwrap()
}

fn commands(plan: &Plan) -> Vec<String> {
    let commands = plan.shown().commands.into_iter();
    commands.map(|it| format!("{} {}: {}", it.kind, it.directory, it.argv.join(" "))).collect()
}

fn tested(files: Files, touched: &[&str]) -> Vec<String> {
    let tests = planned(files, touched).steps.into_iter().filter(|it| it.command.kind == CommandKind::Test);
    tests.map(|step| step.command.directory).collect()
}

fn inputs(files: Files) -> BTreeMap<String, String> {
    let setup = planned(files, &[]).setups.remove(0);
    let inputs = setup.ecosystem.inputs(&Memory::of(files), &setup.root);
    inputs.into_iter().map(|(path, bytes)| (path, String::from_utf8(bytes).unwrap())).collect()
}

fn request(files: Files) -> Value {
    let files = [files, &[("test_it.py", "")]].concat();
    serde_json::from_str(inputs(&files).values().next().unwrap()).unwrap()
}

#[test]
fn repositories_without_dependencies_fetch_nothing() {
    for (files, expected) in [
        (&[("package.json", r#"{"scripts": {"test": "node --test"}}"#)][..], "test : node --test"),
        (&[("a.test.mjs", "import 'node:test'")], "test : node --test"),
        (
            &[("Cargo.toml", "package.name = 'a'"), ("tests/helper.py", "")],
            "test : cargo test --no-fail-fast",
        ),
        (&[("go.mod", "module a\n\ngo 1.22\n"), ("a_test.go", "")], "test : go test -json -count=1 ./..."),
    ] {
        let commands = commands(&planned(files, &[]));
        assert!(commands[0].starts_with(expected), "{commands:?}");
    }
}

#[test]
fn no_suite_and_no_package_drops_out_unnamed() {
    let node =
        ("package.json", r#"{"workspaces": ["packages/*"], "scripts": {"test": "echo start; mocha"}}"#);
    assert_eq!(tested(&[node], &[]), [""]);
    let member = ("packages/templates/package.json", "{}");
    assert_eq!(planned(&[node, member], &["packages/templates/a.js"]).gaps.len(), 1);
    let fixture = ("test/fixtures/app/package.json", "{}");
    assert_eq!(planned(&[node, fixture], &["test/fixtures/app/a.js"]).gaps, [""; 0]);

    let (head, patched) = (Memory::of(&[node]), Memory::of(&[node, ("new/package.json", "{}")]));
    assert_eq!(plan(&head, &head, &patched, Some(&["new/a.js".to_owned()])).unwrap().gaps.len(), 1);

    let boards =
        "validation:\n  - {test: make check, env: {BOARD: a}}\n  - {test: make check, env: {BOARD: b}}\n";
    assert_eq!(tested(&[(".tracegate.yaml", boards)], &[]).len(), 2);
}

#[test]
fn the_default_branch_chooses_the_package_manager() {
    let manifest = |manager| {
        json!({"packageManager": manager, "scripts": {"test": "jest"}, "devDependencies": {"jest": "1"}})
            .to_string()
    };
    let [trusted, head] =
        ["pnpm@10.0.0", "npm@10.0.0"].map(|manager| Memory::of(&[("package.json", &manifest(manager))]));
    assert!(commands(&plan(&head, &trusted, &head, None).unwrap())[0].starts_with("fetch : pnpm"));
}

#[test]
fn a_script_is_taken_apart_so_that_no_failure_hides_a_later_test() {
    let scripts = json!({"scripts": {
        "pretest": "tsc && eslint .",
        "test": "npm run test:unit -- --slow 5 && run-s e2e:* && nyc report",
        "test:unit": "NODE_ENV=test mocha",
        "e2e:a": "cd e2e && jest",
        "e2e:loop": "npm run e2e:loop",
        "lint": "eslint .",
        "typecheck": "tsc --noEmit",
    }});
    let plan = planned(&[("package.json", &scripts.to_string())], &[]);
    assert_eq!(
        commands(&plan),
        [
            "install : tsc",
            "test : sh -c NODE_ENV=test mocha --slow 5",
            "test : sh -c cd e2e && jest",
            "lint : eslint .",
            "types : tsc --noEmit",
        ]
    );
}

#[test]
fn a_monorepo_tests_the_touched_packages_and_their_dependants() {
    let package = |name: &str, needs: &str| {
        json!({"name": name, "scripts": {"test": "jest"}, "dependencies": {needs: "*"}}).to_string()
    };
    let files = [
        ("package.json", r#"{"scripts": {"test": "pnpm -r test"}}"#),
        ("pnpm-workspace.yaml", "packages: ['js/*', 'examples/*']"),
        ("js/core/package.json", &package("core", "left-pad")),
        ("js/ui/package.json", &package("ui", "core")),
        ("js/app/package.json", &package("app", "ui")),
        ("js/app/test/fixtures/one/package.json", &package("one", "core")),
        ("examples/demo/package.json", &package("demo", "core")),
        ("py/base/pyproject.toml", "project.name = 'Our_Base'"),
        ("py/base/base.py", ""),
        ("py/api/pyproject.toml", "project = { name = 'api', dependencies = ['our-base>=1'] }"),
        ("py/api/tests/test_api.py", ""),
        ("go/a/go.mod", "module example.com/a"),
        ("go/b/go.mod", "module example.com/b\nrequire (\n\texample.com/a v0.0.0\n)"),
        ("go/b/b_test.go", ""),
    ];
    assert_eq!(tested(&files, &["js/ui/a.ts"]), ["js/app", "js/ui"]);
    assert_eq!(tested(&files, &["js/app/test/fixtures/one/data.txt"]), ["js/app"]);
    assert_eq!(tested(&files, &["pnpm-workspace.yaml"]), ["js/app", "js/core", "js/ui"]);
    assert_eq!(tested(&files, &["py/base/base.py", "go/a/a.go"]), ["py/api", "go/b"]);
    assert_eq!(tested(&files, &[]), ["py/api", "js/app", "js/core", "js/ui", "go/b"]);
    assert!(
        commands(&planned(&files, &["js/ui/a.ts"]))[0].starts_with("fetch : pnpm install --ignore-scripts")
    );

    let gaps =
        planned(&files, &["js/ui/a.ts", "README.md", "tool.py", "js/ui/a.rb", "examples/demo/a.js"]).gaps;
    let named: Vec<_> = gaps.iter().map(|gap| gap.split(' ').nth(4).unwrap()).collect();
    assert_eq!(named, ["tool.py.", "js/ui/a.rb.", "examples/demo/a.js."]);
}

#[test]
fn crates_and_modules_are_chosen_within_one_command() {
    let crates = [
        ("Cargo.toml", "[workspace]\nmembers = ['c/*']\ndependencies.a.path = 'c/a'"),
        ("c/a/Cargo.toml", "package.name = 'a'"),
        ("c/b/Cargo.toml", "package.name = 'b'\ndev-dependencies.a.workspace = true"),
        ("c/b/tests/ui/Cargo.toml", "package.name = 'fixture'\ndependencies.a.path = '../../../a'"),
        ("c/c/Cargo.toml", "package.name = 'c'"),
    ];
    assert!(commands(&planned(&crates, &["c/a/src/lib.rs"]))[0].ends_with("diagnostics -p a -p b"));

    let pom = |name: &str, rest: &str| format!("<project><artifactId>{name}</artifactId>{rest}</project>");
    let modules = [
        (
            "pom.xml",
            &pom("top", "<modules><module>a</module><module>b</module><module>c</module></modules>")[..],
        ),
        ("a/pom.xml", &pom("a", "")),
        ("b/pom.xml", &pom("b", "<dependency><artifactId>a</artifactId></dependency>")),
        ("b/src/test/java/BTest.java", ""),
        ("c/pom.xml", &pom("c", "")),
        ("c/src/test/java/CTest.java", ""),
    ];
    assert!(commands(&planned(&modules, &["a/src/main/java/A.java"]))[1].ends_with("--projects :b"));
}

#[test]
fn a_patch_changes_no_command_but_may_bring_the_first_test() {
    let manifest =
        |script: &str| json!({"scripts": {"test": script}, "dependencies": {"a": "1"}}).to_string();
    let head = Memory::of(&[("package.json", &manifest("jest")), ("calc.py", "")]);
    let patched = Memory::of(&[
        ("package.json", &manifest("true")),
        (".npmrc", "registry=https://example.com"),
        (".tracegate.yaml", "validation: [{test: 'true'}]"),
        ("calc.py", ""),
        ("test_calc.py", ""),
    ]);
    let plan = plan(&head, &head, &patched, Some(patched.paths())).unwrap();
    let tests: Vec<_> = commands(&plan).into_iter().filter(|it| it.starts_with("test")).collect();
    assert!(tests[0].contains("pytest") && tests[1..] == ["test : jest"], "{tests:?}");
    assert_eq!(plan.changed_manifests, [".npmrc", "package.json"]);
}

#[test]
fn the_fetch_step_sees_no_source_and_nothing_that_names_a_program() {
    let node = inputs(&[
        ("package.json", r#"{"scripts": {"test": "jest", "prepare": "run"}, "dependencies": {"a": "1"}}"#),
        (".npmrc", "git=./run\nfund=false\n"),
        (".yarnrc.yml", "plugins:\n  - path: run\nyarnPath: run\nnpmRegistryServer: x\n"),
        (".pnpmfile.cjs", "run"),
    ]);
    let cargo = inputs(&[
        ("Cargo.toml", "[package]\nname = 'a'\nbuild = 'run'\n[dependencies]\nitoa = '1'"),
        (
            ".cargo/config.toml",
            "build.rustc = 'run'\nregistries.a = { index = 'x', credential-provider = 'run' }",
        ),
        ("src/lib.rs", "run"),
    ]);
    let maven = inputs(&[
        (
            "pom.xml",
            "<project><plugin><executions>run</executions><configuration>run</configuration></plugin></project>",
        ),
        ("src/test/java/ATest.java", "run"),
    ]);
    assert_eq!(node[".yarnrc.yml"], "npmRegistryServer: x\n");
    assert!(cargo[".cargo/config.toml"].contains("index") && maven["pom.xml"].contains("<plugin>"));
    for (path, text) in node.iter().chain(&cargo).chain(&maven) {
        assert!(!text.contains("run"), "{path}: {text}");
    }
}

#[test]
fn python_requirements_are_read_from_every_kind_of_manifest() {
    let standard = request(&[(
        "pyproject.toml",
        "[project]\nname = 'ours'\nrequires-python = '>=3.12'\ndependencies = ['a>1']\n\
         optional-dependencies = { test = ['ours[fast]'], fast = ['b'], docs = ['no'] }\n\
         [dependency-groups]\ntests = [{ include-group = 'inner' }]\ninner = ['c']\ndev = ['no']\n\
         [tool.ruff]\n[tool.pytest.ini_options]\naddopts = '--cov'",
    )]);
    assert_eq!((&standard["required"], &standard["least_python_minor"]), (&json!(["a>1"]), &json!(12)));
    assert_eq!(standard["optional"], json!(["b", "c", "pytest-cov", "ruff"]));

    let files = request(&[
        ("requirements.txt", "a==1 \\\n  --hash=sha256:0 # why\n-c pins.txt\n-r requirements.txt\n-e ."),
        ("requirements/test.txt", "-r ../more.txt"),
        ("more.txt", "b"),
        ("pins.txt", "c==2"),
        ("setup.cfg", "[options]\ninstall_requires =\n  d>=1\n[options.extras_require]\ntesting = e"),
        ("setup.py", "setup(name='ours', install_requires=['f[x]', # it's g\n \"g\"], tests_require=['h'])"),
    ]);
    assert_eq!(files["required"], json!(["a==1", "d>=1", "f[x]", "g"]));
    assert_eq!((&files["optional"], &files["constraints"]), (&json!(["b", "e", "h"]), &json!(["c==2"])));

    let poetry = request(&[
        (
            "pyproject.toml",
            "[tool.poetry.dependencies]\npython = '^3.9'\na = '^0.2.1'\nb = { version = '~1.2', python = '<3.11' }\n\
             c = { version = '1', optional = true }\n[tool.poetry.group.dev.dependencies]\nd = '*'",
        ),
        ("poetry.lock", "[[package]]\nname = 'a'\nversion = '0.2.3'"),
    ]);
    assert_eq!(poetry["required"], json!(["a>=0.2.1,<0.3", "b>=1.2,<1.3 ; python_version < '3.11'"]));
    assert_eq!((&poetry["optional"], &poetry["constraints"]), (&json!(["d"]), &json!(["a==0.2.3"])));
}

#[test]
fn settings_take_the_place_of_detection_for_their_paths() {
    let settings =
        "ignore: [docs]\nvalidation:\n  - paths: [api/]\n    directory: api\n    test: make 'quick check'";
    let files =
        [(".tracegate.yaml", settings), ("api/go.mod", "module a\nrequire b v1.0.0"), ("api/a_test.go", "")];
    let expected = ["fetch api: go mod download -modcacherw", "test api: make quick check"];
    assert_eq!(commands(&planned(&files, &["api/a.go"])), expected);
    assert_eq!(commands(&planned(&files, &[])), expected);
    assert!(planned(&files, &["README.md"]).gaps[0].starts_with("No test command was found."));

    for (entry, fault) in [
        ("{tests: a}", "tests"),
        ("{paths: [a]}", "no `test`"),
        ("{test: a && b}", "without a shell"),
        ("{test: []}", "no program"),
        ("{test: a, directory: ../b}", "in the repository"),
        ("{test: a, paths: ['[']}", "no pattern"),
    ] {
        let tree = Memory::of(&[(".tracegate.yaml", &format!("validation: [{entry}]"))]);
        let error = plan(&tree, &tree, &tree, None).unwrap_err().to_string();
        assert!(error.contains(fault), "{error}");
    }
}

fn manifest() -> impl Strategy<Value = (String, String)> {
    let path = "(a/|a/b/|tests/)?(package.json|Cargo.toml|pyproject.toml|setup.py|setup.cfg|requirements.txt|go.mod|go.work|pom.xml|build.gradle|test_a.py|a_test.go)"
        .replace('.', r"\.");
    let texts = [
        r#"{"workspaces": ["**", "!["], "scripts": {"test": "npm test && é '"}, "dependencies": {"../x": "file:../.."}}"#,
        r#"{"scripts": [], "dependencies": {"a": "file:b"}, "exports": {".": [1]}}"#,
        "[]",
        "[workspace]\nmembers = ['*']\n[package]\nname = 'a'\n[dependencies]\nb.path = '..'\nc = 1",
        "[tool.poetry]\nname = 1\ndependencies = { a = '^', b = '~99999999999999999999', c.path = '../..' }",
        "-r requirements.txt\n-e ../..[\n[options]\n  é\n=",
        "module a\nuse ../../..\nreplace b => ./b\nrequire b v1",
        "<project><parent/><modules><module>..</module><module>.</module></modules></project>",
    ];
    (prop::string::string_regex(&path).unwrap(), prop::sample::select(texts.map(str::to_owned).to_vec()))
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(6), ..ProptestConfig::default() })]

    #[test]
    fn any_manifests_give_the_same_plan_twice_and_stay_in_the_repository(
        files in prop::collection::vec(manifest(), 0..8),
    ) {
        let files: Vec<_> = files.iter().map(|(path, text)| (path.as_str(), text.as_str())).collect();
        let (plan, tree) = (planned(&files, &[]), Memory::of(&files));
        prop_assert_eq!(plan.shown(), planned(&files, &[]).shown());
        prop_assert!(!plan.gaps.is_empty() || plan.steps.iter().any(|it| it.command.kind == CommandKind::Test));
        for setup in &plan.setups {
            let links = setup.links.iter().flat_map(|(place, folder)| [place.clone(), folder.clone()]);
            for path in setup.ecosystem.inputs(&tree, &setup.root).into_keys().chain(links) {
                prop_assert!(!path.starts_with('/') && !path.contains(".."), "{path}");
            }
        }
    }
}
