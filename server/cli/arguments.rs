use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::commands::{
    admin, attest, eval, findings, fix, gate, hooks, index, login, mandate, policy, push, review, sandbox,
    search, tour, verify,
};
use crate::settings::{Flags, GENERAL_HEADING, MODEL_HEADING, SANDBOX_HEADING, SERVICE_HEADING};

const SETTINGS_NOTE: &str = "\
Each setting is also a variable and a key of the settings file: --data-dir, TRACEGATE_DATA_DIR, data_dir.
Keys are never flags: set TRACEGATE_MASTER_KEY, TRACEGATE_LLM_API_KEY and TRACEGATE_API_TOKEN.
A variable with _FILE at its end names a file that holds the value.";

#[derive(Parser)]
#[command(version, about, after_help = SETTINGS_NOTE)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub flags: Flags,
}

#[derive(Subcommand)]
pub enum Command {
    /// Runs web and worker in one process (the default)
    Up,
    /// Runs the web tier alone
    Server,
    /// Runs a worker alone
    Worker,
    /// Brings the database's schema up to date
    Migrate,
    /// Checks the set-up, and changes nothing
    Doctor,
    /// Manages users, keys and backups
    #[command(subcommand)]
    Admin(admin::Task),
    /// Reviews a branch, a range or the uncommitted work of a local repository
    #[command(after_help = review::EXIT_CODES)]
    Review(review::Arguments),
    /// Prints the open findings of the last local review, or of a server's pull request
    #[command(after_help = findings::EXIT_CODES)]
    Findings(findings::Arguments),
    /// Lists the files of a local change in an order that reads well, with no model
    Tour(tour::Arguments),
    /// Says whether a change goes against what was said about the code, such as "do not remove"
    #[command(after_help = review::advise::EXIT_CODES)]
    Advise(review::advise::Arguments),
    /// Proves a patch with the tests of a local repository
    #[command(subcommand)]
    Fix(fix::Task),
    /// Measures a model on a repository's own bugs, on ClaimBench or on labelled pull requests
    #[command(subcommand, after_help = eval::EXIT_CODES)]
    Eval(eval::Task),
    /// Indexes a commit of a local repository
    Index(index::Arguments),
    /// Searches the symbols, paths and text of a commit of a local repository
    Search(search::Arguments),
    /// Runs a command as validation would: no network, no secrets, and only the current directory writable
    #[command(after_help = sandbox::EXIT_CODES)]
    Sandbox(sandbox::Arguments),
    /// Checks a coding agent's transcript against a policy
    #[command(version, after_help = verify::EXIT_CODES)]
    Verify(verify::Arguments),
    /// Makes signing keys, and checks signed records
    #[command(subcommand)]
    Attest(attest::Task),
    /// Stores an API token for a server, read from a prompt or standard input
    Login(login::Arguments),
    /// Forgets a server's API token
    Logout(login::Arguments),
    /// Sends an agent's session, with its secrets masked, to this checkout's repository on a server
    #[command(after_help = push::EXIT_CODES)]
    Push(push::Arguments),
    /// Waits for a pull request's gate on a server, and exits by it
    #[command(after_help = gate::EXIT_CODES)]
    Gate(gate::Arguments),
    /// Has Claude Code and Codex send their sessions by themselves
    #[command(subcommand)]
    Hooks(hooks::Task),
    /// Writes a conduct policy
    #[command(subcommand)]
    Policy(policy::Task),
    /// Shows what a conduct policy or an agent framework asks
    #[command(subcommand)]
    Mandate(mandate::Task),
    /// Prints the script with which a shell completes these commands
    Completions { shell: clap_complete::Shell },
}

impl Arguments {
    pub fn read() -> Self {
        // Focusing the help builds every command, which takes longer than some of them run.
        let matches = Self::command()
            .try_get_matches()
            .or_else(|_| with_focused_help(Self::command()).try_get_matches());
        matches.and_then(|matches| Self::from_arg_matches(&matches)).unwrap_or_else(|error| {
            let given = |word| std::env::args_os().any(|argument| argument == word);
            if error.use_stderr() && given("review") && given("--json") {
                review::print_refusal(&error);
            }
            error.exit()
        })
    }
}

/// Every command takes every setting, before or after its name, but its help shows those that it uses.
fn with_focused_help(mut command: clap::Command) -> clap::Command {
    command.build();
    command.mut_subcommands(|command| {
        let unused: &[&str] = match command.get_name() {
            "doctor" => &[],
            "verify" | "attest" | "policy" | "mandate" | "completions" => {
                &[GENERAL_HEADING, SERVICE_HEADING, SANDBOX_HEADING, MODEL_HEADING]
            }
            "review" | "advise" => &[SERVICE_HEADING, SANDBOX_HEADING],
            "eval" => &[SERVICE_HEADING],
            "up" | "worker" => &[MODEL_HEADING],
            "server" | "migrate" | "admin" => &[SANDBOX_HEADING, MODEL_HEADING],
            "sandbox" | "fix" => &[SERVICE_HEADING, MODEL_HEADING],
            _ => &[SERVICE_HEADING, SANDBOX_HEADING, MODEL_HEADING],
        };
        hide(command, unused)
    })
}

fn hide(command: clap::Command, headings: &[&str]) -> clap::Command {
    let hide_unused = |argument: clap::Arg| match argument.get_help_heading() {
        Some(heading) if headings.contains(&heading) => argument.hide(true),
        _ => argument,
    };
    command.mut_args(hide_unused).mut_subcommands(|command| hide(command, headings))
}
