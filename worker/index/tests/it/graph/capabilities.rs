//! Each tick in the manual's table is a case in `cases/`, and each case is a tick.
//!
//! A case starts with `=== ROW`, and each of its files with `--- PATH`. After `##`, a line gives the definition on
//! it a label, as `@total`, or says where its edges lead: `[KIND:]NAME=TARGET` for a confirmed one, with `~` for an
//! inferred one. A target is a label, a path, or why there is none. `!MISFIT` may follow.

use std::collections::{BTreeSet, HashMap};

use tracegate_index::{Certainty, Edge, Snapshot};

const MANUAL: &str = include_str!("../../../../../docs/graph.md");
const CASES: [(&str, &str); 6] = [
    ("Python", include_str!("cases/python.txt")),
    ("JavaScript", include_str!("cases/javascript.txt")),
    ("TypeScript", include_str!("cases/typescript.txt")),
    ("Java", include_str!("cases/java.txt")),
    ("Go", include_str!("cases/go.txt")),
    ("Rust", include_str!("cases/rust.txt")),
];

fn sections<'a>(text: &'a str, mark: &'a str) -> impl Iterator<Item = (&'a str, &'a str)> {
    text.split(mark).skip(1).map(|section| section.split_once('\n').unwrap())
}

/// What is wrong in one case.
fn faults(case: &str) -> Vec<String> {
    let code = |line: &str| format!("{}\n", line.split(" ## ").next().unwrap());
    let snapshot = super::snapshot(
        sections(case, "--- ").map(|(path, text)| (path, text.lines().map(code).collect::<String>())),
    );
    let marks = sections(case, "--- ").flat_map(|(path, text)| {
        let marked =
            (1..).zip(text.lines()).filter_map(|(number, line)| Some((number, line.split_once(" ## ")?.1)));
        marked.flat_map(move |(line, marks)| marks.split_whitespace().map(move |mark| (path, line, mark)))
    });
    let (labels, claims): (Vec<_>, Vec<_>) = marks.partition(|(.., mark)| mark.starts_with('@'));
    let labels: HashMap<_, _> =
        labels.into_iter().map(|(path, line, label)| ((path, line), &label[1..])).collect();
    assert!(
        !claims.is_empty() && snapshot.files().iter().all(|file| !file.facts.has_syntax_errors),
        "{case}"
    );

    let fault = |(path, line, claim): (&str, u32, &str)| {
        let (kind, wanted) = claim.split_once(':').unwrap_or(("call", claim));
        let name = wanted.split(['=', '~']).next().unwrap();
        let edges = snapshot.graph().edges_in(snapshot.file_id(path).unwrap()).iter();
        let edges = edges.filter(|edge| {
            edge.line == line && edge.kind.as_str() == kind && snapshot.edge_name(edge) == name
        });
        let found: BTreeSet<_> = edges.map(|edge| describe(&snapshot, edge, &labels)).collect();
        let found = found.into_iter().fold(name.to_owned(), |all, end| all + &end);
        (found != wanted).then(|| format!("{path}:{line}: {kind} {found}, not {wanted}"))
    };
    claims.into_iter().filter_map(fault).collect()
}

fn describe(snapshot: &Snapshot, edge: &Edge, labels: &HashMap<(&str, u32), &str>) -> String {
    let symbol = edge.target().and_then(|place| snapshot.symbol_at(place));
    let label = symbol.and_then(|symbol| labels.get(&(symbol.path, symbol.definition.name_line)));
    let end = label.map_or_else(|| super::target(snapshot, edge), |label| (*label).to_owned());
    let misfit = edge.misfit.map(|misfit| format!("!{misfit}")).unwrap_or_default();
    format!("{}{end}{misfit}", if edge.status == Certainty::Inferred { '~' } else { '=' })
}

#[test]
fn every_case_holds() {
    let cases =
        CASES.iter().flat_map(|(language, text)| sections(text, "=== ").map(move |case| (language, case)));
    let all = cases.flat_map(|(language, (row, case))| {
        faults(case).into_iter().map(move |it| format!("{language}, {row}: {it}"))
    });
    let all: Vec<_> = all.collect();
    assert!(all.is_empty(), "{}", all.join("\n"));
}

#[test]
fn the_manual_ticks_just_what_has_a_case() {
    let table = MANUAL
        .lines()
        .skip_while(|line| !line.contains("| Python |"))
        .take_while(|line| line.starts_with('|'));
    let rows: Vec<Vec<&str>> =
        table.map(|line| line.trim_matches('|').split('|').map(str::trim).collect()).collect();
    for (language, text) in CASES {
        let column = rows[0].iter().position(|heading| *heading == language).unwrap();
        let ticked: BTreeSet<_> =
            rows.iter().filter(|row| row[column].starts_with('✓')).map(|row| row[0]).collect();
        assert_eq!(ticked, sections(text, "=== ").map(|(row, _)| row).collect(), "{language}");
    }
}

pub fn sources() -> Vec<Vec<(String, String)>> {
    let files = |(_, case)| {
        sections(case, "--- ").map(|(path, text)| (path.to_owned(), text.replace(" ## ", "\n//"))).collect()
    };
    CASES.iter().flat_map(|(_, text)| sections(text, "=== ")).map(files).collect()
}
