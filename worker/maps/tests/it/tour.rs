use tracegate_domain::Severity;
use tracegate_maps::{IndexedChange, Placement, Tour, TourStep, TourUsers};

use crate::change::{Change, NEW_TAX, SHOP, finding};

fn steps(change: &IndexedChange<'_>) -> Vec<TourStep> {
    let tour = Tour::of(change);
    tour.files().iter().map(|file| tour.step(*file)).collect()
}

fn placed(steps: &[TourStep]) -> Vec<(&str, Placement)> {
    steps.iter().map(|step| (step.file.path.as_str(), step.placement)).collect()
}

fn names(users: &TourUsers) -> Vec<(&str, u32, bool)> {
    users
        .nearest
        .iter()
        .map(|user| (user.name.as_deref().unwrap_or_default(), user.hops, user.of_removed))
        .collect()
}

#[test]
fn what_is_used_comes_first_a_test_follows_its_subject_and_a_lockfile_is_last() {
    let edits = [
        ("Cargo.lock", "version = 4\n"),
        ("README.md", "A shop.\n"),
        ("api.py", "from cart import total\n\n\ndef show():\n    return total([1])\n"),
        ("cart.py", "from tax import rate\n\n\ndef total(items):\n    return rate() * sum(items)\n"),
        ("test_cart.py", "from cart import total\n\n\ndef test_total():\n    assert not total([])\n"),
        ("test_tax.py", "def test_nothing():\n    assert True\n"),
        NEW_TAX,
    ];
    let steps = steps(&Change::new(SHOP, &edits, Vec::new()).indexed());

    assert_eq!(
        placed(&steps),
        [
            ("tax.py", Placement::UsedByOthers),
            ("test_tax.py", Placement::TestsByName),
            ("cart.py", Placement::UsesOthers),
            ("test_cart.py", Placement::Tests),
            ("api.py", Placement::UsesOthers),
            ("README.md", Placement::Role),
            ("Cargo.lock", Placement::Generated),
        ]
    );
    assert_eq!((steps[4].read_first[0].number, steps[4].why.as_str()), (3, "It builds on cart.py."));
    assert_eq!(names(&steps[0].callers), [("yearly", 1, true)], "`total` is inside the change");
    assert!(steps[5].unknown.as_ref().is_some_and(|why| why.contains("does not read")));
    assert!(steps[1].unknown.as_ref().is_some_and(|why| why.contains("not proof")));
}

#[test]
fn a_step_has_its_symbols_callers_tests_and_findings() {
    let change = Change::new(SHOP, &[NEW_TAX], vec![finding("Wrong rate", Severity::High, &[("tax.py", 2)])]);
    let [step] = &steps(&change.indexed())[..] else { panic!("one file changed") };

    let symbols: Vec<_> = step.symbols.iter().map(|it| (it.name.as_str(), it.change.as_str())).collect();
    assert_eq!(symbols, [("rate", "modified"), ("legacy", "removed")]);
    assert_eq!(names(&step.callers), [("yearly", 1, true), ("total", 1, false)]);
    assert_eq!(names(&step.tests), [("test_total", 2, false)]);
    assert_eq!((step.findings[0].title.as_str(), &step.unknown), ("Wrong rate", &None));
}

#[test]
fn a_changed_overload_signature_has_the_callers_of_its_implementation() {
    let module = |kind: &str| {
        format!(
            "@overload\ndef rate(of: {kind}): ...\n@overload\ndef rate(of: str): ...\ndef rate(of):\n    return 1\n"
        )
    };
    let before = [("tax.py", &*module("int")), ("pay.py", "import tax\ndef pay():\n    tax.rate(1)\n")];
    let change = Change::new(&before, &[("tax.py", &module("float"))], Vec::new());
    assert_eq!(names(&steps(&change.indexed())[0].callers), [("pay", 1, false)]);
}

#[test]
fn a_deleted_file_that_nothing_is_tied_to_comes_after_the_rest() {
    let files = [("a_demo.py", "print(1)\n"), ("notes.md", "Old.\n")];
    let steps =
        steps(&Change::new(&files, &[("a_demo.py", ""), ("notes.md", "New.\n")], Vec::new()).indexed());
    assert_eq!(placed(&steps), [("notes.md", Placement::Role), ("a_demo.py", Placement::Role)]);
}

#[test]
fn a_cycle_is_read_together_and_a_deleted_file_before_its_former_user() {
    let edits = [
        ("a.py", "import z\n"),
        ("m.py", "import a\n"),
        ("z.py", "import a\n"),
        ("tax.py", ""),
        ("report.py", "def yearly():\n    return 19\n"),
    ];
    let steps = steps(&Change::new(SHOP, &edits, Vec::new()).indexed());
    assert_eq!(
        placed(&steps),
        [
            ("z.py", Placement::Cycle),
            ("a.py", Placement::Cycle),
            ("m.py", Placement::UsesOthers),
            ("tax.py", Placement::UsedByOthers),
            ("report.py", Placement::UsesOthers),
        ]
    );
}

#[test]
fn without_an_index_the_tour_says_that_it_knows_no_relations() {
    let change = Change::new(SHOP, &[NEW_TAX], Vec::new());
    let bare = IndexedChange::new(&change.set, None, None);
    assert_eq!(bare.notes().len(), 2);
    assert!(steps(&bare)[0].unknown.as_ref().is_some_and(|why| why.contains("no index")));
}
