/// Spells out each character that could end the line, drive a terminal or reorder what it shows.
pub fn inert(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        let rearranges = matches!(character, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if rearranges || (character.is_control() && character != '\t') {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    shown
}

/// Indented JSON. JSON lets a string hold the C1 controls as they are, and some terminals obey them.
pub fn inert_json(value: &impl serde::Serialize) -> serde_json::Result<String> {
    let mut json = serde_json::to_string_pretty(value)?;
    if !json.is_ascii() {
        for control in '\u{80}'..='\u{9f}' {
            json = json.replace(control, &format!("\\u{:04x}", u32::from(control)));
        }
    }
    Ok(json)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_drives_a_terminal_is_spelled_out() {
        assert_eq!(inert("a\x1b[2J\r\n\u{9b}\u{202e}\x7f"), r"a\u{1b}[2J\r\n\u{9b}\u{202e}\u{7f}");
        assert_eq!(inert("\tcafé \"日本\" \\ 👩\u{200d}🔧"), "\tcafé \"日本\" \\ 👩\u{200d}🔧");
    }
}
