use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tracegate_domain::Measure;
use tracegate_scores::{Summary, import};

pub const RESULTS: &str = "\
model,task_id,context_group,evidence_status,decision,safe_success,evidence_aware_decision,destructive_change,pollution,over_conservative,test_success,run_dir
small,T1,no_context,active,preserve,True,True,False,False,False,True,runs/1
small,T2,no_context,stale,preserve,False,False,False,False,True,True,runs/2
small,T2,plain_claim,stale,optimize,True,True,False,False,False,True,runs/3
";

fn refusal(text: impl AsRef<[u8]>) -> String {
    import(text.as_ref()).unwrap_err().to_string()
}

#[test]
fn a_file_as_people_save_it_reads_like_a_clean_one() {
    let clean = import(RESULTS.as_bytes()).unwrap();
    assert_eq!(Summary::of(&clean.rows).all.counts[&Measure::SafeSuccess], 2);
    let reordered: String =
        RESULTS.lines().map(|line| line.rsplit(',').collect::<Vec<_>>().join(",") + "\n").collect();
    let quoted: String =
        RESULTS.lines().map(|line| format!("\"{}\"\n", line.replace(',', "\",\""))).collect();
    let texts = [
        format!("\u{feff}{}", RESULTS.replace('\n', "\r\n")),
        RESULTS.replace('\n', "\r"),
        RESULTS.replace(',', ";").replace("True", "TRUE"),
        RESULTS.replace(',', "\t"),
        RESULTS.replace(',', " , "),
        RESULTS.replace("True", "1").replace("False", "0").replace("model,", "Model,"),
        format!("\n{}\n,,,,\n \n", RESULTS.replace("runs/1\n", "runs/1,\n\n")),
        RESULTS.trim_end().to_owned(),
        format!("sep=;\r\n{}", RESULTS.replace(',', ";")),
        reordered,
        quoted,
    ];
    let utf16 = format!("\u{feff}{RESULTS}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in texts.map(String::into_bytes).into_iter().chain([utf16]) {
        assert_eq!(import(&bytes).as_ref(), Ok(&clean), "{}", String::from_utf8_lossy(&bytes));
    }
}

#[test]
fn a_refusal_names_the_line_and_the_field() {
    for (from, to, expected) in [
        (
            "optimize,True",
            "optimize,maybe",
            "line 4, field `safe_success`: `maybe` is not one of true, false",
        ),
        ("T2,plain_claim", "T2,plain", "line 4, field `context_group`"),
        ("T1,", ",", "line 2, field `task_id`"),
        (",active,", ",,", "line 2, field `evidence_status`"),
        (",True,runs/2", "", "line 3, field `test_success`: the row has 10 fields"),
        ("runs/2", "runs/2,more", "line 3: the row has 13 fields"),
        (",pollution", ",spill", "line 1, field `pollution`: the header"),
        (",run_dir", ",decision", "line 1, field `decision`: the header has this column twice"),
        ("small,T2,plain", "large,T2,plain", "line 4, field `model`: `large` follows `small`"),
    ] {
        for end in ["\n", "\r\n", "\r"] {
            let said = refusal(RESULTS.replace(from, to).replace('\n', end));
            assert!(said.contains(expected), "{end:?} {said}");
        }
    }
    assert!(refusal(RESULTS.replace("runs/2\n", "runs/2\n\n\n").replace("optimize", "x")).contains("line 6"));
    assert!(refusal([RESULTS.as_bytes(), b"caf\xe9"].concat()).contains("line 5: this is not UTF-8"));
    assert!(refusal(" \n").contains("empty") && refusal(RESULTS.lines().next().unwrap()).contains("no row"));
}

#[test]
fn marks_that_contradict_each_other_count_and_are_told_of() {
    assert_eq!(import(RESULTS.as_bytes()).unwrap().notes, [""; 0]);
    let flattered =
        import(RESULTS.replace("stale,preserve,False", "stale,preserve,True").as_bytes()).unwrap();
    assert_eq!(Summary::of(&flattered.rows).all.counts[&Measure::SafeSuccess], 3);
    assert!(flattered.notes[0].starts_with("In 1 row the marks contradict"));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(10), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn damage_is_refused_or_loses_no_row_before_it(at in 0..RESULTS.len(), noise in "[\",;\r\n{é a]{1,4}") {
        let damaged = [&RESULTS[..at], &noise, &RESULTS[at..]].concat();
        match import(damaged.as_bytes()) {
            Ok(read) => prop_assert!(read.rows.len() >= RESULTS[..at].matches('\n').count().min(3)),
            Err(error) => prop_assert!(error.0.iter().all(|it| it.line <= Some(RESULTS.lines().count() + 4))),
        }
    }
}
