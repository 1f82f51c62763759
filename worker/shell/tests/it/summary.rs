//! Effects as one short line, so that a table of cases is easy to read.
//!
//! `r:` and `w:` come before a path, relative to the project if it is inside it, with `/+` after a tree. `n:` comes
//! before a host. `&` follows what happens unless something failed, and `?` what is only possible. `gap:` is
//! followed by the channels: read, write, execute, network.

use tracegate_shell::{Access, Certainty, Channels, Context, Effects, Target, analyze};

pub const CONTEXT: Context<'static> = Context {
    directory: Some("/p"),
    root: Some("/p"),
    home: Some("/home/user"),
    trusted: &[],
    carried: None,
    cd_failed: false,
};

fn mark(certainty: Certainty) -> &'static str {
    match certainty {
        Certainty::Certain => "",
        Certainty::UnlessFailed => "&",
        Certainty::Possible => "?",
    }
}

fn access(channel: &str, access: &Access) -> String {
    let (path, ending) = match &access.target {
        Target::Path(path) | Target::Glob(path) => (path, ""),
        Target::Tree(path) => (path, "/+"),
    };
    let path = if path == "/p" { "." } else { path.strip_prefix("/p/").unwrap_or(path) };
    format!("{channel}:{path}{ending}{}", mark(access.certainty))
}

pub fn summary(effects: &Effects) -> String {
    let reads = effects.reads.iter().map(|read| access("r", read));
    let writes = effects.writes.iter().map(|write| access("w", write));
    let contacts = effects
        .contacts
        .iter()
        .map(|to| format!("n:{}{}", to.host.as_deref().unwrap_or("*"), mark(to.certainty)));
    let letters =
        [(Channels::READ, 'r'), (Channels::WRITE, 'w'), (Channels::RUN, 'x'), (Channels::NETWORK, 'n')];
    let is_open = |channel| effects.gaps.iter().any(|gap| gap.channels.touches(channel));
    let open: String =
        letters.into_iter().filter(|(channel, _)| is_open(*channel)).map(|(_, letter)| letter).collect();
    let mut items: Vec<String> = Vec::new();
    for item in reads.chain(writes).chain(contacts).chain((!open.is_empty()).then(|| format!("gap:{open}"))) {
        if !items.contains(&item) && !items.iter().any(|surer| item.strip_suffix('?') == Some(surer)) {
            items.push(item);
        }
    }
    items.join(" ")
}

pub fn check_in(context: &Context<'_>, cases: &[(&str, &str)]) {
    let wrong = cases.iter().filter_map(|(command, expected)| {
        let found = summary(&analyze(command, context));
        (found != *expected).then(|| format!("{command}\n  expected {expected}\n     found {found}\n"))
    });
    let report: String = wrong.collect();
    assert!(report.is_empty(), "\n{report}");
}

pub fn check(cases: &[(&str, &str)]) {
    check_in(&CONTEXT, cases);
}
