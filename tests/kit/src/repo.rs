//! Real repositories, built with the git command. The same steps always give the same commit ids.

use std::fs;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering};

use tempfile::TempDir;

const FIRST_COMMIT_TIME: u64 = 1_700_000_000;

/// A work tree in a temporary directory, on the branch `main`.
pub struct TestRepo {
    dir: TempDir,
    commits: AtomicU64,
}

impl Default for TestRepo {
    fn default() -> Self {
        Self::new()
    }
}

impl TestRepo {
    pub fn new() -> Self {
        let repo = Self { dir: TempDir::new().expect("a temporary directory"), commits: AtomicU64::new(0) };
        repo.git(&["init", "--quiet", "--template=", "--initial-branch=main"]);
        repo
    }

    pub fn path(&self) -> &Path {
        self.dir.path()
    }

    /// Replaces whatever is at `path` with a file.
    pub fn write(&self, path: impl AsRef<Path>, bytes: impl AsRef<[u8]>) -> &Self {
        let path = self.prepare(path);
        if !path.symlink_metadata().is_ok_and(|found| found.is_file()) {
            clear(&path);
        }
        fs::write(path, bytes).expect("the file is written");
        self
    }

    /// Removes a file, link, submodule or folder.
    pub fn remove(&self, path: impl AsRef<Path>) -> &Self {
        assert!(clear(&self.path().join(&path)), "{} does not exist", path.as_ref().display());
        self
    }

    pub fn rename(&self, from: impl AsRef<Path>, to: impl AsRef<Path>) -> &Self {
        fs::rename(self.path().join(from), self.prepare(to)).expect("the file is renamed");
        self
    }

    /// Replaces whatever is at `path` with a link.
    pub fn symlink(&self, path: impl AsRef<Path>, target: impl AsRef<Path>) -> &Self {
        let path = self.prepare(path);
        clear(&path);
        std::os::unix::fs::symlink(target, path).expect("the link is made");
        self
    }

    pub fn make_executable(&self, path: impl AsRef<Path>) -> &Self {
        let mode = fs::Permissions::from_mode(0o755);
        fs::set_permissions(self.path().join(path), mode).expect("the mode is set");
        self
    }

    /// Replaces whatever is at `path` with a submodule at `commit`, which need not exist anywhere.
    pub fn submodule(&self, path: &str, commit: &str) -> &Self {
        let folder = self.prepare(path);
        clear(&folder);
        fs::create_dir(folder).expect("the submodule's folder is made");
        self.git(&["update-index", "--add", "--replace", "--cacheinfo", &format!("160000,{commit},{path}")]);
        self
    }

    /// Commits the whole work tree, ignored files too, and returns the commit's id.
    pub fn commit(&self, message: &str) -> String {
        self.git(&["add", "--all", "--force"]);
        self.record(&["commit", "--quiet", "--allow-empty", "--message", message])
    }

    /// Starts a branch at the current commit, and switches to it.
    pub fn branch(&self, name: &str) -> &Self {
        self.git(&["checkout", "--quiet", "-b", name]);
        self
    }

    pub fn checkout(&self, revision: &str) -> &Self {
        self.git(&["checkout", "--quiet", revision]);
        self
    }

    /// Merges `revision` into the current branch, and returns the merge commit's id.
    pub fn merge(&self, revision: &str) -> String {
        self.record(&["merge", "--quiet", "--no-ff", "--no-edit", revision])
    }

    /// Puts an annotated tag on the current commit.
    pub fn tag(&self, name: &str) -> &Self {
        self.git(&["tag", "--annotate", "--message", name, name]);
        self
    }

    /// The id of the commit that `revision` names.
    pub fn sha(&self, revision: &str) -> String {
        self.git(&["rev-parse", "--verify", &format!("{revision}^{{commit}}")])
    }

    /// Runs git, which must succeed, and returns its trimmed output.
    pub fn git(&self, args: &[&str]) -> String {
        self.git_with_input(args, b"")
    }

    pub fn git_with_input(&self, args: &[&str], input: &[u8]) -> String {
        run(git_command(self.path(), self.commits.load(Ordering::Relaxed)).args(args), input)
    }

    fn record(&self, args: &[&str]) -> String {
        self.commits.fetch_add(1, Ordering::Relaxed);
        self.git(args);
        self.sha("HEAD")
    }

    fn prepare(&self, path: impl AsRef<Path>) -> PathBuf {
        let path = self.path().join(path);
        fs::create_dir_all(path.parent().expect("a parent folder")).expect("the folder is made");
        path
    }
}

/// Whether there was something to remove.
fn clear(path: &Path) -> bool {
    fs::remove_file(path).or_else(|_| fs::remove_dir_all(path)).is_ok()
}

/// git without the user's settings, on a clock that has advanced by `minutes`.
pub(crate) fn git_command(dir: &Path, minutes: u64) -> Command {
    // Given a bare name and a `PATH`, `Command` forks, which is slow in a large process.
    static GIT: LazyLock<PathBuf> = LazyLock::new(|| {
        let path = std::env::var_os("PATH").unwrap_or_default();
        let mut candidates = std::env::split_paths(&path).map(|folder| folder.join("git"));
        candidates.find(|program| program.is_file()).expect("git is installed")
    });
    let mut command = Command::new(&*GIT);
    command.current_dir(dir).env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
    command.env("GIT_CONFIG_NOSYSTEM", "1").args(["-c", "maintenance.auto=false", "-c", "core.fsync=none"]);
    for role in ["AUTHOR", "COMMITTER"] {
        command.env(format!("GIT_{role}_NAME"), "author");
        command.env(format!("GIT_{role}_EMAIL"), "author@example.com");
        command.env(format!("GIT_{role}_DATE"), format!("{} +0000", FIRST_COMMIT_TIME + minutes * 60));
    }
    command
}

pub(crate) fn output(command: &mut Command, input: &[u8]) -> std::process::Output {
    let piped = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = piped.spawn().expect("git is installed");
    let mut stdin = child.stdin.take().expect("a pipe");
    std::thread::scope(|scope| {
        // git may stop reading early, and then its exit status tells why.
        scope.spawn(move || stdin.write_all(input));
        child.wait_with_output().expect("git ends")
    })
}

pub(crate) fn run(command: &mut Command, input: &[u8]) -> String {
    let output = output(command, input);
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    assert!(output.status.success(), "git {:?} failed: {stderr}{stdout}", command.get_args());
    stdout.trim().to_owned()
}
