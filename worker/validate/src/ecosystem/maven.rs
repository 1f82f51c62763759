//! Maven. It resolves a test provider only when it meets a test, so the fetch step builds an empty one.

use std::collections::BTreeMap;
use std::io;
use std::path::Path;

use roxmltree::{Document, Node};
use tracegate_domain::CommandKind::{Fetch, Test};

use super::{Ecosystem, Inputs, Package, Trees, is_among_tests, is_aside, reach};
use crate::results::{Format, parse_xml};
use crate::run::copy_tree;
use crate::step::{Setup, Step, variables, words};
use crate::tree::{Tree, file_name, join, within};

const MANIFEST: &str = "pom.xml";
pub const JVM_EXTENSIONS: &[&str] = &["java", "kt", "groovy", "scala"];

#[derive(Debug)]
pub struct Maven;

#[derive(Default)]
struct Pom {
    artifact: String,
    modules: Vec<String>,
    /// The artifacts of its parent, its dependencies and its plugins.
    uses: Vec<String>,
}

impl Ecosystem for Maven {
    fn name(&self) -> &'static str {
        "Maven"
    }

    fn extensions(&self) -> &'static [&'static str] {
        JVM_EXTENSIONS
    }

    fn manifests(&self) -> &'static [&'static str] {
        &[MANIFEST]
    }

    fn packages(&self, trees: Trees) -> Vec<Package> {
        let head = trees.head;
        let poms: BTreeMap<_, _> =
            head.folders_with(&[MANIFEST]).into_iter().map(|it| (it, pom(head, it))).collect();
        let mut roots = BTreeMap::new();
        for &root in poms.keys().filter(|it| !is_among_tests(it) && !it.contains("src/")) {
            let modules = |it: &str| poms.get(it).map(|pom| pom.modules.clone()).unwrap_or_default();
            for module in reach(vec![root.to_owned()], modules) {
                roots.entry(module).or_insert(root);
            }
        }
        let package = |(&directory, pom): (&&str, &Pom)| {
            let needs = poms.iter().filter(|(_, other)| pom.uses.contains(&other.artifact));
            Some(Package {
                directory: directory.to_owned(),
                root: roots.get(directory).filter(|_| !is_aside(directory))?.to_string(),
                name: pom.artifact.clone(),
                needs: needs.map(|(it, _)| it.to_string()).collect(),
                has_tests: has_tests(trees, directory),
            })
        };
        poms.iter().filter_map(package).collect()
    }

    fn plan(&self, trees: Trees, root: &str, chosen: &[&Package], all: &[Package]) -> (Setup, Vec<Step>) {
        let origin = join(root, MANIFEST);
        let mut setup = Setup::new(&Self, root);
        // A module that fails must not keep the dependencies of later ones from being fetched.
        let mut fetch = words("mvn -B -ntp --fail-never -Dmaven.repo.local={fetched}/repository test");
        let has_executions = |tree: &dyn Tree| {
            modules(tree, root).iter().any(|it| tree.text(it, MANIFEST).contains("<executions"))
        };
        fetch.extend(trees.either_fetches(has_executions).then(|| "dependency:resolve-plugins".to_owned()));
        setup.fetch = Some(Step::new(Fetch, root, fetch, &origin));
        setup.env = variables(&[("MAVEN_OPTS", "-Dmaven.repo.local={scratch}/repository")]);
        let mut argv = words(
            "mvn -B --offline --fail-at-end -Dmaven.test.failure.ignore -Dsurefire.skipAfterFailureCount=0 test",
        );
        if all.iter().filter(|it| it.root == root && it.has_tests).count() > chosen.len() {
            let modules: Vec<_> = chosen.iter().map(|it| format!(":{}", it.name)).collect();
            argv.extend(["--also-make".to_owned(), "--projects".to_owned(), modules.join(",")]);
        }
        let reports = vec![format!("/{}", join(root, "**/surefire-reports/TEST-*.xml"))];
        let test = Step { format: Format::Jvm, reports, ..Step::new(Test, root, argv, origin) };
        (setup, if chosen.is_empty() { Vec::new() } else { vec![test] })
    }

    fn inputs(&self, tree: &dyn Tree, root: &str) -> Inputs {
        let mut inputs = Inputs::new();
        for directory in &modules(tree, root) {
            inputs.insert(
                join(directory, MANIFEST),
                without_executions(&tree.text(directory, MANIFEST)).into(),
            );
            inputs.insert(join(directory, "src/main/java/Empty.java"), b"class Empty {}\n".into());
            inputs.insert(
                join(directory, "src/test/java/EmptyTest.java"),
                b"public class EmptyTest {}\n".into(),
            );
        }
        inputs
    }

    fn has_fetch_failed(&self, printed: &str) -> bool {
        printed.contains("BUILD FAILURE")
    }

    fn furnish(&self, fetched: &Path, _: &str, scratch: &Path) -> io::Result<()> {
        // These files tie an artifact to the mirror that it came from, which the offline steps do not know.
        let is_wanted = |name: &str| name != "_remote.repositories" && !name.ends_with(".lastUpdated");
        copy_tree(&fetched.join("repository"), &scratch.join("repository"), &is_wanted)
    }
}

pub fn has_tests(trees: Trees, directory: &str) -> bool {
    let is_test =
        |path: &str| regex!(r"^(src/(\w*T|t)est|tests?)/").is_match(path) && file_name(path).contains('.');
    trees.paths_below(directory).filter_map(|path| within(directory, path)).any(is_test)
}

fn texts<'a>(document: &'a Document, name: &'a str) -> impl Iterator<Item = (Node<'a, 'a>, &'a str)> {
    let named = document.descendants().filter(move |node| node.tag_name().name() == name);
    named.filter_map(|node| Some((node.parent()?, node.text()?.trim())))
}

fn pom(tree: &dyn Tree, directory: &str) -> Pom {
    let text = tree.text(directory, MANIFEST);
    let Some(document) = parse_xml(&text) else { return Pom::default() };
    let mut pom = Pom::default();
    for (holder, artifact) in texts(&document, "artifactId") {
        if holder == document.root_element() {
            pom.artifact = artifact.to_owned();
        } else if !holder.ancestors().any(|it| it.tag_name().name().ends_with("Management")) {
            pom.uses.push(artifact.to_owned());
        }
    }
    let modules = texts(&document, "module").filter(|(holder, _)| holder.tag_name().name() == "modules");
    pom.modules = modules.map(|(_, it)| join(directory, it.trim_end_matches(MANIFEST))).collect();
    pom
}

/// The folders of the build's modules, and of their parents.
fn modules(tree: &dyn Tree, root: &str) -> Vec<String> {
    let related = |it: &str| [pom(tree, it).modules, parent_folder(tree, it).into_iter().collect()].concat();
    reach(vec![root.to_owned()], related).into_iter().filter(|it| tree.has_any(it, &[MANIFEST])).collect()
}

fn parent_folder(tree: &dyn Tree, directory: &str) -> Option<String> {
    let text = tree.text(directory, MANIFEST);
    let document = parse_xml(&text).filter(|_| text.contains("<parent"))?;
    let path = texts(&document, "relativePath").next().map_or("..", |it| it.1);
    Some(join(directory, path.trim_end_matches(MANIFEST)))
}

/// Without what makes a plugin run, or hands the test provider a command line or a file.
fn without_executions(text: &str) -> String {
    let Some(document) = parse_xml(text) else { return String::new() };
    let is_cut = |node: &Node| {
        let name = node.tag_name().name();
        let is_plugins = node.parent().is_some_and(|it| it.tag_name().name() == "plugin");
        ["executions", "sourceDirectory", "testSourceDirectory", "argLine"].contains(&name)
            || (is_plugins
                && name == "configuration"
                && !text[node.range()].contains("annotationProcessorPaths"))
    };
    let (mut kept, mut end) = (String::new(), 0);
    for range in document.descendants().filter(is_cut).map(|node| node.range()) {
        if range.start >= end {
            kept += &text[end..range.start];
            end = range.end;
        }
    }
    kept + &text[end..]
}
