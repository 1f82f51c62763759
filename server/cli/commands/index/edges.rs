use std::io::{self, Write};

use serde::Serialize;
use tracegate_index::{Certainty, EdgeKind, Misfit, Snapshot, Target};

#[derive(Serialize)]
struct Line<'a> {
    kind: EdgeKind,
    status: Certainty,
    path: &'a str,
    line: u32,
    name: &'a str,
    /// Absent for code outside any definition.
    source_name: Option<String>,
    target: &'static str,
    target_path: Option<&'a str>,
    /// 1 where the target is a whole file.
    target_line: Option<u32>,
    target_name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    misfit: Option<Misfit>,
}

pub fn write(snapshot: &Snapshot, mut output: impl Write) -> io::Result<()> {
    for edge in snapshot.graph().edges() {
        let target = edge.target();
        let line = Line {
            kind: edge.kind,
            status: edge.status,
            path: &snapshot.file(edge.from.file).path,
            line: edge.line,
            name: snapshot.edge_name(edge),
            source_name: snapshot.symbol_at(edge.from).map(|symbol| symbol.name),
            target: match edge.to {
                Target::Inside(_) => "inside",
                Target::Outside => "outside",
                Target::Missing => "missing",
                Target::Unbound => "unbound",
                Target::Unresolved => "unresolved",
            },
            target_path: target.map(|place| &*snapshot.file(place.file).path),
            target_line: target.map(|place| snapshot.definition(place).map_or(1, |found| found.name_line)),
            target_name: target.and_then(|place| snapshot.symbol_at(place)).map(|symbol| symbol.name),
            misfit: edge.misfit,
        };
        serde_json::to_writer(&mut output, &line)?;
        output.write_all(b"\n")?;
    }
    output.flush()
}
