//! Notices code among the files that a rule keeps from the model. Such a file makes a review incomplete.

use std::sync::LazyLock;

use regex::Regex;
use tracegate_domain::{CoverageReason, FileChange, FileMode};
use tracegate_index::Language;
use tracegate_llm::is_secret_path;

use crate::prompt::pattern;
use crate::view::View;

/// Code and configuration in the languages that are not indexed.
static SOURCE_NAME: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?ix-u) (?: ^ | / ) (?: makefile | dockerfile | jenkinsfile | gemfile | rakefile ) $
          | \. (?: c | cc | cpp | cxx | h | hh | hpp | m | mm | cs | fs | vb | kts? | scala | groovy | gradle
                 | swift | dart | zig | sol | rb | erb | php | phtml | p[lm] | lua | r | jl | exs? | erl | hs
                 | clj | sh | bash | zsh | fish | psm?1 | bat | cmd | vbs | sql | tf | mk | cmake | vue | svelte
                 | html? | jsp | aspx? | s?css | json | ya?ml | toml | xml | ini ) $",
    )
});

/// A script's first line, and the byte order marks of UTF-16.
const OPENINGS_OF_TEXT: [&[u8]; 3] = [b"#!", b"\xff\xfe", b"\xfe\xff"];

/// Why a file that `reason` leaves out may be code all the same.
pub fn suspicion(view: &View, change: &FileChange, reason: CoverageReason) -> Option<&'static str> {
    let new = change.new.as_ref()?;
    match reason {
        CoverageReason::SecretFile if !change.versions().all(|version| is_secret_path(&version.path)) => {
            Some(
                "It was renamed to or from the name of a secret file, so it is never read, although it may be code.",
            )
        }
        CoverageReason::SecretFile if new.mode == FileMode::Executable => {
            Some("It is named like a secret file, so it is never read, although it is executable.")
        }
        CoverageReason::Binary => {
            let opens_as_text =
                |bytes: Vec<u8>| OPENINGS_OF_TEXT.iter().any(|opening| bytes.starts_with(opening));
            let is_text = Language::of_path(&new.path).is_some()
                || SOURCE_NAME.is_match(&new.path)
                || view.input.repository.opening(new.blob).ok().flatten().is_none_or(opens_as_text);
            is_text.then_some(
                "It looks like code or text, but NUL bytes keep it from being read. Save it as UTF-8 without them.",
            )
        }
        _ => None,
    }
}
