//! The working directory.

use super::{Outcome, Shell, Status};
use crate::path::is_absolute;
use crate::state::join_directories;
use crate::value::{MAYBE, Stream, is_known, locate, unknown};

impl Shell<'_> {
    /// Moves there with no doubt that it works, as for a program that stops if it does not.
    pub fn enter(&mut self, path: &str) {
        let path = path.replace(MAYBE, "");
        let state = self.state_mut();
        let places = state.directories.iter().map(|from| locate(from, &path).unwrap_or_else(|_| unknown()));
        let places: Vec<String> = places.collect();
        state.previous_directories = std::mem::take(&mut state.directories);
        join_directories(&mut state.directories, &places);
        state.carried.variables.remove("PWD");
        state.carried.variables.remove("OLDPWD");
    }

    pub fn directories(&self) -> &[String] {
        &self.state.directories
    }

    /// The status of a command that nearly always works, and complains in the output when it does not.
    pub fn assume_success(&mut self) -> Status {
        if self.context.cd_failed || self.silenced {
            return Status::Likely;
        }
        self.effects.assumes_cd = true;
        Status::Assumed
    }

    /// `cd`, `pushd` and `popd`.
    pub(super) fn change_directory(&mut self, argv: &[String]) -> Outcome {
        let before = self.state.clone();
        let is_flag = |word: &&String| matches!(word.as_str(), "-L" | "-P" | "-e" | "--");
        let operands: Vec<&str> = argv[1..].iter().skip_while(is_flag).map(String::as_str).collect();
        let searches = before.carried.variables.contains_key("CDPATH");
        match (argv[0].as_str(), operands.as_slice()) {
            ("cd", []) => self.enter(&self.value("HOME")),
            ("cd", ["-"]) => self.enter(&self.value("OLDPWD")),
            ("popd", []) => {
                let state = self.state_mut();
                let places = state.carried.directory_stack.pop().unwrap_or_else(|| vec![unknown()]);
                state.previous_directories = std::mem::replace(&mut state.directories, places);
            }
            (name @ ("cd" | "pushd"), [path]) if !path.starts_with(['-', '+']) => {
                if name == "pushd" {
                    self.state_mut().carried.directory_stack.push(before.directories.clone());
                }
                let is_searched = searches && !is_absolute(path) && !path.starts_with('.');
                self.enter(&if is_searched { unknown() } else { (*path).to_owned() });
            }
            _ => {
                self.state_mut().carried.directory_stack.clear();
                self.enter(&unknown());
            }
        }
        let prints = argv[0] != "cd" || operands == ["-"] || searches;
        let status = if operands.iter().all(|path| is_known(path) || !path.contains(MAYBE)) {
            self.assume_success()
        } else {
            Status::Likely
        };
        Outcome {
            status,
            output: if prints { Stream::Unknown } else { Stream::EMPTY },
            if_failed: Some(before),
        }
    }
}
