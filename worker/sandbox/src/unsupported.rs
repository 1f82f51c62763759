//! Other systems, where nothing is run.

use std::io;
use std::path::{Path, PathBuf};

use tracegate_domain::Isolation;

use crate::{Command, Config, Error, Outcome, Unavailable, Watcher};

pub enum Sandbox {}

impl Sandbox {
    pub fn new(_: Config) -> Result<Self, Unavailable> {
        Err(Unavailable {
            cause: "the sandbox needs Linux on x86-64 or ARM64".to_owned(),
            remedy: "Run the worker on Linux, or in a Linux container",
        })
    }

    pub fn isolation(&self) -> Isolation {
        match *self {}
    }

    pub fn find(&self, _: &str) -> Option<PathBuf> {
        match *self {}
    }

    pub fn run(&self, _: &Command, _: &mut dyn Watcher) -> Result<Outcome, Error> {
        match *self {}
    }
}

pub fn run_attached(config: Config, command: &Command, watcher: &mut dyn Watcher) -> Result<Outcome, Error> {
    Sandbox::new(config)?.run(command, watcher)
}

pub fn remove_tree(path: &Path) -> io::Result<()> {
    std::fs::remove_dir_all(path)
}
