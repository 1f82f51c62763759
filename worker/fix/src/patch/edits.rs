//! A model's exact edits. They are made on the text as the model saw it: masked, and without `\r` or a byte
//! order mark. The lines that they leave alone keep their bytes.

use schemars::JsonSchema;
use serde::Deserialize;
use similar::{Algorithm, DiffTag, capture_diff_slices};
use tracegate_llm::{MASK, masked_text};

use super::{BYTE_ORDER_MARK, ChangedFile, PatchError, line_end_at, lines, refused};

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[schemars(extend("required" = ["path", "find", "replace"]))]
pub struct ExactEdit {
    path: String,
    #[serde(default)]
    find: String,
    replace: String,
}

impl ExactEdit {
    pub fn path(&self) -> &str {
        self.path.trim().trim_start_matches("./")
    }

    pub(super) fn apply_to(&self, file: &mut ChangedFile) -> Result<(), PatchError> {
        let path = &file.path;
        if file.new.is_none() && !self.find.is_empty() {
            return refused(format!("There is no `{path}`. To add it, leave \"find\" empty."));
        }
        let bytes = file.new.as_deref().unwrap_or_default();
        let body = bytes.strip_prefix(BYTE_ORDER_MARK).unwrap_or(bytes);
        let seen = masked_text(body).replace("\r\n", "\n");
        let edited = self.edited(&seen).map_err(|why| PatchError::Refused(format!("In `{path}`, {why}.")))?;

        let (old, before, after) = (lines(body), lines(seen.as_bytes()), lines(edited.as_bytes()));
        let is_utf8 = str::from_utf8(body).is_ok();
        let mut patched = bytes[..bytes.len() - body.len()].to_vec();
        for (tag, was, now) in
            capture_diff_slices(Algorithm::Myers, &before, &after).iter().map(|op| op.as_tag_tuple())
        {
            if tag == DiffTag::Equal {
                patched.extend(old[was].concat());
                continue;
            }
            let end = line_end_at(&old, if was.is_empty() { was.start.saturating_sub(1) } else { was.start });
            for line in &after[now] {
                if String::from_utf8_lossy(line).contains(MASK) {
                    return refused(format!(
                        "In `{path}`, a new or changed line holds {MASK}. Leave secrets alone."
                    ));
                } else if !is_utf8 && !line.is_ascii() {
                    return refused(format!(
                        "`{path}` is not UTF-8, so its new and changed lines must be ASCII."
                    ));
                }
                patched.extend(line.strip_suffix(b"\n").map_or(line.to_vec(), |text| [text, end].concat()));
            }
        }
        file.new = Some(patched);
        Ok(())
    }

    fn edited(&self, text: &str) -> Result<String, String> {
        let (find, replace) = (self.find.replace("\r\n", "\n"), self.replace.replace("\r\n", "\n"));
        if find.is_empty() {
            let ended = |text: &str| {
                format!("{text}{}", if text.is_empty() || text.ends_with('\n') { "" } else { "\n" })
            };
            return Ok(ended(text) + &ended(&replace));
        }
        match (text.find(&find), text.rfind(&find)) {
            (Some(first), Some(last)) if first == last => Ok(text.replacen(&find, &replace, 1)),
            (Some(_), _) => {
                Err("the text of a \"find\" stands in several places. Add lines around it".to_owned())
            }
            _ => Err("the text of a \"find\" is not there. Copy it exactly, without line numbers".to_owned()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn edit(old: &[u8], find: &str, replace: &str) -> Result<Vec<u8>, String> {
        let mut file = ChangedFile {
            path: "f".into(),
            mode: tracegate_domain::FileMode::Regular,
            old: None,
            new: Some(old.into()),
        };
        let edit = ExactEdit { path: "f".into(), find: find.into(), replace: replace.into() };
        edit.apply_to(&mut file).map(|()| file.new.unwrap()).map_err(|error| error.to_string())
    }

    #[test]
    fn only_the_edited_lines_change_and_they_keep_their_ends() {
        let old = b"\xef\xbb\xbfa\r\nb\r\ncaf\xe9\nd";
        assert_eq!(edit(old, "a\nb\n", "A\nmore\nb\n").unwrap(), b"\xef\xbb\xbfA\r\nmore\r\nb\r\ncaf\xe9\nd");
        assert_eq!(edit(old, "", "e").unwrap(), b"\xef\xbb\xbfa\r\nb\r\ncaf\xe9\nd\ne\n");
        assert!(edit(old, "b", "é").unwrap_err().contains("not UTF-8"));
    }

    #[test]
    fn an_edit_must_mean_one_place() {
        assert!(edit(b"aaa\n", "aa", "b").unwrap_err().contains("several places"));
        assert!(edit(b"a\n", "1 | a", "b").unwrap_err().contains("not there"));
    }

    #[test]
    fn a_masked_secret_survives_beside_an_edit_and_is_never_written_as_its_mask() {
        let old = ["key = \"ghp_", "Zx9Qw8Er7Ty6Ui5Op4As3Df2Gh1Jk0LmNbVc\"\nb\n"].concat();
        let seen = format!("key = \"{MASK}\"\n");
        let edited = edit(old.as_bytes(), &format!("{seen}b"), &format!("{seen}c"));
        assert_eq!(edited.unwrap(), old.replace("\nb", "\nc").as_bytes());
        assert!(edit(old.as_bytes(), "key =", "token =").unwrap_err().contains("Leave secrets alone"));
    }
}
