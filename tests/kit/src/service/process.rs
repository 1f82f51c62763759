use std::fs::{self, File};
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus, Stdio};

use tempfile::TempDir;

use super::{Person, eventually};

const LINES_SHOWN: usize = 40;

/// Killed when dropped. A test that fails shows the end of its output.
pub struct Process {
    child: Child,
    home: TempDir,
}

impl Process {
    pub(super) fn spawn(mut command: Command, home: TempDir) -> Self {
        let file = |name| File::create(home.path().join(name)).expect("a file for the output");
        command.current_dir(home.path()).stdin(Stdio::null()).stdout(file("stdout")).stderr(file("stderr"));
        Self { child: command.spawn().expect("the program starts"), home }
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn data_dir(&self) -> PathBuf {
        self.home.path().join("data")
    }

    /// In bytes: a size from Linux's status of the process, such as `VmRSS` or `RssAnon`.
    pub fn memory(&self, field: &str) -> u64 {
        let status = fs::read_to_string(format!("/proc/{}/status", self.id())).expect("Linux");
        let size =
            status.lines().find_map(|line| line.strip_prefix(field)?.strip_prefix(':')?.strip_suffix("kB"));
        size.and_then(|size| size.trim().parse::<u64>().ok()).expect("a size") * 1024
    }

    pub fn stdout(&self) -> String {
        self.read("stdout")
    }

    /// Standard output, then the log.
    pub fn output(&self) -> String {
        self.stdout() + &self.read("stderr")
    }

    fn read(&self, name: &str) -> String {
        String::from_utf8_lossy(&fs::read(self.home.path().join(name)).expect("the output")).into_owned()
    }

    /// Waits for a whole line of standard output that holds `text`.
    pub async fn line_with(&mut self, text: &str) -> String {
        eventually(async || {
            let ended = self.child.try_wait().expect("a status");
            let stdout = self.stdout();
            let line = stdout.split_inclusive('\n').find(|line| line.contains(text) && line.ends_with('\n'));
            assert!(line.is_some() || ended.is_none(), "the program ended before it said `{text}`");
            line.map(str::to_owned).ok_or_else(|| format!("no line with `{text}`"))
        })
        .await
    }

    /// A client of the port that `TRACEGATE_METRICS_LISTEN` opened.
    pub async fn metrics_port(&mut self) -> Person {
        let line = self.line_with("Metrics are at ").await;
        Person::at(line.split_whitespace().last().and_then(|url| url.parse().ok()).expect("a URL"))
    }

    /// Where it listens, once a server has said so.
    pub fn service_url(&self) -> Option<url::Url> {
        let stdout = self.stdout();
        let (address, _) = stdout.split_once("Listening on ")?.1.split_once('\n')?;
        format!("http://{address}").parse().ok()
    }

    pub fn has_ended(&mut self) -> bool {
        self.child.try_wait().expect("a status").is_some()
    }

    pub async fn exit(&mut self) -> ExitStatus {
        eventually(async || {
            self.child.try_wait().expect("a status").ok_or_else(|| "it still runs".to_owned())
        })
        .await
    }

    /// Like [`Self::exit`], but it blocks the thread, and so returns at the very moment.
    pub fn wait(&mut self) -> ExitStatus {
        self.child.wait().expect("a status")
    }

    /// SIGTERM.
    pub async fn terminate(&mut self) -> ExitStatus {
        let sent = Command::new("sh").args(["-c", r#"kill -s TERM "$0""#, &self.id().to_string()]).status();
        assert!(sent.expect("a shell").success());
        self.exit().await
    }

    /// SIGKILL.
    pub fn kill(&mut self) {
        self.child.kill().and_then(|()| self.child.wait()).expect("the process ends");
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
        if std::thread::panicking() {
            let output = self.output();
            let lines: Vec<_> = output.lines().collect();
            eprintln!(
                "--- process {}\n{}",
                self.id(),
                lines[lines.len().saturating_sub(LINES_SHOWN)..].join("\n")
            );
        }
    }
}
