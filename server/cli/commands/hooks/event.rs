//! What happens while the agent waits: a few small files are read and written, and no network is touched.

use std::env;
use std::fs::File;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::json;

use super::harness::Harness;
use super::spool::{self, Entry};
use crate::commands::verify::inputs::Transcript;
use crate::laptop::bundle;
use crate::laptop::checkout::Checkout;
use crate::laptop::state::{self, OptIns};
use crate::platform::{detach, private_dirs};

#[derive(Deserialize)]
struct Event {
    hook_event_name: String,
    session_id: String,
    cwd: PathBuf,
    transcript_path: Option<PathBuf>,
    agent_id: Option<String>,
    agent_type: Option<String>,
}

pub fn take(harness: Harness) -> Result<()> {
    let event: Event =
        serde_json::from_reader(io::stdin().lock()).context("The hook's input is not valid")?;
    // Claude Code's `cwd` follows the agent's `cd`.
    let project = env::var_os("CLAUDE_PROJECT_DIR").filter(|_| harness == Harness::Claude);
    let project = project.map_or_else(|| event.cwd.clone(), PathBuf::from);
    let opt_ins = OptIns::load()?;
    if let Some(checkout) =
        Checkout::at(&project).ok().filter(|checkout| opt_ins.0.contains_key(&checkout.id))
    {
        record_lineage(harness, &event)?;
        if let Some(transcript) = transcript_to_send(&event) {
            let branch = checkout.repository.current_branch()?;
            spool::add(&Entry::new(transcript, checkout.id, project, branch))?;
        }
    } else if let Some(path) = event.transcript_path.as_ref().map(|path| event.cwd.join(path)) {
        let began = Transcript::at(&path).ok().and_then(|transcript| bundle::project_by_opening(&transcript));
        if began.is_some_and(|root| opt_ins.0.keys().any(|clone| Checkout::holds(clone, root.as_ref()))) {
            spool::hold_back(&path)?;
        }
    }
    if spool::tidy(&opt_ins)?.iter().any(|(_, entry)| !entry.given_up) {
        let mut sender = Command::new(env::current_exe()?);
        // The harness waits for as long as anyone holds its pipes.
        sender
            .args(["hooks", "send", "--detached"])
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        detach(&mut sender).spawn().context("The sender cannot be started")?;
    }
    Ok(())
}

/// A delegate in the background may end after its parent's turn. A delegate's own file is not named for the session.
fn transcript_to_send(event: &Event) -> Option<PathBuf> {
    let path = event.transcript_path.as_ref()?;
    let is_root = path.file_name()?.to_string_lossy().contains(&event.session_id);
    let is_due = matches!(event.hook_event_name.as_str(), "Stop" | "SubagentStop" | "SessionEnd");
    (is_due && is_root && path.is_file()).then(|| event.cwd.join(path))
}

/// Only ids are kept, and no message or path.
fn record_lineage(harness: Harness, event: &Event) -> Result<()> {
    let Event { hook_event_name, session_id, agent_id, agent_type, .. } = event;
    // The server refuses all the records if one lacks either.
    let is_whole = [agent_id, agent_type].iter().all(|field| field.as_ref().is_some_and(|it| !it.is_empty()));
    let is_wanted = is_whole && matches!(hook_event_name.as_str(), "SubagentStart" | "SubagentStop");
    let Some(path) = state::lineage_file(session_id)?.filter(|_| is_wanted) else { return Ok(()) };
    let record = json!({
        "hook_event_name": hook_event_name, "harness": harness, "session_id": session_id,
        "agent_id": agent_id, "agent_type": agent_type,
    });
    // One write, so that the records of delegates which start together do not mix.
    private_dirs(&path.with_file_name(""))
        .and_then(|()| File::options().append(true).create(true).open(&path))
        .and_then(|mut file| file.write_all(format!("{record}\n").as_bytes()))
        .with_context(|| format!("{} cannot be written", path.display()))
}
