use std::fs;
use std::path::Path;

use axum::Router;
use axum::extract::OriginalUri;
use axum::response::{Html, Redirect};
use tokio::runtime::Runtime;
use tracegate_domain::{CauseKind, EgressPolicy};
use tracegate_git::{GitError, Remote, RemoteRefs};
use tracegate_net::{Client, Network, ProxySettings};
use tracegate_testkit::github::{FakeGitHub, HostedRepo, NewPull, Outage};
use tracegate_testkit::proxy::{LoopbackServer, RecordingProxy, TlsFront};
use tracegate_testkit::repo::TestRepo;
use url::Url;

use crate::{fetch, new_mirror, seeded, sha};

const TOKEN: &str = "token-of-the-maintainer";
const MAIN: &[&str] = &["refs/heads/main"];

struct Scene {
    repo: TestRepo,
    github: FakeGitHub,
    hosted: HostedRepo,
    client: Client,
    runtime: Runtime,
}

impl Scene {
    fn new() -> Self {
        let (runtime, repo) = (Runtime::new().unwrap(), seeded());
        let github = runtime.block_on(FakeGitHub::start());
        github.add_token(TOKEN, "maintainer");
        let hosted = github.add_repository("acme/shop", &repo);
        Self { repo, github, hosted, client: direct().unrestricted().unwrap(), runtime }
    }

    fn remote_at(&self, url: Url, token: Option<&str>) -> Remote {
        let (client, runtime) = (self.client.clone(), self.runtime.handle().clone());
        Remote::Http { url, token: token.map(Into::into), client, runtime }
    }

    fn remote(&self, token: Option<&str>) -> Remote {
        self.remote_at(self.hosted.clone_url(), token)
    }

    fn serve(&self, router: Router) -> LoopbackServer {
        self.runtime.block_on(LoopbackServer::start(router))
    }
}

fn direct() -> Network {
    Network::with_proxies(None, &ProxySettings::default()).unwrap()
}

fn mentions(path: &Path, text: &str) -> bool {
    match fs::read_dir(path) {
        Ok(mut entries) => entries.any(|entry| mentions(&entry.unwrap().path(), text)),
        Err(_) => String::from_utf8_lossy(&fs::read(path).unwrap()).contains(text),
    }
}

#[test]
fn a_forks_pull_request_is_fetched_and_follows_a_force_push() {
    let (scene, (_dir, mirror)) = (Scene::new(), new_mirror());
    let (repo, refs) = (&scene.repo, ["refs/pull/1/head", "refs/heads/main"]);
    // Enough commits that the second fetch takes several rounds to find common ground.
    repo.branch("feature");
    for step in 0..25 {
        repo.git(&["commit", "--allow-empty", "-m", &step.to_string()]);
    }
    let pull =
        scene.runtime.block_on(scene.hosted.open_pull(repo, NewPull::from_branch("feature").by_outsider()));
    fetch(&mirror, &scene.remote(None), &refs).unwrap();
    assert_eq!(mirror.resolve(refs[0]).unwrap(), sha(&pull.head()));

    repo.git(&["reset", "--hard", "main"]);
    let head = sha(&repo.write("b.py", "two\n").commit("Again"));
    scene.runtime.block_on(pull.push(repo));
    scene.hosted.git(&["gc", "--quiet", "--prune=now"]);
    fetch(&mirror, &scene.remote(None), &refs).unwrap();
    assert_eq!(mirror.resolve(refs[0]).unwrap(), head);
    assert_eq!(mirror.blob(mirror.tree(head).unwrap()[1].blob).unwrap(), b"two\n");

    let before = scene.github.requests().len();
    fetch(&mirror, &scene.remote(None), &refs).unwrap();
    assert_eq!(scene.github.requests().len(), before + 1);
}

#[test]
fn a_private_repository_needs_its_token_which_never_reaches_the_disk() {
    let (scene, (dir, mirror)) = (Scene::new(), new_mirror());
    scene.hosted.make_private(&["maintainer"]);
    scene.github.add_token("other", "stranger");
    let attempt = |token| fetch(&mirror, &scene.remote(token), MAIN);
    assert!(matches!(attempt(None), Err(GitError::TokenNeeded { .. })));
    assert!(matches!(attempt(Some("wrong")), Err(GitError::TokenRefused { .. })));
    assert!(matches!(attempt(Some("other")), Err(GitError::RemoteNotFound { .. })));
    attempt(Some(TOKEN)).unwrap();

    assert!(mentions(dir.path(), &scene.repo.sha("main")));
    assert!(!mentions(dir.path(), TOKEN) && !mentions(dir.path(), "127.0.0.1"));
    let mut url = scene.hosted.clone_url();
    url.set_username(TOKEN).unwrap();
    let remote = scene.remote_at(url, None);
    assert!(!format!("{remote:?} {:?}", remote.refs().unwrap_err()).contains(TOKEN));
}

#[test]
fn a_rename_keeps_the_token_and_a_move_to_another_origin_drops_it() {
    let (scene, (_dir, mirror)) = (Scene::new(), new_mirror());
    let old = scene.remote(Some(TOKEN));
    scene.hosted.rename("acme/store");
    fetch(&mirror, &old, MAIN).unwrap();
    let requests = scene.github.requests();
    assert_eq!(requests.iter().map(|request| request.status).collect::<Vec<_>>(), [301, 200, 200]);
    assert!(requests.iter().all(|request| request.token.as_deref() == Some(TOKEN)));

    let github = scene.github.address();
    let redirect = async move |uri: OriginalUri| Redirect::permanent(&format!("http://{github}{}", uri.0));
    let (former_host, (_dir, mirror)) = (scene.serve(Router::new().fallback(redirect)), new_mirror());
    fetch(&mirror, &scene.remote_at(former_host.url().join("acme/store/").unwrap(), Some(TOKEN)), MAIN)
        .unwrap();
    let later = scene.github.requests().split_off(3);
    assert_eq!(later.into_iter().map(|request| request.token).collect::<Vec<_>>(), [None, None]);
}

#[test]
fn git_obeys_the_policy_the_proxy_and_the_ca_bundle() {
    let (mut scene, (_dir, mirror)) = (Scene::new(), new_mirror());
    scene.client = direct().client(&EgressPolicy::default()).unwrap();
    assert_eq!(fetch(&mirror, &scene.remote(None), MAIN).unwrap_err().cause().kind, CauseKind::Egress);
    assert!(scene.github.requests().is_empty());

    let front = scene.runtime.block_on(TlsFront::start(scene.github.address(), &[]));
    let proxy = scene.runtime.block_on(RecordingProxy::start(front.address()));
    let settings = ProxySettings { https: Some(proxy.url()), ..Default::default() };
    let mut attempt = |bundle| {
        scene.client = Network::with_proxies(bundle, &settings).unwrap().unrestricted().unwrap();
        fetch(&mirror, &scene.remote_at(front.url().join("acme/shop.git").unwrap(), None), MAIN)
    };
    assert!(attempt(None).unwrap_err().to_string().contains("CA bundle"));
    attempt(Some(front.ca_pem())).unwrap();
    assert_eq!(proxy.targets()[..2], [front.address().to_string(), front.address().to_string()]);
}

#[test]
fn outages_are_transient_and_a_web_page_is_not_a_repository() {
    let scene = Scene::new();
    scene.github.fail_next(1, Outage::Status(502));
    assert!(scene.remote(None).refs().unwrap_err().is_transient());

    let page = scene.serve(Router::new().fallback(async || Html("Sign in")));
    assert!(matches!(scene.remote_at(page.url(), None).refs(), Err(GitError::NotGit { .. })));
}

#[test]
fn a_list_of_refs_that_is_cut_off_or_garbled_is_an_error() {
    let scene = Scene::new();
    let content_type = [("content-type", "application/x-git-upload-pack-advertisement")];
    for body in
        ["", "nonsense", "001e# service=git-upload-pack\n0000", "001e# service=git-upload-pack\n0000003f12"]
    {
        let server = scene.serve(Router::new().fallback(async move || (content_type, body)));
        assert!(matches!(scene.remote_at(server.url(), None).refs(), Err(GitError::Fetch(_))), "{body}");
    }
}

#[test]
fn empty_repositories_and_refs_that_are_not_utf8_are_no_obstacle() {
    let (scene, (_dir, mirror)) = (Scene::new(), new_mirror());
    let empty = scene.github.add_repository("acme/empty", &TestRepo::new());
    assert_eq!(scene.remote_at(empty.clone_url(), None).refs().unwrap(), RemoteRefs::default());

    let update = [b"create refs/heads/caf\xe9 ", scene.repo.tag("v1").sha("main").as_bytes(), b"\n"].concat();
    scene.repo.git_with_input(&["update-ref", "--stdin"], &update);
    let remote = scene.remote_at(scene.github.add_repository("acme/latin", &scene.repo).clone_url(), None);
    let expected = RemoteRefs {
        default_branch: Some("main".into()),
        branches: vec!["main".into()],
        tags: vec!["v1".into()],
        tips: [("main".into(), scene.repo.sha("main"))].into(),
        ..RemoteRefs::default()
    };
    assert_eq!(remote.refs().unwrap(), expected);
    fetch(&mirror, &remote, &["refs/heads/*"]).unwrap();
    assert_eq!(mirror.resolve("main").unwrap(), sha(&scene.repo.sha("main")));
}
