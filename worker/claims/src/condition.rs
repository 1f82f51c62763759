//! What a statement waits for, and what it says the code is there for.

use std::cmp::Ordering;

use jiff::civil::Date;
use tracegate_domain::Timestamp;

use crate::prose::{group, is_code_name, patterns};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Condition {
    /// The project's own version. `of` is the word before it, which may be the project's name.
    Release {
        of: String,
        bound: Bound,
    },
    /// The lowest version of a language or library that the project supports.
    Floor {
        of: String,
        bound: Bound,
    },
    /// The first day on which it has passed.
    Day(Date),
    Issue(IssueName),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum IssueName {
    Number(i64),
    /// With `OWNER/NAME`, in lower case.
    In(String, i64),
}

impl IssueName {
    pub fn number_in(&self, repository: &str) -> Option<i64> {
        match self {
            Self::Number(number) => Some(*number),
            Self::In(name, number) => name.eq_ignore_ascii_case(repository).then_some(*number),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Bound {
    pub version: String,
    /// Whether that version itself is enough, or only a later one.
    pub inclusive: bool,
}

impl Bound {
    /// Compares only as many parts as the bound has: 3.7.9 is not past 3.7.
    pub fn is_met_by(&self, version: &str) -> bool {
        let parts = |text: &str| text.split('.').map_while(|part| part.parse().ok()).collect::<Vec<u64>>();
        let (bound, mut version) = (parts(&self.version), parts(version));
        version.resize(bound.len(), 0);
        version.cmp(&bound) == Ordering::Greater || self.inclusive && version == bound
    }
}

const MONTHS: [&str; 12] =
    ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
const RUNTIMES: &str = r"c?python|py|node(\.?js)?|go|golang|java|jdk|rustc?|msrv";

patterns! {
    RELEASE = r"\b((remov|delet|drop)\w*\b(~\S+){0,4}?~(?<when>in|after|with|by|for)|until)~(the~)?((?<of>[a-z][\w-]*)~)??(version~|release~|v)?
        (?<version>\d{1,3}(\.\d+)+|\d{1,3}\b)(?<unit>-\d|~(ms|seconds?|minutes?|hours?|days?|weeks?|months?|years?|releases|versions)\b)?";
    FLOOR = &format!(r"(?<lead>\b(before|prior~to|older~than|fixed~in|since|from|as~of|starting~(with|in)|(new|added|introduced|changed)~in)~)?
        \b((?<runtime>{RUNTIMES})~?(versions?~|is~)?(?<sign><=?|>=?)?|(?<library>[a-z][\w.-]*[a-z0-9])`*~?(?<relation><=?|>=?))~?v?
        (?<version>\d+(\.\d+)*)(\.x)?(?<onward>\+|~(and|or)~(later|newer|above|higher|up)|~is~(the~|our~)?(min|lowest|oldest|required))?");
    DAY = r"\b(after|until|by|on|in)~((?<year>20\d\d)-(?<month>\d\d)(-(?<day>\d\d))?|(?<named>[a-z]{3})[a-z]*,?~(?<of>20\d\d))\b";
    ISSUE = r"(?<repository>[\w.-]+/[\w.-]+)(/(issues|pull)/|\#)(?<there>\d{1,9})\b | (\B\#|\bgh-|\bissue~\#?)(?<here>\d{1,9})\b";
    WAITS = r"\b(until|when|once|after|as~soon~as)\b";
    ENDS = r"\b(remov|delet|drop|until|keep)";
    DROPS = r"\bdrop(s|ped|ping)?\b.*\bsupport|\bsupport\b.*\b(drop|end)|\b(we|after)~drop|\bis~(dropped|eol)|no~longer~support";
    PURPOSE = r"\b((needed|required|necessary|used|kept|here|exists?)~(only~)?(for|by)|sync~with|must~(match|mirror)|also~(update|change))~
        (the~)?(?<names>[^~]+((,|~and|~or|~in)~(the~)?[^~]+)*)";
    FILE_NAME = r"^[\w./-]*\w\.(py|pyi|[cm]?[jt]sx?|rs|go|java|kt|rb|c|h|cpp|cs|php|sh|sql|proto|json|ya?ml|toml|cfg|ini|xml|html|css|md|rst|txt)$";
    RECORD = r"\badr[~/-]?0*(?<number>\d{1,5})\b";
}

pub fn conditions(text: &str) -> Vec<Condition> {
    let bytes = text.as_bytes();
    let (waits, ends) = (WAITS.is_match(bytes), ENDS.is_match(bytes));
    let mut all = Vec::new();
    let mut floors = Vec::new();
    for found in FLOOR.captures_iter(bytes) {
        floors.extend(found.name("version").map(|version| version.start()));
        all.extend(floor(&found, ends, ends && waits && !DROPS.is_match(bytes)));
    }
    for found in RELEASE.captures_iter(bytes) {
        let is_floor = found.name("version").is_some_and(|version| floors.contains(&version.start()));
        if !is_floor && group(&found, "unit").is_empty() {
            let inclusive = !group(&found, "when").eq_ignore_ascii_case("after");
            let bound = Bound { version: group(&found, "version").to_owned(), inclusive };
            all.push(Condition::Release { of: group(&found, "of").to_lowercase(), bound });
        }
    }
    all.extend(DAY.captures_iter(bytes).filter(|_| ends).filter_map(|found| day(&found)).map(Condition::Day));
    // "Workaround for #12" may well be what closed #12, so only a statement that waits counts.
    all.extend(issues(text).filter(|_| waits).map(Condition::Issue));
    all
}

/// `awaits` tells "remove once Python 3.9 is in use" from "remove once we drop Python 3.9".
fn floor(found: &regex::bytes::Captures<'_>, ends: bool, awaits: bool) -> Option<Condition> {
    let either = |one, other| [group(found, one), group(found, other)].concat().to_lowercase();
    let (sign, lead) = (either("sign", "relation"), group(found, "lead").to_lowercase());
    let is_onward = sign.starts_with('>') || !group(found, "onward").is_empty();
    let inclusive =
        if sign == "<" || ["before", "prior", "older", "fixed"].iter().any(|it| lead.starts_with(it)) {
            true
        } else if is_onward || !lead.is_empty() {
            // "Needed since Python 3.12" never lapses.
            (ends && awaits).then_some(sign != ">")?
        } else {
            false
        };
    let of = either("runtime", "library");
    let of = match of.as_str() {
        "py" | "cpython" => "python",
        "nodejs" | "node.js" => "node",
        "golang" => "go",
        "jdk" => "java",
        "rustc" | "msrv" => "rust",
        other => other,
    };
    let version = group(found, "version");
    // As in `py38`.
    let is_packed = of == "python" && version.len() > 1 && !version.contains('.');
    let version = if is_packed { format!("{}.{}", &version[..1], &version[1..]) } else { version.to_owned() };
    Some(Condition::Floor { of: of.to_owned(), bound: Bound { version, inclusive } })
}

fn day(found: &regex::bytes::Captures<'_>) -> Option<Date> {
    let named = MONTHS.iter().position(|month| month.eq_ignore_ascii_case(group(found, "named")));
    let month = named.map(|index| index as i8 + 1).or_else(|| group(found, "month").parse().ok())?;
    let year = [group(found, "year"), group(found, "of")].concat().parse().ok()?;
    let last = match group(found, "day").parse() {
        Ok(day) => Date::new(year, month, day).ok()?,
        Err(_) => Date::new(year, month, 1).ok()?.last_of_month(),
    };
    last.tomorrow().ok()
}

pub fn has_come(day: Date, at: Timestamp) -> bool {
    at.day() >= day.to_string()
}

pub fn issues(text: &str) -> impl Iterator<Item = IssueName> {
    ISSUE.captures_iter(text.as_bytes()).filter_map(|found| match group(&found, "here").parse() {
        Ok(number) => Some(IssueName::Number(number)),
        Err(_) => Some(IssueName::In(
            group(&found, "repository").to_lowercase(),
            group(&found, "there").parse().ok()?,
        )),
    })
}

/// The files and names in code that the statement says the code serves, or must agree with.
pub fn purposes(text: &str) -> Vec<String> {
    let lists = PURPOSE.captures_iter(text.as_bytes()).map(|found| group(&found, "names"));
    let name = |word: &str| {
        let bare = word.trim_matches(|it: char| !it.is_alphanumeric() && it != '_').trim_end_matches("'s");
        let last = if is_file_name(bare) { bare } else { bare.rsplit(['.', ':', '#']).next()? };
        let is_plain = last.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        (is_file_name(last) && !word.contains("://")
            || is_plain && (is_code_name(last) || word.starts_with('`') && last.len() > 3))
            .then(|| last.to_owned())
    };
    lists.flat_map(|list| list.split(' ')).filter_map(name).collect()
}

pub fn is_file_name(name: &str) -> bool {
    FILE_NAME.is_match(name.as_bytes())
}

/// The numbers of the decision records that it cites.
pub fn records(text: &str) -> impl Iterator<Item = u32> {
    RECORD.captures_iter(text.as_bytes()).filter_map(|found| group(&found, "number").parse().ok())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn spelled(text: &str) -> String {
        let bound = |bound: &Bound| format!("{}{}", if bound.inclusive { ">=" } else { ">" }, bound.version);
        let spell = |condition: &Condition| match condition {
            Condition::Release { of, bound: it } => format!("release {of}{}", bound(it)),
            Condition::Floor { of, bound: it } => format!("{of}{}", bound(it)),
            Condition::Day(day) => day.to_string(),
            Condition::Issue(issue) => format!("{issue:?}"),
        };
        conditions(text).iter().map(spell).collect::<Vec<_>>().join(", ")
    }

    #[test]
    fn a_statement_says_what_it_waits_for() {
        for (text, expected) in [
            ("Deprecated since 2.1, remove after 3.0.", "release >3.0"),
            ("Will be removed in Shop 9.", "release shop>=9"),
            ("Remove this in v4.2", "release >=4.2"),
            ("Remove this after 30 days", ""),
            ("Remove when we drop Python 3.8.", "python>3.8"),
            ("Remove once Python 3.9 is the minimum.", "python>=3.9"),
            ("Remove when we require node >= 18", "node>=18"),
            ("Needed for py27", "python>2.7"),
            ("Workaround for urllib3 < 2", "urllib3>=2"),
            ("Workaround for a bug fixed in Go 1.21", "go>=1.21"),
            ("Needed for Python 3.12+", ""),
            ("Needed since Python 3.12", ""),
            ("Keep until 2024-02-29", "2024-03-01"),
            ("Remove after December 2024", "2025-01-01"),
            ("Keep until 2024-13-40", ""),
            ("Workaround until #12 is fixed", "Number(12)"),
            ("Remove once https://example.com/Acme/lib/issues/7 is fixed", "In(\"acme/lib\", 7)"),
            ("Workaround for #12", ""),
        ] {
            assert_eq!(spelled(text), expected, "{text}");
        }
    }

    #[test]
    fn versions_compare_by_number_and_at_the_precision_of_the_bound() {
        let past = |version: &str| Bound { version: version.into(), inclusive: false };
        assert!(past("3.9").is_met_by("3.10") && past("2").is_met_by("3.0"));
        assert!(!past("3.9").is_met_by("3.9.7") && !past("3").is_met_by("3.12"));
    }

    #[test]
    fn only_files_and_names_in_code_are_purposes() {
        assert_eq!(purposes("Needed by `export` and tools.LegacyJob."), ["export", "LegacyJob"]);
        assert_eq!(purposes("Keep in sync with ROLE_NAMES in web/roles.ts."), ["ROLE_NAMES", "web/roles.ts"]);
        assert_eq!(purposes("Needed for old clients."), [] as [&str; 0]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn a_purpose_is_always_part_of_its_statement(text in "(needed by |remove after |until |py|[0-9]{1,22}|[-.#/`é _]|aB){0,12}") {
            conditions(&text);
            prop_assert!(purposes(&text).iter().all(|name| text.contains(name)));
        }
    }
}
