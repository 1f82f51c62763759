//! Our side of a run: passes its output on, watches its limits, and says how it ended.

use std::io::{self, PipeReader, Read};
use std::net::Shutdown;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::sync::{OnceLock, mpsc};
use std::thread::{self, Scope};
use std::time::{Duration, Instant};

use libc::{POLLIN, pid_t};
use tracegate_domain::Ending;

use super::broker::Broker;
use super::channel::{self, Report, Stage};
use super::disk::Disk;
use super::launch::Launch;
use super::scratch::Scratch;
use super::watchdog::{self, Limit};
use super::{keeper, setup, sys};
use crate::{Error, Outcome, Stream, Watcher};

/// How soon a cancellation is noticed.
const TICK: Duration = Duration::from_millis(25);
const CHUNK_BYTES: usize = 64 << 10;

#[derive(Clone, Copy)]
enum Stop {
    Cancelled,
    Over(Limit),
}

struct Run {
    keeper: pid_t,
    channel: UnixStream,
    stopped: OnceLock<Stop>,
}

struct Output<'a> {
    pipes: [(Stream, PipeReader); 2],
    watcher: &'a mut dyn Watcher,
    allowed: u64,
    buffer: Vec<u8>,
}

pub fn run(
    launch: &Launch,
    writable: &[PathBuf],
    scratch: &Scratch,
    watcher: &mut dyn Watcher,
) -> Result<Outcome, Error> {
    let started = Instant::now();
    let (limits, cgroup, shared) = (&launch.limits, launch.cgroup.as_ref(), scratch.shared());
    let measured: Vec<_> = writable.iter().cloned().chain([scratch.shared()]).collect();
    let mut disk = Disk::new(&measured, limits.disk_bytes, scratch.made_at);

    let open = || io::Result::Ok((UnixStream::pair()?, io::pipe()?, io::pipe()?));
    let ((channel, keepers_end), stdout, stderr) = open().map_err(setup("open its pipes"))?;
    let step = if launch.host.namespaces { "make a user namespace" } else { "start a process" };
    let keeper =
        keeper::start(launch, &keepers_end, [stdout.1.as_fd(), stderr.1.as_fd()]).map_err(setup(step))?;
    drop(keepers_end);
    let run = Run { keeper, channel, stopped: OnceLock::new() };
    // The writing ends stay open here too, so a pipe that is ready always has something to read.
    let pipes = [(Stream::Stdout, stdout.0), (Stream::Stderr, stderr.0)];
    let mut output = Output { pipes, watcher, allowed: limits.output_bytes, buffer: vec![0; CHUNK_BYTES] };

    let broker = Broker { keeper, writable: &measured, shared: &shared };
    let report = thread::scope(|scope| {
        // Should the watcher panic, this lets the other threads end.
        let _ending = EndOnDrop(&run);
        let _watching = [
            run.watch(scope, watchdog::memory_and_processes(keeper, limits, cgroup))?,
            run.watch(scope, || disk.is_over(Some(keeper)).then_some(Limit::Disk))?,
        ];
        run.follow(scope, &broker, &mut output)
    });
    let report = report.and_then(|report| output.drain(&run).map(|()| report)).map_err(Error::Lost)?;

    let passed =
        cgroup.and_then(|group| group.passed()).or_else(|| disk.is_over(None).then_some(Limit::Disk));
    let (ending, code, detail) =
        conclude(launch, report, run.stopped.get().copied().or(passed.map(Stop::Over)))?;
    Ok(Outcome { ending, code, detail, duration: started.elapsed() })
}

struct EndOnDrop<'a>(&'a Run);

impl Drop for EndOnDrop<'_> {
    fn drop(&mut self) {
        let _closed_already = self.0.channel.shutdown(Shutdown::Both);
        // The keeper exits last. This fails at once only in a program that has children reaped for it.
        let _ = sys::wait(self.0.keeper, 0);
    }
}

impl Run {
    fn stop(&self, reason: Stop) {
        self.stopped.get_or_init(|| reason);
        let _closed_already = self.channel.shutdown(Shutdown::Write);
    }

    /// Measures on a thread of its own until the result is dropped, so that a slow watcher lifts no limit.
    fn watch<'scope>(
        &'scope self,
        scope: &'scope Scope<'scope, '_>,
        measure: impl FnMut() -> Option<Limit> + Send + 'scope,
    ) -> io::Result<mpsc::Sender<()>> {
        let (watching, running) = mpsc::channel();
        let work = move || watchdog::watch(&running, measure).map(|limit| self.stop(Stop::Over(limit)));
        thread::Builder::new().spawn_scoped(scope, work).map(|_| watching)
    }

    /// Gives the first report of an end.
    fn follow<'scope>(
        &'scope self,
        scope: &'scope Scope<'scope, '_>,
        broker: &'scope Broker,
        output: &mut Output,
    ) -> io::Result<Option<Report>> {
        let mut end = None;
        loop {
            if output.watcher.is_cancelled() {
                self.stop(Stop::Cancelled);
            }
            let [stdout, stderr] = output.pipes.each_ref().map(|(_, pipe)| (pipe.as_fd(), POLLIN));
            let [stdout, stderr, reported] =
                sys::poll([stdout, stderr, (self.channel.as_fd(), POLLIN)], TICK)?;
            output.pass_on([stdout, stderr], self)?;
            if reported == 0 {
                continue;
            }
            match channel::receive(&self.channel)? {
                Some((Report::Listener, listener)) => {
                    let listener = listener.ok_or_else(|| io::Error::from_raw_os_error(libc::EMFILE))?;
                    thread::Builder::new().spawn_scoped(scope, || broker.serve(listener, &self.channel))?;
                }
                Some((report, _)) => end = end.or(Some(report)),
                None => return Ok(end),
            }
        }
    }
}

impl Output<'_> {
    fn pass_on(&mut self, ready: [i16; 2], run: &Run) -> io::Result<()> {
        for ((stream, pipe), _) in self.pipes.iter_mut().zip(ready).filter(|(_, ready)| *ready != 0) {
            let length = sys::retry(|| pipe.read(&mut self.buffer))? as u64;
            let passed = length.min(self.allowed);
            self.allowed -= passed;
            if passed < length {
                run.stop(Stop::Over(Limit::Output));
            }
            if passed > 0 {
                self.watcher.output(*stream, &self.buffer[..passed as usize]);
            }
        }
        Ok(())
    }

    fn drain(&mut self, run: &Run) -> io::Result<()> {
        loop {
            let ready =
                sys::poll(self.pipes.each_ref().map(|(_, pipe)| (pipe.as_fd(), POLLIN)), Duration::ZERO)?;
            let was_full = self.allowed == 0;
            self.pass_on(ready, run)?;
            if ready == [0, 0] || was_full {
                return Ok(());
            }
        }
    }
}

fn conclude(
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
        (Some(Report::Listener) | None, None) => {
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
