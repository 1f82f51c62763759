//! The parts of the accuracy benchmark that its figures rest on.

#[path = "../../benches/accuracy/lsif.rs"]
mod lsif;
#[path = "../../benches/accuracy/score.rs"]
mod score;

use score::{Edge, Score, Site};
use serde_json::{Value, json};
use url::Url;

fn site(name: &str, line: u32, end_line: u32, targets: &[u32]) -> Site {
    let targets = targets.iter().map(|line| ("library.py".to_owned(), *line)).collect();
    Site { path: "app.py".to_owned(), line, end_line, name: name.to_owned(), targets }
}

fn edge(kind: &str, name: &str, line: u32, target: Option<(&str, u32)>) -> Edge {
    let (target_path, target_line) = target.unzip();
    let edge = json!({"kind": kind, "status": "confirmed", "path": "app.py", "line": line, "name": name,
        "target_path": target_path, "target_line": target_line});
    serde_json::from_value(edge).unwrap()
}

#[test]
fn only_calls_from_known_sites_into_the_project_are_judged() {
    let sites = [site("save", 1, 3, &[20]), site("get", 4, 4, &[]), site("load", 5, 5, &[40])];
    let library = |line| Some(("library.py", line));
    for (edge, judged, right) in [
        (edge("call", "save", 3, library(20)), 1, 1),
        (edge("call", "save", 1, library(15)), 1, 1),
        (edge("call", "save", 1, library(14)), 1, 0),
        (edge("call", "save", 1, library(21)), 1, 0),
        (edge("call", "save", 1, Some(("other.py", 20))), 1, 0),
        (edge("call", "get", 4, library(20)), 1, 0),
        (edge("call", "get", 4, None), 0, 0),
        (edge("call", "save", 4, library(20)), 0, 0),
        (edge("import", "save", 1, library(20)), 0, 0),
    ] {
        let confirmed = [&edge].into_iter().filter(|edge| edge.status == "confirmed");
        assert_eq!(score::score(&sites, confirmed), Score { judged, right, findable: 2, found: right });
    }
}

#[test]
fn calls_of_one_name_on_one_line_are_one_site() {
    let sites = [site("add", 1, 1, &[20]), site("add", 1, 1, &[40]), site("add", 1, 1, &[])];
    let edges = [20, 40].map(|line| edge("call", "add", 1, Some(("library.py", line))));
    assert_eq!(score::score(&sites, edges.iter()), Score { judged: 2, right: 2, findable: 1, found: 1 });
}

#[test]
fn a_dump_gives_the_calls_of_a_function_and_not_its_other_mentions() {
    let source =
        ["fn parse() {}", "(\"é\", parse());", "parse::<Vec<u8>>();", "map(parse::<u8>)(1);", "use parse;"];
    let project = tempfile::tempdir().unwrap();
    let file = project.path().join("lib.rs");
    std::fs::write(&file, source.join("\n")).unwrap();
    let uri = |path| Url::from_file_path(path).unwrap().to_string();

    let calls = |signature: &str, defining_file: u64, definition: u64| -> Vec<_> {
        let mut dump = vec![
            json!({"label": "metaData", "projectRoot": uri(project.path())}),
            json!({"label": "document", "id": 1, "uri": uri(&file)}),
            json!({"label": "document", "id": 2, "uri": "file:///elsewhere/lib.rs"}),
            json!({"label": "hoverResult", "id": 4, "result": {"contents": {"value": signature}}}),
            json!({"label": "textDocument/hover", "outV": 3, "inV": 4}),
            json!({"label": "textDocument/definition", "outV": 3, "inV": 5}),
            json!({"label": "item", "outV": 5, "document": defining_file, "inVs": [definition]}),
            json!({"label": "contains", "outV": 1, "inVs": [10, 11, 12, 13, 14]}),
        ];
        for (line, start) in [3, 6, 0, 4, 4].into_iter().enumerate() {
            let at = |character: usize| -> Value { json!({"line": line, "character": character}) };
            dump.push(json!({"label": "range", "id": 10 + line, "start": at(start), "end": at(start + 5)}));
            dump.push(json!({"label": "next", "outV": 10 + line, "inV": 3}));
        }
        let sites = lsif::calls(dump.into_iter().map(Ok)).unwrap();
        sites.into_iter().map(|site| format!("{}:{} {:?}", site.name, site.line, site.targets)).collect()
    };
    assert_eq!(calls("pub fn parse()", 1, 10), [r#"parse:2 [("lib.rs", 1)]"#, r#"parse:3 [("lib.rs", 1)]"#]);
    assert_eq!(calls("pub fn parse()", 2, 10), ["parse:2 []", "parse:3 []"]);
    assert!(calls("let parse: fn()\n---\nA fn pointer.", 2, 10).is_empty());
    assert!(calls("pub fn parse()", 1, 14).is_empty(), "no `fn` is written there");
}
