//! The manual agrees with itself and with the program: its links lead somewhere, and its commands exist.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::Command;

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

#[derive(Default)]
struct Page {
    path: PathBuf,
    anchors: BTreeSet<String>,
    links: Vec<String>,
    /// Code spans, and the lines of code blocks.
    code: Vec<String>,
}

/// As GitHub makes it.
fn anchor(heading: &str) -> String {
    let is_kept = |letter: &char| letter.is_alphanumeric() || " -_".contains(*letter);
    heading.to_lowercase().chars().filter(is_kept).collect::<String>().replace(' ', "-")
}

impl Page {
    fn read(path: PathBuf) -> Self {
        let text = std::fs::read_to_string(&path).unwrap().replace("\\\n", " ");
        let (mut page, mut within) = (Self { path, ..Self::default() }, String::new());
        for event in Parser::new_ext(&text, Options::ENABLE_TABLES) {
            match event {
                Event::Start(Tag::Heading { .. } | Tag::CodeBlock(_)) => within.clear(),
                Event::End(TagEnd::Heading(_)) => drop(page.anchors.insert(anchor(&within))),
                Event::End(TagEnd::CodeBlock) => page.code.extend(within.lines().map(str::to_owned)),
                Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                    page.links.push(dest_url.into_string());
                }
                Event::Text(text) => within.push_str(&text),
                Event::Code(code) => {
                    within.push_str(&code);
                    page.code.push(code.into_string());
                }
                _ => {}
            }
        }
        page
    }

    fn leads_somewhere(&self, link: &str) -> bool {
        let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
        let target = if file.is_empty() { self.path.clone() } else { self.path.with_file_name(file) };
        target.exists() && (anchor.is_empty() || Self::read(target).anchors.contains(anchor))
    }
}

fn pages_in(folder: &str) -> impl Iterator<Item = Page> {
    let paths = std::fs::read_dir(Path::new(ROOT).join(folder)).unwrap().map(|entry| entry.unwrap().path());
    paths.filter(|path| path.extension().is_some_and(|extension| extension == "md")).map(Page::read)
}

fn pages() -> Vec<Page> {
    pages_in(".").chain(pages_in("docs")).collect()
}

/// The program's help by subcommand, each asked for once.
#[derive(Default)]
struct Help(BTreeMap<String, String>);

impl Help {
    fn of(&mut self, command: &[&str]) -> &str {
        self.0.entry(command.join(" ")).or_insert_with(|| {
            let output = Command::new(env!("CARGO_BIN_EXE_tracegate")).args(command).arg("--help").output();
            String::from_utf8(output.unwrap().stdout).unwrap()
        })
    }

    /// The first subcommand or flag of a command line that it does not list.
    fn unknown_word<'a>(&mut self, line: &'a str) -> Option<&'a str> {
        let words = line.split_whitespace().take_while(|word| !["--", "#", "|", "&&", ">"].contains(word));
        let (mut command, mut may_descend) = (Vec::new(), true);
        for word in words.map(|word| word.trim_matches(['[', ']'])) {
            let text = self.of(&command);
            if word.starts_with("--") {
                may_descend = false;
                let flag = word.split('=').next().unwrap();
                if !text.split([' ', ',', '=', '[', '\n']).any(|listed| listed == flag) {
                    return Some(flag);
                }
            } else if may_descend && text.contains("\nCommands:") && word.starts_with(char::is_lowercase) {
                if !text.contains(&format!("\n  {word} ")) {
                    return Some(word);
                }
                command.push(word);
            }
        }
        None
    }
}

#[test]
fn each_link_leads_to_a_file_and_a_heading() {
    let (mut broken, mut followed) = (Vec::new(), 0);
    for page in pages() {
        for link in page.links.iter().filter(|link| !link.contains("://")) {
            followed += 1;
            if !page.leads_somewhere(link) {
                broken.push(format!("{}: {link}", page.path.display()));
            }
        }
        assert!(!page.leads_somewhere("#no-such-heading") && !page.leads_somewhere("no-such-page.md"));
    }
    assert!(broken.is_empty() && followed > 0, "{broken:#?}");
}

#[test]
fn the_readme_lists_each_page() {
    let readme = Page::read(Path::new(ROOT).join("README.md"));
    for page in pages_in("docs") {
        let link = format!("docs/{}", page.path.file_name().unwrap().display());
        assert!(readme.links.contains(&link), "{link} is not in the README");
    }
}

#[test]
fn each_command_and_flag_exists() {
    let mut help = Help::default();
    assert_eq!(help.unknown_word("eval imprt file.csv"), Some("imprt"));
    assert_eq!(help.unknown_word("review . --bse main"), Some("--bse"));
    let mut unknown = Vec::new();
    for page in pages() {
        for line in page.code.iter().filter_map(|code| code.trim().strip_prefix("tracegate ")) {
            unknown.extend(
                help.unknown_word(line).map(|word| format!("{}: {word} in {line}", page.path.display())),
            );
        }
    }
    assert!(unknown.is_empty(), "{unknown:#?}");
}
