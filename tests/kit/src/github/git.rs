//! The git side of a hosted repository.

use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use tempfile::TempDir;

use crate::repo::{TestRepo, git_command, output, run};

pub(super) struct BareRepo(TempDir);

impl BareRepo {
    pub fn copy_of(source: &TestRepo) -> Self {
        let bare = Self(TempDir::new().expect("a temporary directory"));
        bare.git(&["init", "--quiet", "--bare", "--template=", "--initial-branch=main"]);
        if !source.git(&["for-each-ref", "--count=1"]).is_empty() {
            bare.receive(source, "refs/heads/*", "refs/heads/*");
            bare.git(&["fetch", "--quiet", "--tags", &source.path().to_string_lossy(), "HEAD"]);
        }
        bare
    }

    pub fn git(&self, args: &[&str]) -> String {
        run(git_command(self.0.path(), 0).args(args), b"")
    }

    /// The untrimmed output, if git succeeds.
    pub fn try_git(&self, args: &[&str]) -> Option<String> {
        let output = output(git_command(self.0.path(), 0).args(args), b"");
        output.status.success().then(|| String::from_utf8_lossy(&output.stdout).into_owned())
    }

    /// By its full id.
    pub fn has_commit(&self, sha: &str) -> bool {
        let is_id = sha.len() == 40 && sha.bytes().all(|byte| byte.is_ascii_hexdigit());
        is_id && self.try_git(&["cat-file", "-t", sha]).is_some_and(|kind| kind.trim() == "commit")
    }

    pub fn branch_tip(&self, branch: &str) -> String {
        self.git(&["rev-parse", "--verify", &format!("refs/heads/{branch}")])
    }

    /// Takes a push, forced or not.
    pub fn receive(&self, source: &TestRepo, from: &str, to: &str) {
        self.git(&[
            "fetch",
            "--quiet",
            "--no-tags",
            &source.path().to_string_lossy(),
            &format!("+{from}:{to}"),
        ]);
    }

    pub fn merge_commit(&self, base: &str, head: &str) -> String {
        let tree = self.git(&["merge-tree", "--write-tree", base, head]);
        self.git(&["commit-tree", &tree, "-p", base, "-p", head, "-m", "Merge pull request"])
    }

    pub fn merge(&self, branch: &str, head: &str) {
        let commit = self.merge_commit(&self.branch_tip(branch), head);
        self.git(&["update-ref", &format!("refs/heads/{branch}"), &commit]);
    }

    /// Answers a request for a pack or, without one, lists the refs.
    pub fn upload_pack(&self, request: Option<&[u8]>) -> Response {
        let mut command = git_command(self.0.path(), 0);
        command.args(["upload-pack", "--stateless-rpc"]);
        let (kind, preamble): (_, &[u8]) = if request.is_some() {
            ("result", b"")
        } else {
            command.arg("--advertise-refs");
            ("advertisement", b"001e# service=git-upload-pack\n0000")
        };
        let output = output(command.arg("."), request.unwrap_or_default());
        if output.stdout.is_empty() {
            return (StatusCode::INTERNAL_SERVER_ERROR, output.stderr).into_response();
        }
        let content_type = format!("application/x-git-upload-pack-{kind}");
        ([(CONTENT_TYPE, content_type)], [preamble, &output.stdout].concat()).into_response()
    }
}
