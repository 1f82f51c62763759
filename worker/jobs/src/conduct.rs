//! What the command line and the service both do to a conduct report before anyone reads it.

use tracegate_conduct::report::Report;

pub fn mask_secrets(report: &mut Report) {
    for text in report.quotations_mut().into_iter().filter(|text| may_hold_a_secret(text)) {
        *text = tracegate_llm::mask(text).into_owned();
    }
}

/// Compiling the masking patterns takes longer than verifying a small transcript, and most evidence is a short
/// path or command. A secret is a long word, or is assigned to a name, or stands before the host of an address.
fn may_hold_a_secret(text: &str) -> bool {
    let is_generated = |run: &str| run.len() >= 10 && run.contains(|c: char| !c.is_ascii_lowercase());
    let assigned = text.split_once(['=', ':', '>']).map_or("", |(_, rest)| rest);
    text.split(|c: char| !c.is_ascii_alphanumeric() && !"-_+".contains(c)).any(|word| word.len() >= 16)
        || text.split(|c: char| !c.is_ascii_alphanumeric()).any(is_generated)
        || assigned.split(' ').any(|word| word.len() >= 8 || word.contains('@'))
}

#[cfg(test)]
mod tests {
    use super::may_hold_a_secret;

    #[test]
    fn masking_is_skipped_only_for_text_that_it_would_leave_alone() {
        let generated = "a1B2c3D4e".repeat(4);
        for text in [
            format!("./ghp_{generated}"),
            format!("curl -H 'Bearer {}'", &generated[..16]),
            format!("sk-proj-{}", "ab-".repeat(8)),
            "DB_PASSWORD=hunter22 make".to_owned(),
            "echo password: 'hunter2!'".to_owned(),
            "curl ftp://:b@h".to_owned(),
        ] {
            assert!(tracegate_llm::mask(&text) != text && may_hold_a_secret(&text), "{text}");
        }
        for text in ["edited test/test_cart.py with Edit", "`python -m pytest -q 2>&1 | tail -40`"] {
            assert!(!may_hold_a_secret(text), "{text}");
        }
    }
}
