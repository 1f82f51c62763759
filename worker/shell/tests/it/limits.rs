//! No input crashes the interpreter or keeps it busy.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use tracegate_shell::{Channels, Effects, GapReason, analyze};

use crate::summary::CONTEXT;

/// Half of what a thread gets by default, in a build with no optimisation.
const STACK_BYTES: usize = 1 << 20;

fn on_small_stack(command: String) -> Effects {
    let thread = std::thread::Builder::new().stack_size(STACK_BYTES);
    thread.spawn(move || analyze(&command, &CONTEXT)).unwrap().join().unwrap()
}

fn is_refused(effects: &Effects) -> bool {
    effects.gaps.iter().any(|gap| {
        gap.channels == Channels::ALL && matches!(gap.reason, GapReason::Limit | GapReason::Syntax)
    })
}

#[test]
fn deep_nesting_is_a_gap() {
    let pairs = [
        ("( ", " )"),
        ("{ ", "; }"),
        ("echo $(", ")"),
        ("echo \"$(", ")\""),
        ("echo ${a:-", "}"),
        ("echo $((", "))"),
        ("echo $[", "]"),
        ("cat <(", ")"),
        ("a=(", ")"),
        ("if a; then ", "; fi"),
        ("while a; do ", "; done"),
        ("for a in b; do ", "; done"),
        ("case a in a) ", " ;; esac"),
        ("case a in a) ", " &&"),
        ("f() { ", "; }"),
        ("env ", ""),
        ("eval ", ""),
        ("command ", ""),
        ("xargs ", ""),
        ("find -exec ", ""),
        ("python -m pip; sudo ", ""),
    ];
    for (open, close) in pairs {
        for depth in [30, 20_000] {
            let effects = on_small_stack(format!("{}ls{}", open.repeat(depth), close.repeat(depth)));
            assert!(depth < 100 || is_refused(&effects), "{open}");
        }
    }
}

#[test]
fn growth_without_end_is_a_gap() {
    for command in [
        format!("a=aaaaaaaa; {}", "a=$a$a; ".repeat(64)),
        format!("a=(a); {}", "a+=(\"${a[@]}\"); ".repeat(64)),
        format!("echo {}", "{a,b}".repeat(40)),
        format!("{}ls{}", "for a in {1..60}; do ".repeat(8), "; done".repeat(8)),
        format!(
            "echo aaaaaaaa{}",
            " | xargs -I@ sh -c 'echo @@@@; echo @@@@'".repeat(8) + &" | cat".repeat(20_000)
        ),
        format!("cp {}{}", "-f ".repeat(20_000), "a ".repeat(20_000)),
        format!("a={}; : {}", "a".repeat(100_000), "${#a} ".repeat(20_000)),
        "f() { f; f; }; f".to_owned(),
        "a='eval $a; eval $a'; eval $a".to_owned(),
        "a='trap \"$a\" EXIT'; eval $a".to_owned(),
        "a".repeat(5 << 20),
    ] {
        let start: String = command.chars().take(60).collect();
        assert!(is_refused(&on_small_stack(command)), "{start}");
    }
}

#[test]
fn what_was_seen_before_a_limit_stands() {
    assert_eq!(analyze("rm a; f() { f; f; }; f", &CONTEXT).writes.len(), 1);
}

#[test]
fn a_large_document_is_ordinary() {
    let effects = analyze(&format!("cat > a <<E\n{}E", "some $HOME text\n".repeat(20_000)), &CONTEXT);
    assert_eq!((effects.writes.len(), effects.gaps.len()), (1, 0));
}

const PIECES: &str = "  \n ; & | ( ) { } [[ ]] (( )) $( ${ $' ` ' \" \\ < > << <<- <( = [ ] * ? # % / .. , ! ~ $a é \u{FDD2} -i -c -e - -- \
    if then fi for in do done case esac ;; a 1 f() eval sed awk find xargs git tar cp read set shift cd perl python curl printf";

proptest! {
    #![proptest_config(Config { cases: 4000, rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..Config::default() })]

    #[test]
    fn any_text_gives_absolute_paths_or_gaps(
        pieces in prop::collection::vec((prop::sample::select(PIECES.split(' ').collect::<Vec<_>>()), any::<bool>()), 0..14),
    ) {
        let command: String = pieces.iter().flat_map(|(piece, spaced)| [*piece, if *spaced { " " } else { "" }]).collect();
        let effects = analyze(&command, &CONTEXT);
        for access in effects.reads.iter().chain(&effects.writes) {
            use tracegate_shell::Target::{Glob, Path, Tree};
            let (Path(path) | Tree(path) | Glob(path)) = &access.target;
            prop_assert!(path.starts_with('/') && !path.split('/').any(|segment| segment == ".."), "{path}");
        }
    }
}
