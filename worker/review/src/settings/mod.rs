//! What maintainers ask of a review. It is read from the default branch, so a change cannot loosen it.

mod file;
mod guidance;

use globset::GlobSet;
use tracegate_domain::{Cause, CauseKind, FileChange, Severity};

use self::file::SettingsFile;
pub use self::guidance::Guidance;
use self::guidance::Scope;
use crate::text::masked;
use crate::view::{Side, View};

const FILE_NAME: &str = ".tracegate.yaml";
/// Read if there is none of the first name.
const OTHER_FILE_NAME: &str = ".tracegate.yml";
const MAX_PROBLEM_BYTES: usize = 400;

#[derive(Default)]
pub struct Settings {
    /// The settings file as it is written.
    pub source: String,
    /// What could not be used. The review then ignores no path and folds nothing, and is not complete.
    pub problem: Option<Cause>,
    ignored: GlobSet,
    /// The last that matches counts. One without globs is for every path.
    floors: Vec<(Option<GlobSet>, Severity)>,
    /// The short before the long, since the end may be cut off.
    guidance: Vec<Guidance>,
}

impl Settings {
    pub fn read(view: &View) -> Self {
        let mut settings = Self::default();
        let memories = view.input.background.memories.iter();
        settings
            .guidance
            .extend(memories.map(|text| Guidance::new("an earlier review", text, Scope::Everywhere)));
        if let Err(problem) = settings.read_default_branch(view) {
            let problem = masked(&problem, MAX_PROBLEM_BYTES);
            settings.problem = Some(Cause::new(CauseKind::Settings, problem));
            (settings.ignored, settings.floors) = Default::default();
        }
        settings
    }

    fn read_default_branch(&mut self, view: &View) -> Result<(), String> {
        let Some(commit) = view.input.default_head else { return Ok(()) };
        let unreadable = |cause| format!("The settings on the default branch cannot be read. {cause}");
        let listed;
        let tree = if commit == view.input.merge_base {
            view.tree(Side::Base).map_err(unreadable)?
        } else {
            listed = view.list(commit).map_err(unreadable)?;
            &listed
        };
        let name = if tree.get(FILE_NAME).is_some() { FILE_NAME } else { OTHER_FILE_NAME };
        let applied = guidance::read_file(view, tree, name).and_then(|text| {
            self.source = text.map(|(_, text)| text.as_str().to_owned()).unwrap_or_default();
            self.apply(SettingsFile::parse(&self.source)?)
        });
        let documents = guidance::read_documents(view, tree, &mut self.guidance);
        applied.map_err(|problem| unusable(name, &problem)).and(documents)
    }

    fn apply(&mut self, file: SettingsFile) -> Result<(), String> {
        self.ignored = tracegate_domain::path_patterns(&file.ignore)?;
        self.floors.extend(file.severity_floor.map(|floor| (None, floor)));
        for rule in file.rules {
            let globs =
                (!rule.paths.is_empty()).then(|| tracegate_domain::path_patterns(&rule.paths)).transpose()?;
            self.floors.extend(rule.severity_floor.map(|floor| (globs.clone(), floor)));
            if rule.instructions.is_empty() {
                continue;
            }
            let text = rule.instructions.join("\n");
            self.guidance.push(match globs {
                None => Guidance::new(FILE_NAME, &text, Scope::Everywhere),
                Some(globs) => Guidance::new(
                    &format!("{FILE_NAME}, for {}", rule.paths.join(", ")),
                    &text,
                    Scope::Paths(globs),
                ),
            });
        }
        Ok(())
    }

    /// Takes both names of a file, so that no rename hides code. The settings cannot hide a change to themselves.
    pub fn ignores(&self, change: &FileChange) -> bool {
        change.versions().all(|version| self.ignores_path(&version.path))
    }

    pub fn ignores_path(&self, path: &str) -> bool {
        ![FILE_NAME, OTHER_FILE_NAME].contains(&path) && self.ignored.is_match(path)
    }

    pub fn floor(&self, path: &str) -> Severity {
        let applies = |globs: &Option<GlobSet>| globs.as_ref().is_none_or(|globs| globs.is_match(path));
        self.floors.iter().rfind(|(globs, _)| applies(globs)).map_or(Severity::Info, |(_, floor)| *floor)
    }

    pub fn has_guidance(&self) -> bool {
        !self.guidance.is_empty()
    }

    /// What holds for the whole repository.
    pub fn general_guidance(&self) -> impl Iterator<Item = &Guidance> {
        self.guidance.iter().filter(|guidance| matches!(guidance.scope, Scope::Everywhere))
    }

    /// What holds besides that for some of these paths.
    pub fn guidance_for(&self, paths: &[&str]) -> impl Iterator<Item = &Guidance> {
        self.guidance.iter().filter(move |guidance| paths.iter().any(|path| guidance.scope.singles_out(path)))
    }
}

fn unusable(path: &str, problem: &str) -> String {
    format!("{path} on the default branch cannot be used, so the review went without it. {problem}")
}
