//! Bounds on a count of tokens, for any tokenizer and without one.

/// Errs high, so that a prompt which fits by this count fits the model.
pub fn estimate_tokens(text: &str) -> usize {
    let mut tenths = 0;
    let (mut before, mut previous) = ('\n', '\n');
    for current in text.chars() {
        tenths += match current {
            'a'..='z' if previous.is_ascii_alphabetic() => 2,
            'a'..='z' => 8,
            'A'..='Z' if previous.is_ascii_uppercase() => 6,
            'A'..='Z' if previous.is_ascii_lowercase() => 13,
            // A space joins the word after it, but not a digit.
            '0'..='9' if previous == ' ' => 20,
            ' ' if previous != ' ' => 0,
            ' ' | '\t' if previous == current && before == current => 1,
            _ if current.is_ascii_punctuation() && previous == current => 4,
            _ if current.is_ascii_punctuation() => 8,
            _ => [10, 11, 20, 35][current.len_utf8() - 1],
        };
        (before, previous) = (previous, current);
    }
    usize::div_ceil(tenths, 10)
}

/// Errs low: tokenizers split text between words before they merge anything.
pub(crate) fn fewest_tokens(text: &str) -> usize {
    const LONGEST_TOKEN_BYTES: usize = 12;
    text.split(|letter: char| !letter.is_alphanumeric())
        .map(|word| word.len().div_ceil(LONGEST_TOKEN_BYTES))
        .sum()
}
