//! What a session wrote, kept so that it can later be held against a diff with no transcript at hand.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use serde::{Deserialize, Serialize};
use tracegate_domain::EventAddress;
use tracegate_shell::Target;

use super::deed::{Deed, Interpreter};
use crate::event::{Action, Agent, Kind, Outcome, Place};
use crate::read::written;
use crate::workspace::Workspace;
use crate::{Error, Folder};

/// What is written beyond these is not kept, and so is not accounted for.
const MAX_LINES: usize = 400_000;
const MAX_FILES: usize = 20_000;
const MAX_EDITS: usize = 40_000;
const MAX_COMMITS: usize = 2_000;
/// A line such as `}` is looked for in only so many places, the newest first.
const MAX_PLACES_TRIED: usize = 32;

/// A session's edits, with a checksum in the place of each line's text.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Authorship {
    /// By the path on the agent's machine. A file that a command changed may have no lines.
    files: BTreeMap<String, Vec<Written>>,
    /// The folders that it was started in.
    roots: BTreeSet<String>,
    /// As git printed them: the start of the id, and the branch.
    commits: BTreeSet<(String, String)>,
}

#[derive(Debug, Serialize, Deserialize)]
struct Written {
    edit: Option<EventAddress>,
    prompt: Option<EventAddress>,
    lines: Vec<u32>,
}

/// Lines of a diff that one edit wrote.
#[derive(Debug, PartialEq, Eq)]
pub struct Passage {
    /// Positions among the lines that were asked about.
    pub lines: std::ops::Range<usize>,
    /// The position among the sessions that were asked.
    pub session: usize,
    /// Where the edit was made.
    pub edit: Option<EventAddress>,
    /// The last prompt that its agent had been given.
    pub prompt: Option<EventAddress>,
}

/// Blanks at a line's end depend on editors and on git's settings.
fn checksum(line: &str) -> u32 {
    crc32fast::hash(line.trim_start_matches('\u{feff}').trim_end().as_bytes())
}

type Locate<'a> = &'a dyn Fn(&Place) -> Option<EventAddress>;

struct Reader<'a> {
    locate: Locate<'a>,
    found: Authorship,
    prompts: BTreeMap<Agent, Option<EventAddress>>,
    lines: usize,
    edits: usize,
}

impl Reader<'_> {
    fn deed(&mut self, deed: &Deed<'_>, workspace: &Workspace) {
        let seen = deed.effects.writes.iter().filter(|write| deed.is_seen(write.certainty));
        let paths =
            seen.filter_map(|write| if let Target::Path(path) = &write.target { Some(path) } else { None });
        let mut texts = None;
        for path in paths {
            if self.found.files.len() == MAX_FILES {
                break;
            }
            let edits = self.found.files.entry(path.clone()).or_default();
            let texts = texts.get_or_insert_with(|| written::texts(deed.call, deed.action));
            let directory = workspace
                .path(&workspace.root, deed.call.directory.as_deref().unwrap_or("."))
                .unwrap_or_default();
            let own =
                texts.iter().filter(|(named, _)| workspace.path(&directory, named).as_ref() == Some(path));
            let here_document = match deed.action {
                Action::Shell { command, .. } if texts.is_empty() && command.contains("<<") => Some(command),
                _ => None,
            };
            for text in own.map(|(_, text)| text).chain(here_document) {
                let lines: Vec<_> = text.lines().map(checksum).collect();
                (self.lines, self.edits) = (self.lines + lines.len(), self.edits + 1);
                if self.lines <= MAX_LINES && self.edits <= MAX_EDITS {
                    let prompt = self.prompts.get(&deed.call.place.agent).copied().flatten();
                    edits.push(Written { edit: (self.locate)(&deed.call.place), prompt, lines });
                }
            }
        }
        let commits = |run: &tracegate_shell::Run| run.program() == Some("git");
        if deed.effects.runs.iter().any(commits)
            && deed.call.input.contains("commit")
            && self.found.commits.len() < MAX_COMMITS
        {
            self.found.commits.extend(deed.output.text().lines().filter_map(new_commit));
        }
    }
}

/// From git's `[main 1a2b3c4] Subject`.
fn new_commit(line: &str) -> Option<(String, String)> {
    let (inside, _) = line.strip_prefix('[')?.split_once("] ")?;
    let (branch, id) = (inside.split(' ').next()?, inside.rsplit_once(' ')?.1);
    ((7..=40).contains(&id.len()) && id.bytes().all(|byte| byte.is_ascii_hexdigit()))
        .then(|| (id.to_owned(), branch.to_owned()))
}

impl Authorship {
    /// Reads a session as [`crate::read`] does. `locate` says where a line stands in its timeline.
    pub fn read(folder: &dyn Folder, transcript: &str, locate: Locate<'_>) -> Result<Self, Error> {
        let mut reader =
            Reader { locate, found: Self::default(), prompts: BTreeMap::new(), lines: 0, edits: 0 };
        let mut interpreter = Interpreter::new(Workspace::default(), &[]);
        crate::read(folder, transcript, &mut |event| match event.kind {
            Kind::Project { root } => {
                let workspace = Workspace::new(root);
                reader.found.roots.insert(format!("{}/", workspace.root.trim_end_matches('/')));
                interpreter = Interpreter::new(workspace, &[]);
            }
            Kind::Prompt(_) => drop(reader.prompts.insert(event.place.agent.clone(), locate(event.place))),
            Kind::Call { call, outcome, output } if outcome != Outcome::NoEffect => {
                interpreter.deeds(call, outcome, output, &mut |deed, workspace| reader.deed(deed, workspace))
            }
            _ => {}
        })?;
        Ok(reader.found)
    }

    /// Forgets the files that can be none of these.
    pub fn narrow_to<'a>(&mut self, paths: impl Iterator<Item = &'a str>) {
        let names: HashSet<_> = paths.map(name).collect();
        self.files.retain(|path, _| names.contains(name(path)));
    }

    /// Whether the agent made the commit with this full id.
    pub fn has_made(&self, commit: &str) -> bool {
        self.commits.iter().any(|(start, _)| commit.starts_with(start))
    }

    /// Whether it made a commit on this branch.
    pub fn has_committed_on(&self, branch: &str) -> bool {
        self.commits.iter().any(|(_, its)| its == branch)
    }
}

/// A session's position, its path for a file, and its edits of that.
type Namesake<'a> = (usize, &'a str, &'a [Written]);

/// Sessions, made ready for questions about the files of one repository.
pub struct Authors<'a> {
    /// By file name, since a session may have begun in any folder of the checkout, or worked in a copy of it.
    by_name: HashMap<&'a str, Vec<Namesake<'a>>>,
    roots: Vec<&'a BTreeSet<String>>,
}

fn name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or_default()
}

impl<'a> Authors<'a> {
    /// The oldest first.
    pub fn new(sessions: impl IntoIterator<Item = &'a Authorship>) -> Self {
        let (mut by_name, mut roots) = (HashMap::<_, Vec<_>>::new(), Vec::new());
        for (session, authorship) in sessions.into_iter().enumerate() {
            roots.push(&authorship.roots);
            for (path, edits) in &authorship.files {
                by_name.entry(name(path)).or_default().push((session, path.as_str(), edits.as_slice()));
            }
        }
        Self { by_name, roots }
    }

    fn edits_of(&self, path: &str) -> impl Iterator<Item = (usize, &'a [Written])> {
        let namesakes = self.by_name.get(name(path)).into_iter().flatten();
        let same = namesakes
            .filter(move |(_, theirs, _)| theirs.strip_suffix(path).is_some_and(|root| root.ends_with('/')));
        same.map(|(session, _, edits)| (*session, *edits))
    }

    /// As [`Self::have_changed`], but not by a namesake in a deeper folder, or outside the checkout.
    pub fn have_changed_in_place(&self, path: &str) -> bool {
        self.by_name.get(name(path)).into_iter().flatten().any(|(session, theirs, _)| {
            let checkout = theirs.strip_suffix(path).filter(|checkout| checkout.ends_with('/'));
            checkout
                .is_some_and(|checkout| self.roots[*session].iter().any(|root| root.starts_with(checkout)))
        })
    }

    /// Whether any session changed a file whose path ends with this one, which is from the repository's root.
    pub fn have_changed(&self, path: &str) -> bool {
        self.edits_of(path).next().is_some()
    }

    /// Finds the edits behind each block of added lines. A line goes to the edit that has most of those after it too,
    /// and among equals to the newest. Lines that no edit has are in no passage.
    pub fn passages(&self, path: &str, blocks: &[Vec<&str>]) -> Vec<Vec<Passage>> {
        let mut places: HashMap<u32, Vec<(usize, &'a Written, usize)>> = HashMap::new();
        for (session, edits) in self.edits_of(path) {
            for (written, (at, line)) in
                edits.iter().flat_map(|it| it.lines.iter().enumerate().map(move |line| (it, line)))
            {
                places.entry(*line).or_default().push((session, written, at));
            }
        }
        let passages = |block: &Vec<&str>| {
            let (wanted, mut passages, mut start) =
                (Vec::from_iter(block.iter().map(|line| checksum(line))), Vec::new(), 0);
            while start < wanted.len() {
                let all = places.get(&wanted[start]).map_or(&[][..], Vec::as_slice);
                let length = |(_, written, at): &&(usize, &Written, usize)| {
                    written.lines[*at..]
                        .iter()
                        .zip(&wanted[start..])
                        .take_while(|(ours, theirs)| ours == theirs)
                        .count()
                };
                let best = all[all.len().saturating_sub(MAX_PLACES_TRIED)..].iter().max_by_key(length);
                let end = start + best.as_ref().map_or(1, length);
                passages.extend(best.map(|(session, written, _)| Passage {
                    lines: start..end,
                    session: *session,
                    edit: written.edit,
                    prompt: written.prompt,
                }));
                start = end;
            }
            passages
        };
        blocks.iter().map(passages).collect()
    }
}
