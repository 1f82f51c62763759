//! Arguments and wiring: the only place that knows both tiers.
//!
//! Invariants:
//! - Settings, logging and the async runtime are set up by the commands that need them, and by no other.
//! - Standard output holds only a command's result. Progress, logs and errors go to standard error.
//! - No key or password is printed, except by the command whose result it is.

mod arguments;
mod cache;
mod commands;
mod database;
mod failure;
mod laptop;
mod master_key;
mod outside;
mod platform;
mod provision;
mod runtime;
mod service;
mod settings;
mod telemetry;
mod terminal;
mod watch;

use std::process::ExitCode;

use arguments::{Arguments, Command};
use commands::{
    admin, attest, doctor, eval, findings, fix, gate, hooks, index, login, mandate, migrate, policy, push,
    review, sandbox, search, server, tour, up, verify, worker,
};

fn main() -> ExitCode {
    let Arguments { command, flags } = Arguments::read();
    let outcome = match command.unwrap_or(Command::Up) {
        Command::Up => runtime::serve(&flags, up::run),
        Command::Server => runtime::serve(&flags, server::run),
        Command::Worker => runtime::serve(&flags, worker::run),
        Command::Migrate => runtime::run(&flags, migrate::run),
        Command::Doctor => doctor::run(&flags),
        Command::Admin(task) => admin::run(&flags, task),
        Command::Review(arguments) => review::run(&flags, &arguments),
        Command::Findings(arguments) => findings::run(&flags, &arguments),
        Command::Fix(task) => fix::run(&flags, &task),
        Command::Eval(task) => Ok(eval::run(&flags, task)),
        Command::Advise(arguments) => review::advise::run(&flags, &arguments),
        Command::Verify(arguments) => verify::conclude(verify::run(flags, &arguments)),
        Command::Attest(task) => verify::conclude(attest::run(task)),
        Command::Login(arguments) => {
            runtime::run(&flags, async |settings| login::run(settings, &arguments).await)
        }
        Command::Logout(arguments) => login::forget(&arguments).map(|()| ExitCode::SUCCESS),
        Command::Push(arguments) => push::run(&flags, &arguments),
        Command::Gate(arguments) => gate::run(&flags, &arguments),
        Command::Hooks(task) => hooks::run(&flags, task),
        Command::Policy(task) => verify::conclude(policy::run(task)),
        Command::Mandate(task) => verify::conclude(mandate::run(task)),
        Command::Completions { shell } => commands::completions::run(shell),
        Command::Sandbox(arguments) => Ok(sandbox::run(&flags, arguments)),
        Command::Search(arguments) => {
            runtime::run(&flags, async |settings| search::run(settings, &arguments).await)
        }
        Command::Tour(arguments) => {
            runtime::run(&flags, async |settings| tour::run(settings, &arguments).await)
        }
        Command::Index(arguments) => {
            runtime::run(&flags, async |settings| index::run(settings, &arguments).await)
        }
    };
    outcome.unwrap_or_else(|error| {
        failure::print(&error);
        failure::exit_code(&error, ExitCode::FAILURE)
    })
}
