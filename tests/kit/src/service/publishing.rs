//! A team that lets TraceGate write on its forge.

use serde_json::{Value, json};

use super::{Team, eventually};
use crate::github::{FakePull, Installation, NewPull};
use crate::reviewer::{Fault, Reviewer};

impl Team {
    pub async fn publish(&self, mode: &str) {
        self.admin.put(&self.api("/publishing"), json!({"mode": mode})).await.expect(204);
    }

    /// The state of publishing, once its `runs`th review has ended and the forge has had all that it will get.
    pub async fn published(&self, pull: &FakePull, runs: usize) -> Value {
        let run = self.run(pull, runs).await;
        let has_ended = |report: &Value| !["queued", "running"].map(Value::from).contains(&report["status"]);
        self.admin.read_when(&self.run_api(&run, ""), has_ended).await;
        self.admin.read_when(&self.pull_api(pull, "/publication"), |state| state["busy"] == false).await
    }

    /// Opens a pull request that adds `count` lines, each with a fault of its own.
    pub async fn open_with_faults(&self, count: usize, title: impl Fn(usize) -> String) -> FakePull {
        let line = |at: usize| format!("rate_{at:03} = {at} / 0");
        let code: String = (0..count).map(|at| format!("def rate{at}():\n    {}\n\n\n", line(at))).collect();
        let faults = (0..count).map(|at| (format!("rates{}.py", at / 10), at));
        let faults: Vec<_> =
            faults.map(|(path, at)| Fault::new(&path, &line(at), &title(at), "medium")).collect();
        self.provider.set_script(Reviewer::new(faults).script());
        self.source.checkout("main").branch("rates");
        for (file, part) in code.split_inclusive("\n\n\n").collect::<Vec<_>>().chunks(10).enumerate() {
            self.source.write(format!("rates{file}.py"), part.concat());
        }
        self.source.commit("Add the rates");
        self.hosted.open_pull(&self.source, NewPull::from_branch("rates")).await
    }

    /// Goes through the manifest flow, as the administrator's browser would.
    pub async fn create_app(&self) {
        let egress = json!({"listed": [self.github.url(), self.provider.base_url()], "listed_only": false});
        let settings = json!({"egress": egress, "shared_daily_tokens": 1_000_000});
        self.admin.put("/api/v1/admin/settings", settings).await.expect(204);
        let page = self
            .admin
            .get(&format!("/admin/github-app?organisation=acme&host={}", self.github.url()))
            .await
            .expect(200)
            .text;
        let after =
            |text: &str| page.split_once(text).and_then(|(_, rest)| rest.split_once('"')).expect("a form").0;
        let manifest = after("name=\"manifest\" value=\"").replace("&#34;", "\"");
        let target = format!("{}{}", self.github.url(), after(&format!("action=\"{}", self.github.url())));
        let back = self.github.submit_manifest(target, manifest).await;
        assert!(self.admin.get(&back).await.expect(303).header("location").ends_with("/installations/new"));
    }

    /// Installs the App on the shop, whose reviews the administrator then pays for.
    pub async fn install_app(&mut self) -> Installation {
        let installation = self.github.install("acme", &[&self.hosted]).await;
        self.repo = eventually(async || {
            let all = self.admin.read("/api/v1/repositories").await;
            all[0]["id"].as_i64().filter(|_| !all[0]["synced_at"].is_null()).ok_or(all.to_string())
        })
        .await;
        self.admin.put(&self.api("/payer"), json!({"payer": "mine"})).await.expect(204);
        installation
    }
}
