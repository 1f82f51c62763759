//! What each exhibit says, taken alone.

use tracegate_domain::{Bearing, Reason, SourceKind};

use crate::prose::speaks_of;
use crate::{Exhibit, Fact, Lead, wording};

pub fn read(lead: &Lead, Exhibit { item, fact }: &Exhibit) -> Reason {
    use Bearing::{Context, Supports, Undermines};
    let (bearing, text) = match fact {
        Fact::Says => {
            let names = &lead.site.names;
            let is_named = |text: &str| names.iter().any(|name| speaks_of(text, name));
            // Where no sentence names it, the item was gathered for being a reply on the spot.
            let bearing =
                wording::bearing(&item.text, |sentence| is_named(sentence) || !is_named(&item.text));
            let verb = match bearing {
                Supports => "says that it is still needed",
                Undermines => "says that it is no longer needed",
                Context => "speaks of it",
            };
            (bearing, format!("{} {verb}.", speaker(item.kind)))
        }
        Fact::Origin => (Context, "This commit wrote the claim.".to_owned()),
        Fact::Mentions(name) => {
            (Context, format!("Other code spells `{name}`, and may or may not mean the same thing."))
        }
        Fact::Uses(name) => (Supports, format!("Code still uses `{name}` after the change.")),
        Fact::Tests(name) => (Supports, format!("A test relies on `{name}`.")),
        Fact::Tested(name) => {
            (Supports, format!("A test relied on `{name}`, and the change takes that out too."))
        }
        Fact::Restores => {
            (Supports, "This code was taken out or changed before, and that was reverted.".to_owned())
        }
        Fact::Counterpart(name) => {
            (Supports, format!("`{name}` still exists, and the change leaves it as it is."))
        }
        Fact::Gone(name) => {
            (Undermines, format!("`{name}` existed when this was written, and was gone before this change."))
        }
        Fact::Condition { met, text } => (if *met { Undermines } else { Supports }, text.clone()),
        Fact::Record { in_force: true } => {
            (Supports, "The decision record that asks for it is in force.".to_owned())
        }
        Fact::Record { in_force: false } => {
            (Undermines, "The decision record that asks for it is no longer in force.".to_owned())
        }
    };
    Reason { bearing, text, evidence: item.clone(), by_model: false }
}

fn speaker(kind: SourceKind) -> &'static str {
    match kind {
        SourceKind::Comment | SourceKind::Code | SourceKind::Test | SourceKind::Manifest => "A comment",
        SourceKind::Document => "A document",
        SourceKind::DecisionRecord => "A decision record",
        SourceKind::Commit => "A commit message",
        SourceKind::Issue => "An issue",
        SourceKind::Discussion => "The pull request",
    }
}
