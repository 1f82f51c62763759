//! A fix as one replacement of lines, which is all that a forge's suggestion can be.

use tracegate_domain::Suggestion;
use tracegate_llm::mask;

/// `None` unless replacing the lines gives exactly `new`, and shows no secret.
pub fn between(path: &str, old: &[u8], new: &[u8]) -> Option<Suggestion> {
    let (old, new) = (str::from_utf8(old).ok()?, str::from_utf8(new).ok()?);
    let masked = mask(new);
    let [old, new, masked] = [old, new, &masked].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
    let mut start = old.iter().zip(&new).take_while(|(a, b)| a == b).count();
    let mut kept =
        old[start..].iter().rev().zip(new[start..].iter().rev()).take_while(|(a, b)| a == b).count();
    // An insertion needs a line to hang on.
    if start + kept == old.len() {
        if start > 0 { start -= 1 } else { kept = kept.checked_sub(1)? }
    }
    let (removed, added) = (&old[start..old.len() - kept], &new[start..new.len() - kept]);
    let is_plain = |line: &&str| line.ends_with('\n') && !line.contains(['\r', '\0', '\u{feff}']);
    let is_exact =
        removed.iter().chain(added).all(is_plain) && masked.get(start..new.len() - kept) == Some(added);
    is_exact.then(|| Suggestion {
        path: path.to_owned(),
        start_line: start as u32 + 1,
        end_line: (start + removed.len()) as u32,
        text: added.concat(),
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn line_ends_that_a_forge_would_change_and_secrets_are_never_suggested() {
        let key = format!("key = \"ghp_{}\"\n", "aB3dE5".repeat(6));
        for (old, new) in [("a\r\n", "b\r\n"), ("a", "b"), ("a\n", &key), ("", "a\n")] {
            assert_eq!(between("a.py", old.as_bytes(), new.as_bytes()), None, "{new}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn applying_it_gives_the_fixed_file(old in "([ab\t]?\n){1,6}", new in "([ab\t]?\n){0,6}") {
            let found = between("a.py", old.as_bytes(), new.as_bytes()).unwrap();
            let mut lines: Vec<_> = old.split_inclusive('\n').collect();
            prop_assert!(found.start_line <= found.end_line);
            lines.splice(found.start_line as usize - 1..found.end_line as usize, [found.text.as_str()]);
            prop_assert_eq!(lines.concat(), new);
        }
    }
}
