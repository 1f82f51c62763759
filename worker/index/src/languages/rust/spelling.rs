//! Valid names that the grammar takes for keywords, so that it would find a syntax error.

use std::borrow::Cow;

use memchr::memmem::find_iter;

/// With a capital for the first letter of each such name. Every byte keeps its place.
pub(in crate::languages) fn respelled(text: &str) -> Cow<'_, str> {
    let is_borrowed_variable = |at: &usize| {
        let rest = text[at + "&raw".len()..].trim_start();
        !rest.starts_with("const") && !rest.starts_with("mut")
    };
    let variables = find_iter(text.as_bytes(), "&raw").filter(is_borrowed_variable).map(|at| at + 1);
    let macros = ["str!", "try!"].into_iter().flat_map(|name| find_iter(text.as_bytes(), name));
    let macros =
        macros.filter(|at| !text[..*at].ends_with(|before: char| before.is_alphanumeric() || before == '_'));
    let mut respelled = Cow::Borrowed(text);
    for at in variables.chain(macros) {
        respelled.to_mut()[at..=at].make_ascii_uppercase();
    }
    respelled
}
