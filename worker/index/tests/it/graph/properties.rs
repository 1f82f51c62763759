use proptest::prelude::*;
use proptest::sample::{Index, select};
use tracegate_index::{Certainty, EdgeKind};

use super::capabilities::sources;
use super::{snapshot, target};

/// One class in each file: which earlier one it extends, whether it has the method, and how it is imported.
type Class = (Index, bool, u8);

fn python(number: usize, base: Option<usize>, (_, has_method, style): Class) -> (String, String) {
    let (import, name) = match (base, style) {
        (None, _) => (String::new(), "object".to_owned()),
        (Some(base), 0) => (format!("from .m{base} import C{base}"), format!("C{base}")),
        (Some(base), 1) => (format!("from p.m{base} import C{base} as Base"), "Base".to_owned()),
        (Some(base), 2) => (format!("from .m{base} import *"), format!("C{base}")),
        (Some(base), _) => (format!("import p.m{base}"), format!("p.m{base}.C{base}")),
    };
    let body = if has_method { "def run(self): return 1" } else { "pass" };
    (format!("p/m{number}.py"), format!("{import}\nclass C{number}({name}):\n  {body}\nC{number}().run()"))
}

fn typescript(number: usize, base: Option<usize>, (_, has_method, style): Class) -> (String, String) {
    let (import, name) = match (base, style) {
        (None, _) => (String::new(), String::new()),
        (Some(base), 0) => (format!("import {{ C{base} }} from './m{base}'"), format!("extends C{base}")),
        (Some(base), 1) => {
            (format!("import {{ C{base} as B }} from '../p/m{base}.js'"), "extends B".to_owned())
        }
        (Some(base), 2) => {
            (format!("const {{ C{base} }} = require('./m{base}')"), format!("extends C{base}"))
        }
        (Some(base), _) => (format!("import * as m from './m{base}'"), format!("extends m.C{base}")),
    };
    let body = if has_method { "run() {}" } else { "" };
    (
        format!("p/m{number}.ts"),
        format!("{import};\nexport class C{number} {name} {{ {body} }}\nnew C{number}().run()"),
    )
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn a_method_is_found_in_the_nearest_base_that_has_it(
        classes in prop::collection::vec((any::<Index>(), any::<bool>(), 0..4u8), 1..10),
        is_python in any::<bool>(),
    ) {
        let base = |number: usize| (number > 0).then(|| classes[number].0.index(number));
        let write = if is_python { python } else { typescript };
        let files: Vec<_> = (0..classes.len()).map(|number| write(number, base(number), classes[number])).collect();
        let expected = (0..classes.len()).map(|number| {
            let holder = std::iter::successors(Some(number), |heir| base(*heir)).find(|class| classes[*class].1);
            holder.map_or("missing".to_owned(), |holder| format!("{}#C{holder}.run", files[holder].0))
        });
        let snapshot = snapshot(files.clone());
        let calls = snapshot.graph().edges().iter().filter(|edge| edge.kind == EdgeKind::Call && snapshot.edge_name(edge) == "run");
        let calls: Vec<_> = calls.filter(|edge| edge.status != Certainty::Inferred).map(|edge| target(&snapshot, edge)).collect();
        prop_assert_eq!(calls, expected.collect::<Vec<_>>());
    }

    #[test]
    fn mangled_projects_give_sound_edges_in_any_order_of_files(
        mut files in select(sources()),
        cuts in prop::collection::vec((any::<Index>(), any::<Index>(), 0..20usize, r#"[{}()<>|.,:=!"\n a]{0,3}"#), 0..6),
    ) {
        for (file, start, length, patch) in cuts {
            let (_, text) = file.get_mut(&mut files);
            let start = start.index(text.len() + 1);
            text.replace_range(start..text.len().min(start + length), &patch);
        }
        let (forward, backward) = (snapshot(files.clone()), snapshot(files.iter().rev().cloned()));
        let edges = forward.graph().edges();
        prop_assert_eq!(edges, backward.graph().edges());
        prop_assert!(edges.is_sorted_by_key(|edge| (edge.from.file, edge.line)));
        for edge in edges {
            prop_assert_eq!(edge.target().is_none(), edge.status == Certainty::Unknown);
            prop_assert!(edge.target().is_none_or(|to| forward.graph().edges_to(to).any(|found| found == edge)));
            let around = forward.definition(edge.from);
            prop_assert!(around.is_none_or(|it| (it.start_line..=it.end_line).contains(&edge.line)), "{:?}", edge);
        }
    }
}
