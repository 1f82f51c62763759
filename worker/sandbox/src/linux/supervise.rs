//! Our side of a run: passes its output on, watches its limits, and says how it ended.

use std::io::{self, PipeReader, Read};
use std::net::Shutdown;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::sync::{OnceLock, mpsc};
use std::thread::{self, Scope};
use std::time::{Duration, Instant};

use libc::{POLLIN, pid_t};

use super::broker::Broker;
use super::channel::{self, Report};
use super::disk::{self, Disk};
use super::ending::{Stop, conclude};
use super::launch::Launch;
use super::watchdog::{self, Limit};
use super::{keeper, setup, sys};
use crate::{Error, Outcome, Stream, Watcher};

/// How soon a cancellation is noticed.
const TICK: Duration = Duration::from_millis(25);
const CHUNK_BYTES: usize = 64 << 10;

struct Run {
    keeper: pid_t,
    channel: UnixStream,
    stopped: OnceLock<Stop>,
    scratch: OnceLock<OwnedFd>,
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
    shared: &Path,
    watcher: &mut dyn Watcher,
) -> Result<Outcome, Error> {
    let started = Instant::now();
    let (limits, cgroup) = (&launch.limits, launch.cgroup.as_ref());
    let mut disk = Disk::new(writable, limits.disk_bytes);

    let open = || io::Result::Ok((UnixStream::pair()?, io::pipe()?, io::pipe()?));
    let ((channel, keepers_end), stdout, stderr) = open().map_err(setup("open its pipes"))?;
    let step = if launch.host.namespaces { "make a user namespace" } else { "start a process" };
    let keeper =
        keeper::start(launch, &keepers_end, [stdout.1.as_fd(), stderr.1.as_fd()]).map_err(setup(step))?;
    drop(keepers_end);
    let run = Run { keeper, channel, stopped: OnceLock::new(), scratch: OnceLock::new() };
    let in_scratch = || run.scratch.get().map_or(0, disk::used_bytes);
    // The writing ends stay open here too, so a pipe that is ready always has something to read.
    let pipes = [(Stream::Stdout, stdout.0), (Stream::Stderr, stderr.0)];
    let mut output = Output { pipes, watcher, allowed: limits.output_bytes, buffer: vec![0; CHUNK_BYTES] };

    let broker = Broker { keeper, writable, shared };
    let report = thread::scope(|scope| {
        // Should the watcher panic, this lets the other threads end.
        let _ending = EndOnDrop(&run);
        let _watching = [
            run.watch(scope, watchdog::memory_and_processes(keeper, limits, cgroup, in_scratch))?,
            run.watch(scope, || disk.is_over(Some(keeper), in_scratch()).then_some(Limit::Disk))?,
        ];
        run.follow(scope, &broker, &mut output)
    });
    let report = report.and_then(|report| output.drain(&run).map(|()| report)).map_err(Error::Lost)?;

    let passed = cgroup.and_then(|group| group.passed());
    let passed = passed.or_else(|| (in_scratch() > limits.memory_bytes).then_some(Limit::Memory));
    let passed = passed.or_else(|| disk.is_over(None, in_scratch()).then_some(Limit::Disk));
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
                Some((Report::Listener | Report::Scratch, None)) => {
                    return Err(io::Error::from_raw_os_error(libc::EMFILE));
                }
                Some((Report::Scratch, Some(scratch))) => _ = self.scratch.set(scratch),
                Some((Report::Listener, Some(listener))) => {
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
