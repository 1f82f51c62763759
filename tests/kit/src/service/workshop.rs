//! The shop with a test suite that needs only `sh`, and a scripted model that patches it.

use serde_json::{Value, json};

use super::{FAULTY_LINE, Person, Reply, Service, Team, reviewer, shop};
use crate::github::{FakePull, NewPull};
use crate::provider::{Answer, ProviderRequest};
use crate::repo::TestRepo;
use crate::reviewer::{ModelNode, Reviewer};

const RUNNER: &str = r#"echo "TAP version 13"
count=0 status=0
for case in tests/cases/*.sh; do
    count=$((count + 1))
    if sh "$case"; then echo "ok $count - ${case##*/}"; else echo "not ok $count - ${case##*/}"; status=1; fi
done
echo "1..$count"
exit $status
"#;

/// Fails while the cart is faulty.
pub const REGRESSION_TEST: (&str, &str) = ("tests/cases/first_item.sh", "! grep -F 'items[1:]' cart.py\n");

/// Each file of `tests/cases` is a test.
pub fn tested_shop() -> TestRepo {
    let source = shop();
    source.write(".tracegate.yaml", "validation:\n  - test: sh tests/run.sh\n").write("tests/run.sh", RUNNER);
    source.write("tests/cases/tax.sh", "grep -q 'TAX = 20' cart.py\n").commit("Test the shop");
    source
}

/// What `git diff` prints for these new texts. The work tree stays as it is.
pub fn diff_of(source: &TestRepo, files: &[(&str, &str)]) -> String {
    for (path, text) in files {
        source.write(path, text);
    }
    source.git(&["add", "--all"]);
    let folder = tempfile::tempdir().expect("a folder");
    let file = folder.path().join("patch");
    source.git(&["diff", "--cached", &format!("--output={}", file.display())]);
    source.git(&["reset", "--hard"]);
    std::fs::read_to_string(file).expect("the patch")
}

pub fn edit(path: &str, find: &str, replace: &str) -> Value {
    json!({"path": path, "find": find, "replace": replace})
}

/// The fix of the faulty cart, and its test.
pub fn right_edits() -> Vec<Value> {
    vec![
        edit("cart.py", FAULTY_LINE, &FAULTY_LINE.replace("[1:]", "")),
        edit(REGRESSION_TEST.0, "", REGRESSION_TEST.1),
    ]
}

/// Answers as `reviewer` does, and writes these patches one after the other. The last is repeated.
pub fn author(
    reviewer: Reviewer,
    mut patches: Vec<Vec<Value>>,
) -> impl FnMut(&ProviderRequest) -> Answer + Send + 'static {
    reviewer.script_with(ModelNode::FixAuthor, move |_| {
        let edits = if patches.len() > 1 { patches.remove(0) } else { patches[0].clone() };
        Answer::json(json!({"edits": edits, "rationale": "It mends the line that the finding quotes."}))
    })
}

impl Team {
    /// Around `source`, which is a [`tested_shop`]. Its pull request has one open finding, with the id 1.
    pub async fn with_finding(service: Service, source: TestRepo) -> (Self, FakePull) {
        let mut team = Self::before_enrolment(service, source).await;
        team.admin.use_token(&team.github, super::FORGE_TOKEN).await;
        team.enrol().await;
        let pull = team.open(NewPull::from_branch("faulty").titled("Tidy the totals")).await;
        team.review_of(&pull, "complete").await;
        team.provider.set_script(author(reviewer(), vec![right_edits()]));
        (team, pull)
    }

    /// A session, once no worker has it. Fails unless it then has `status`.
    pub async fn fix_when(&self, id: i64, status: &str) -> Value {
        let is_at_rest = |fix: &Value| fix["status"] != "proposing" && fix["status"] != "proving";
        let fix = self.admin.read_when(&self.api(&format!("/fixes/{id}")), is_at_rest).await;
        assert_eq!(fix["status"], status, "{fix:#}");
        fix
    }

    /// Starts a session for the first finding, and returns it when it waits for its confirmation.
    pub async fn proposal(&self, request: Value) -> Value {
        let fix = self.admin.post(&self.api("/findings/1/fixes"), request).await.expect(202).json();
        self.fix_when(super::id(&fix), "awaiting_confirmation").await
    }

    /// With the version and the token that `fix` was read with.
    pub async fn confirm(&self, person: &Person, fix: &Value) -> Reply {
        let consent = json!({"version": fix["version"], "token": fix["confirmation"]["token"]});
        person.post(&self.api(&format!("/fixes/{}/confirm", fix["id"])), consent).await
    }
}
