//! Finds the sessions that the harnesses keep for this user.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

/// Where one harness keeps its root transcripts.
pub struct Store {
    /// The variable that moves its home.
    variable: Option<&'static str>,
    home: &'static str,
    folder: &'static str,
    /// How many folders deep they may lie. Deeper files are delegates'.
    depth: usize,
    is_session: fn(&str) -> bool,
}

impl Store {
    pub fn home(&self) -> Option<PathBuf> {
        let moved = self.variable.and_then(std::env::var_os).filter(|path| !path.is_empty());
        moved.map(PathBuf::from).or_else(|| Some(dirs::home_dir()?.join(self.home)))
    }
}

pub const CLAUDE: Store = Store {
    variable: Some("CLAUDE_CONFIG_DIR"),
    home: ".claude",
    folder: "projects",
    depth: 1,
    is_session: |name| name.ends_with(".jsonl") && !name.starts_with("agent-"),
};

pub const CODEX: Store = Store {
    variable: Some("CODEX_HOME"),
    home: ".codex",
    folder: "sessions",
    depth: 4,
    is_session: |name| name.starts_with("rollout-") && name.trim_end_matches(".zst").ends_with(".jsonl"),
};

const STORES: [Store; 4] = [
    CLAUDE,
    CODEX,
    Store {
        variable: None,
        home: ".gemini",
        folder: "tmp",
        depth: 2,
        is_session: |name| {
            name.starts_with("session-") && (name.ends_with(".json") || name.ends_with(".jsonl"))
        },
    },
    Store {
        variable: None,
        home: ".copilot",
        folder: "session-state",
        depth: 1,
        is_session: |name| name == "events.jsonl",
    },
];

pub fn newest_first() -> Vec<PathBuf> {
    let mut sessions = Vec::new();
    for store in STORES {
        if let Some(home) = store.home() {
            collect(&home.join(store.folder), store.depth, store.is_session, &mut sessions);
        }
    }
    sessions.sort();
    sessions.into_iter().rev().map(|(_, path)| path).collect()
}

/// Few people have every harness, so a folder that cannot be listed holds no session.
fn collect(
    folder: &Path,
    depth: usize,
    is_session: fn(&str) -> bool,
    found: &mut Vec<(SystemTime, PathBuf)>,
) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let path = entry.path();
        if is_session(&entry.file_name().to_string_lossy()) && path.is_file() {
            found.extend(path.metadata().and_then(|file| file.modified()).map(|time| (time, path)));
        } else if depth > 0 && path.is_dir() {
            collect(&path, depth - 1, is_session, found);
        }
    }
}
