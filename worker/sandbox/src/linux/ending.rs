//! How a run ended, in words.

use std::io;

use tracegate_domain::Ending;

use super::channel::{Report, Stage};
use super::launch::Launch;
use super::watchdog::Limit;
use crate::Error;

/// Why we told the keeper to end it.
#[derive(Clone, Copy)]
pub enum Stop {
    Cancelled,
    Over(Limit),
}

pub fn conclude(
    launch: &Launch,
    report: Option<Report>,
    stopped: Option<Stop>,
) -> Result<(Ending, Option<i32>, String), Error> {
    let name = &launch.program.name;
    let over = |limit: Limit| (Ending::OverLimit, None, limit.describe(&launch.limits));
    Ok(match (report, stopped) {
        (Some(Report::Failed(Stage::Execute, libc::ENOENT)), _) => {
            let remedy = "Install it, or name its folder in TRACEGATE_SANDBOX_TOOLCHAINS";
            (
                Ending::NotRun,
                Some(127),
                format!("The program `{name}` was not found in the sandbox. {remedy}."),
            )
        }
        (Some(Report::Failed(stage, number)), _) => {
            let cause = io::Error::from_raw_os_error(number);
            match step(launch, stage) {
                Some(step) => return Err(Error::Setup { step, cause }),
                None => {
                    (Ending::NotRun, Some(126), format!("The program `{name}` cannot be executed: {cause}."))
                }
            }
        }
        (_, Some(Stop::Over(limit))) => over(limit),
        (_, Some(Stop::Cancelled)) => (Ending::Cancelled, None, "The command was cancelled.".to_owned()),
        (Some(Report::TimedOut), None) => {
            let seconds = launch.limits.time.as_secs_f64();
            let remedy = "TRACEGATE_SANDBOX_TIMEOUT_SECONDS raises the limit";
            (Ending::TimedOut, None, format!("The command ran for more than {seconds} s. {remedy}."))
        }
        (Some(Report::Exited(status)), None) if libc::WIFEXITED(status) => {
            let code = libc::WEXITSTATUS(status);
            let ending = if code == 0 { Ending::Succeeded } else { Ending::Failed };
            (ending, Some(code), format!("The command exited with code {code}."))
        }
        (Some(Report::Exited(status)), None) => match libc::WTERMSIG(status) {
            libc::SIGXFSZ => over(Limit::Disk),
            signal => (Ending::Failed, Some(128 + signal), format!("The command died of signal {signal}.")),
        },
        (Some(Report::Listener | Report::Scratch) | None, None) => {
            return Err(Error::Lost(io::Error::other("its keeper was killed")));
        }
    })
}

/// `None` for the program's own failure to start.
fn step(launch: &Launch, stage: Stage) -> Option<String> {
    Some(match stage {
        Stage::Keeper => "start a process".to_owned(),
        Stage::Identity => "map the user into its namespace".to_owned(),
        Stage::Loopback => "bring its loopback up".to_owned(),
        Stage::Mount(number) => {
            let path = launch
                .namespaces
                .as_ref()
                .map(|it| it.steps[number].path.to_string_lossy())
                .unwrap_or_default();
            format!("mount {}", path.trim_start_matches('.'))
        }
        Stage::Root => "make a private root".to_owned(),
        Stage::Limits => "set the limits".to_owned(),
        Stage::Privileges => "give up its privileges".to_owned(),
        Stage::Directory => format!("enter {}", launch.program.directory.to_string_lossy()),
        Stage::Landlock => "apply the Landlock rules".to_owned(),
        Stage::Seccomp => "apply the seccomp filter".to_owned(),
        Stage::Execute => return None,
    })
}
