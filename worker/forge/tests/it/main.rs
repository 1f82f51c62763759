//! The GitHub client against the fake GitHub.

#![allow(clippy::unwrap_used)]

mod discussion;
mod failures;
mod hooks;
mod pulls;

use tracegate_domain::ForgeKind;
use tracegate_forge::{Forge, connect};
use tracegate_net::{Network, ProxySettings};
use tracegate_testkit::github::{FakeGitHub, FakePull, HostedRepo, NewPull};
use tracegate_testkit::repo::TestRepo;
use url::Url;

const NAME: &str = "acme/shop";
const TOKEN: &str = "token-of-the-maintainer";

/// A public repository with the branches `main` and `feature`, and a client with its maintainer's token.
struct Scene {
    repo: TestRepo,
    fake: FakeGitHub,
    hosted: HostedRepo,
    github: Box<dyn Forge>,
}

impl Scene {
    async fn start() -> Self {
        let (repo, fake) = (TestRepo::new(), FakeGitHub::start().await);
        repo.write("a.py", "one\n").commit("First");
        let hosted = fake.add_repository(NAME, &repo);
        repo.branch("feature").write("a.py", "two\n").commit("Second");
        fake.add_token(TOKEN, "maintainer");
        Self { github: client(&fake.url(), Some(TOKEN)), repo, fake, hosted }
    }

    async fn open(&self, adjust: impl FnOnce(NewPull) -> NewPull) -> FakePull {
        self.hosted.open_pull(&self.repo, adjust(NewPull::from_branch("feature"))).await
    }

    fn statuses(&self) -> Vec<u16> {
        self.fake.requests().iter().map(|request| request.status).collect()
    }
}

fn direct() -> Network {
    Network::with_proxies(None, &ProxySettings::default()).unwrap()
}

fn client(url: &Url, token: Option<&str>) -> Box<dyn Forge> {
    connect(direct().unrestricted().unwrap(), ForgeKind::Github, url, token.map(Into::into)).unwrap()
}
