//! The rules between crates, and what the root may hold.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

const PURE: &[&str] =
    &["domain", "index", "search", "maps", "checks", "conduct", "shell", "attest", "publish", "scores"];
const ENGINES: &[&str] = &[
    "git", "index", "search", "review", "claims", "fix", "validate", "sandbox", "conduct", "shell", "attest",
    "publish", "eval",
];
const SQL_LIBRARIES: &[&str] = &["sqlx", "sea-query", "sea-query-sqlx"];
/// They reach a file, the network, the clock or a random source.
const IO_LIBRARIES: &[&str] = &[
    "axum",
    "chrono",
    "dirs",
    "getrandom",
    "git2",
    "hyper",
    "hyper-util",
    "ignore",
    "octocrab",
    "opentelemetry",
    "rand",
    "reqwest",
    "sqlx",
    "tempfile",
    "tokio",
    "uuid",
    "walkdir",
];

struct Member {
    directory: PathBuf,
    /// All but the dev-dependencies.
    dependencies: BTreeSet<String>,
}

/// Members by their short names, such as `store`. Libraries keep their own.
struct Workspace(BTreeMap<String, Member>);

fn cargo(arguments: &str) -> String {
    let command = Command::new(env!("CARGO")).args(arguments.split(' ')).current_dir(ROOT).output();
    let output = command.expect("cargo runs");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).into_owned()
}

fn short_name(package: &Value) -> String {
    package["name"].as_str().expect("a name").trim_start_matches("tracegate-").to_owned()
}

impl Workspace {
    fn read() -> Self {
        let metadata = cargo("metadata --offline --no-deps --format-version 1");
        let metadata: Value = serde_json::from_str(&metadata).expect("JSON");
        let member = |package: &Value| {
            let dependencies = package["dependencies"].as_array().expect("a list").iter();
            let manifest = Path::new(package["manifest_path"].as_str().expect("a path"));
            Member {
                directory: manifest.with_file_name(""),
                dependencies: dependencies.filter(|it| it["kind"] != "dev").map(short_name).collect(),
            }
        };
        let packages = metadata["packages"].as_array().expect("a list").iter();
        Self(packages.map(|package| (short_name(package), member(package))).collect())
    }

    /// `name`, and all that it depends on through members.
    fn reach<'a>(&'a self, name: &'a str) -> BTreeSet<&'a str> {
        let dependencies = self.0.get(name).into_iter().flat_map(|member| &member.dependencies);
        dependencies.flat_map(|dependency| self.reach(dependency)).chain([name]).collect()
    }

    /// The members that are named as ours, and those that they depend on.
    fn product(&self) -> BTreeSet<&str> {
        let known = ["tracegate"].iter().chain(ENGINES);
        known.flat_map(|name| self.reach(name)).filter(|name| self.0.contains_key(*name)).collect()
    }

    #[track_caller]
    fn keep_apart(&self, crates: &[&str], forbidden: &[&str]) {
        for name in crates {
            let reach = self.reach(name);
            let reached: Vec<_> = forbidden.iter().filter(|other| reach.contains(**other)).collect();
            assert!(reached.is_empty(), "`{name}` must not depend on {reached:?}");
        }
    }
}

#[test]
fn crates_depend_only_on_what_the_design_allows() {
    let workspace = Workspace::read();
    let product = workspace.product();
    // A rule about a crate that was renamed would hold for ever.
    for name in ["domain", "store", "web", "jobs", "git", "index", "review", "forge", "llm", "net"] {
        assert!(product.contains(name), "`{name}` is not part of the product");
    }

    let speaks_sql =
        |name: &&str| SQL_LIBRARIES.iter().any(|library| workspace.0[*name].dependencies.contains(*library));
    assert_eq!(product.iter().copied().filter(speaks_sql).collect::<Vec<_>>(), ["store"]);
    workspace.keep_apart(ENGINES, &["store"]);
    workspace.keep_apart(PURE, IO_LIBRARIES);
    workspace.keep_apart(
        &["web"],
        &["git", "review", "fix", "validate", "sandbox", "jobs", "forge", "llm", "net", "reqwest"],
    );
    workspace.keep_apart(&["review"], &["fix", "validate", "sandbox"]);
    workspace.keep_apart(&["jobs"], &["web"]);

    let product: Vec<_> = product.into_iter().collect();
    workspace.keep_apart(&product, &["testkit"]);
    workspace.keep_apart(&["testkit"], &product);
}

/// Clippy reads only the nearest `clippy.toml`, so a crate's own takes the place of the root's.
#[test]
fn clippy_keeps_pure_crates_from_io_and_all_but_net_from_building_an_http_client() {
    let workspace = Workspace::read();
    let pure: BTreeSet<_> = PURE.iter().flat_map(|name| workspace.reach(name)).collect();
    for name in workspace.product() {
        let mut candidates = workspace.0[name].directory.ancestors().map(|above| above.join("clippy.toml"));
        let rules = candidates.find_map(|path| std::fs::read_to_string(path).ok()).unwrap();
        let forbidden: &[&str] = match name {
            "net" => &[],
            _ if pure.contains(name) => &[
                "std::fs::File",
                "std::fs::read",
                "std::net::TcpStream",
                "std::process::Command",
                "std::time::SystemTime::now",
            ],
            _ => &["reqwest::Client::new", "reqwest::Client::builder", "reqwest::ClientBuilder::new"],
        };
        for path in forbidden {
            assert!(rules.contains(&format!("\"{path}\"")), "clippy lets `{name}` use {path}");
        }
    }
}

/// Cargo's own list of what a release build links, and the symbols of the program under test. This program, which
/// links the doubles, shows that the search would find them.
#[test]
fn the_program_links_no_test_double() {
    let release = cargo("tree --offline --package tracegate --edges normal,build --prefix none");
    let doubles = ["tracegate-testkit", "proptest", "rcgen"];
    let is_listed = |tree: &str, name: &str| tree.lines().any(|line| line.split(' ').next() == Some(name));
    let with_tests = cargo("tree --offline --package tracegate --edges normal,dev --prefix none");
    assert_eq!(
        doubles.map(|name| [&release, &with_tests].map(|tree| is_listed(tree, name))),
        [[false, true]; 3]
    );

    let programs = [PathBuf::from(env!("CARGO_BIN_EXE_tracegate")), std::env::current_exe().unwrap()];
    let programs = programs.map(|path| std::fs::read(path).unwrap());
    // Joined here, so that the words are in this program as symbols alone.
    for symbol in
        [["tracegate_", "testkit"], ["Scripted", "Provider"], ["Fake", "GitHub"]].map(|parts| parts.concat())
    {
        let found = programs.each_ref().map(|bytes| memchr::memmem::find(bytes, symbol.as_bytes()).is_some());
        assert_eq!(found, [false, true], "{symbol}");
    }
}

/// With `ring` beside aws-lc, rustls has no default provider and panics at the first connection.
#[test]
fn one_tls_library_is_compiled_in() {
    let tree = cargo("tree --offline --package tracegate --edges normal,build --prefix none");
    let compiled: BTreeSet<_> = tree.lines().filter_map(|line| line.split(' ').next()).collect();
    let libraries = ["aws-lc-rs", "native-tls", "openssl", "openssl-sys", "ring"];
    assert_eq!(
        libraries.into_iter().filter(|name| compiled.contains(name)).collect::<Vec<_>>(),
        ["aws-lc-rs"]
    );
}

#[test]
fn the_root_holds_only_the_layout_and_what_convention_puts_there() {
    let layout = "server worker migrations templates static deploy docs tests benches docker-compose.yml";
    let papers = "README.md LICENSE CHANGELOG.md CONTRIBUTING.md SECURITY.md";
    let tools = "Cargo.toml Cargo.lock Dockerfile action.yml biome.json clippy.toml rustfmt.toml";
    let allowed: Vec<_> = [layout, papers, tools].into_iter().flat_map(|names| names.split(' ')).collect();

    // Only what is tracked: a person's own files are theirs, and a source archive has no index to ask.
    let tracked = Command::new("git").args(["ls-files", "-z"]).current_dir(ROOT).output().unwrap().stdout;
    let tracked = String::from_utf8_lossy(&tracked);
    let entries: BTreeSet<_> =
        tracked.split_terminator('\0').filter_map(|path| path.split('/').next()).collect();
    let strays: Vec<_> =
        entries.iter().filter(|name| !name.starts_with('.') && !allowed.contains(name)).collect();
    assert!(strays.is_empty(), "these do not belong in the root: {strays:?}");
}
