//! Which sentences constrain change, and which say whether code is still needed. English only.

use tracegate_domain::Bearing;

use crate::prose::{patterns, sentences};

/// What a statement asks of whoever changes the code, from the weakest to the strongest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Demand {
    /// It is there for a reason: "needed for", "workaround".
    Needed,
    /// It goes when something has happened: "remove after 3.0".
    Expires,
    /// "Keep in sync with".
    Agrees,
    /// "Do not remove".
    Stays,
    /// "Do not change", "order matters".
    Frozen,
}

impl Demand {
    /// Whether any edit goes against it, and not only a removal.
    pub fn minds_edits(self) -> bool {
        matches!(self, Self::Agrees | Self::Frozen)
    }
}

/// What follows "do not remove" if that addresses the reader. "Do not remove empty lines" describes the code.
const OBJECT: &str = r"( \s*($|[.,:;!)]|-[-~]) | ~(or|without|unless|until|because|even|before|while|as)\b
    | ~(this|these|it|them|anything)(\s*($|[.,:;!(-])|~(or|without|unless|until|because|even|before|while|as|is|are)\b)
    | ~(this|these|the~(following|next|above|below))~(\S+~)?
        (lines?|code|imports?|fields?|functions?|methods?|class|checks?|calls?|blocks?|branch|values?|names?|constants?
        |strings?|order|alias|shim|guard|sleep|lock|flag|keys?|tests?|endpoint|route|column|parameter|argument)\b
    | ~the~(order|following)\b | ~(the~)?(`|[a-z0-9.]+_\w|(?-i:[A-Za-z][a-z0-9.]*[a-z][A-Z])) )";
const ORDER: &str =
    r"(^|[,:;(!-]~?|\b(please|so|but|and|todo|note|warning|important)~)(do~not|don'?t|never)~(ever~)?";

patterns! {
    /// Passes over most text at the cost of one search.
    HINT = r"remov|delet|drop|keep|kept|retain|preserv|needed|requir|necessary|work.?around|hack|compat|sync|must|until
        |do\s+not|don.{0,3}t|never|order|relie|rely|depend|still|you\s";
    FROZEN = &format!(r"{ORDER}(change|modify|rename|reorder|renumber|touch|simplify|inline|move|optimi[sz]e|refactor|merge){OBJECT}
        | \b(must|should)~(not|never)~(be~(changed|renamed|reordered|renumbered|merged)|change\s*($|[.,:;]))
        | \border(ing)?~(here~|of~(these|this|the~following)~(\S+~)?)?(matters|is~(important|significant|critical))
        | \bmust~(stay|remain)~(the~same|stable|unchanged|separate|as~is|first|last)\b");
    STAYS = &format!(r"{ORDER}(remove|delete|drop){OBJECT}
        | \b(must|should)~(not|never)~be~(removed|deleted|dropped)\s*($|[.,:;]|(until|without|because|while|as|before|unless)\b)
        | \b(must|has~to|needs~to)~(stay|remain|be~(kept|retained|preserved))\s*($|[.,:;]|(for|until|because|here|while|as~long)\b)
        | \bmust~(keep|retain|preserve)~(the~)?(`|[a-z0-9.]+_\w) | \bkeep~(this|these|it),?~(or|otherwise)\b
        | \b(can'?t|cannot)~(be~removed|remove~(this|it))~(yet|until|because|without)\b
        | \b(removing|deleting)~(this|it|these)\b.{{0,30}}\b(breaks?|causes?)\b");
    AGREES = r"\b(keep|kept|stay|stays|remain|must~be|should~be|needs?~to~be)\b.{0,60}\bin[~-]sync~with\b
        | ^(note:~)?((this|these|it)~(\S+~){0,2})?must~(match|mirror|agree~with)\b.*(`|_|\w[./]\w)
        | \b(if|when)~you~(change|update|modify)~(this|these)\b.{0,60}\b(update|change)\b";
    EXPIRES = r"(^|[:;,(-]~?|\b(todo|fixme|xxx|can|should|could|and|deprecated)\W*~)(remove|delete|drop)
            (~(this|these|it|me)(~\S+){0,3}?~(when|once|after|as~soon~as)\b
            | ~(when|once|after)~(we|support|dropping|upgrading|\S+~(is~(fixed|resolved|released|merged|dropped|closed)|support)|\#)
            | (~\S+){0,4}?~(in|after|when|once|by|with)~(\S+~){0,3}?(v?\d+\.[\dx]|v\d|20\d\d))
        | \b(will|to|can|should|could|may)~be~(removed|dropped|deleted)~(in|after|when|once|by|on|with)\b.*
            (\d|\b(future|next|major|support|fixed|released|drop))
        | \b(scheduled|slated|marked)~for~removal\b
        | \b(keep|kept|needed|required|temporary|workaround|hack|compat|pinned|pin)\b.{0,80}\buntil~.*
            (\d|\b(fixed|resolved|released|merged|lands|we~drop|migrat|upgrad|updated|support|retired))
        | \b(todo|fixme|xxx)\b\S*~(remove|delete|drop)(~\S+){0,5}?~(when|once|after)\b";
    NEEDED = r"\bwork[~-]?arounds?~(for|to|because|a|an|the)\b | ^\W*(\w+:~)?(temporary~|ugly~)?work[~-]?around\b
        | \b(this|as)~(is~)?a~(\w+~)?work-?around\b
        | \b(for|keep|keeps|preserve|preserves|maintain|maintains|retain|retains)~(backwards?|back|bw)[~-]?compat
        | ^\W*(backwards?|back)[~-]?compat | ^\W*([\w.<=]+~){1,3}compat(ibility)?\W*$
        | ^\W*(\w+:~)?(a~|legacy~)?compat(ibility)?~(shim|alias|layer|wrapper|hack|code|fallback)\b
        | (^\W*|\b(here|kept|only|is)~)for~compat(ibility)?\b | \b(maintain|preserve|keep|retain)~compatibility~with\b
        | \b(kept|retained|preserved|left|exists?|only~here|keep~(this|it|these)(~\w+)?)~(here~|around~|only~)?(for|because)~
            (\S+~){0,3}?(compat|legacy|old|older|historical|existing|external|third|downstream|clients?)
        | (^\W*(\w+:~)?|\b(this|these|it|both)~(\S+~){0,2}?(is|are)~|\bit's~)(actually~|still~|only~)*(needed|required|necessary)~
            (for|by|because|on|since)\b
        | \b(clients?|callers?|consumers?|users|plugins?|apps?|jobs?|services?)~(still~(read|use|need|send|call|expect|require)s?\b
            |(still~)?(rel(y|ies)|depends?)~on~(this|it|these)\b)";
    /// The order is for whoever would edit by hand what a tool writes.
    GENERATED = r"generated|by~hand|manually";
    TIDIES = r"\b(remov|delet|drop|clean|tid[yi]|simplif|refactor|typo|merge|bump)";
    LAPSED = r"\bno~longer~(\w+ly~)?(needed|necessary|required|used|in~use|read|reads|needs?|uses?|sends?|calls?|requires?|depends?|relies|rely)\b
        | \bnot~(needed|used|required|necessary)~any~?more\b | \b(is|are)~(now~)?(obsolete|unused|unnecessary)\b
        | \b(can|may)~(now~|safely~)*be~(safely~)?(removed|deleted|dropped)\b | \bsafe~to~(remove|delete|drop)\b
        | \b(was|were|been|is|are)~(now~)?(retired|decommissioned|shut~down|switched~off)\b
        | \b(nothing|nobody|no~\w+)~(still~)?(reads?|uses?|needs?|calls?)\b";
    HOLDS = r"\bstill~(\w+ly~)?(needed|necessary|required|used|in~use|read|reads|needs?|uses?|sends?|calls?|requires?|depends?|relies|rely|expects?)\b";
    /// A sentence that wonders, waits or denies asserts nothing.
    HEDGED = r"\?\s*$ | \b(if|whether|when|once|until|unless|after|before|maybe|might|perhaps|probably|unclear|unknown|assum\w+|will|would)\b
        | \b(not|never|isn't|aren't|wasn't)~(\w+~){0,2}(safe|true|sure|been|retired|confirmed|verified)\b
        | \b(no~one|nobody|no~\w+)~(has~)?(confirmed|checked|verified|knows) | \b(removed|deleted|dropped)~(in|by|from|with)\b";
}

pub fn may_constrain(text: &str) -> bool {
    HINT.is_match(text.as_bytes())
}

pub fn tidies(subject: &str) -> bool {
    TIDIES.is_match(subject.as_bytes())
}

fn demand_of_sentence(sentence: &str) -> Option<Demand> {
    if !may_constrain(sentence) || sentence.ends_with('?') {
        return None;
    }
    let tests = [
        (&STAYS, Demand::Stays),
        (&FROZEN, Demand::Frozen),
        (&AGREES, Demand::Agrees),
        (&EXPIRES, Demand::Expires),
        (&NEEDED, Demand::Needed),
    ];
    tests.into_iter().find_map(|(pattern, demand)| pattern.is_match(sentence.as_bytes()).then_some(demand))
}

/// The strongest demand in flowed text, and its sentence with the one on each side of it.
pub fn demand(text: &str) -> Option<(Demand, String)> {
    let all = sentences(text);
    let demands =
        all.iter().enumerate().rev().filter_map(|(at, sentence)| Some((demand_of_sentence(sentence)?, at)));
    let (demand, at) = demands.max_by_key(|(demand, _)| *demand)?;
    let passage = all[at.saturating_sub(1)..all.len().min(at + 2)].join(" ");
    (demand != Demand::Frozen || !GENERATED.is_match(text.as_bytes())).then_some((demand, passage))
}

/// Whether the sentences that `is_about` accepts say plainly that something is still needed, or that it is not.
pub fn bearing(text: &str, is_about: impl Fn(&str) -> bool) -> Bearing {
    let plain: Vec<_> =
        sentences(text).into_iter().filter(|it| is_about(it) && !HEDGED.is_match(it.as_bytes())).collect();
    let lapsed = plain.iter().any(|sentence| LAPSED.is_match(sentence.as_bytes()));
    let holds = plain.iter().any(|sentence| HOLDS.is_match(&LAPSED.replace_all(sentence.as_bytes(), b"")));
    match (holds, lapsed) {
        (true, false) => Bearing::Supports,
        (false, true) => Bearing::Undermines,
        _ => Bearing::Context,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn statements_that_constrain_change_are_told_from_ordinary_comments() {
        for line in include_str!("wording.txt").lines().filter(|line| !line.is_empty()) {
            let (expected, text) = line.split_once(": ").unwrap();
            let found = demand(text).map_or("Ordinary".to_owned(), |(demand, _)| format!("{demand:?}"));
            assert_eq!(found, expected, "{text}");
        }
    }

    #[test]
    fn only_a_plain_assertion_bears_on_a_claim() {
        for (text, expected) in [
            ("Old clients still read it.", Bearing::Supports),
            ("The old app was retired.", Bearing::Undermines),
            ("No client still reads it.", Bearing::Undermines),
            ("It can now be removed.", Bearing::Undermines),
            ("It can be removed once the old app is retired.", Bearing::Context),
            ("It is not yet safe to remove.", Bearing::Context),
            ("Is it still needed?", Bearing::Context),
            ("Nobody has confirmed that a client still reads it.", Bearing::Context),
            ("The web no longer reads it, but the app still needs it.", Bearing::Context),
        ] {
            assert_eq!(bearing(text, |_| true), expected, "{text}");
        }
    }
}
