//! An index that builds on stored commits is the same as one made from nothing.
#![allow(clippy::unwrap_used)]

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tracegate_domain::{CommitSha, RepoId};
use tracegate_git::Repository;
use tracegate_index::Snapshot;
use tracegate_jobs::{Indexed, index_commit};
use tracegate_store::{Database, NewRepository, Origin, Payer, Store, now};
use tracegate_testkit::database::TestDatabase;
use tracegate_testkit::repo::TestRepo;

const PATHS: &[&str] = &["a.py", "b.py", "b/__init__.py", "a.js", "b.ts", "package.json", "a.txt", ".env"];
const PIECES: &[&str] = &[
    "def f(): return g()\n",
    "def g(): pass\n",
    "from a import f\nf()\n",
    "from b import *\ng()\n",
    "import b\nclass C(b.B):\n    def m(self): self.n()\n",
    "class B:\n    def n(self): pass\n",
    "export function f() { g() }\n",
    "import { f } from './a'\nf()\n",
    "\0",
];

/// A path, and its new text unless it is deleted.
type Edit = (&'static str, Option<String>);

fn edit() -> impl Strategy<Value = Edit> {
    let text = prop::collection::vec(prop::sample::select(PIECES), 0..3).prop_map(|pieces| pieces.concat());
    (prop::sample::select(PATHS), prop::option::weighted(0.8, text))
}

async fn enrol(store: &Store, name: &str) -> RepoId {
    let origin = Origin::Local { path: name.into() };
    let new = NewRepository { name: name.into(), origin, token_owner_id: None, payer: Payer::Nobody };
    store.db().create_repository(new).await.unwrap()
}

async fn index(store: &Store, repo: RepoId, source: &TestRepo, commit: CommitSha) -> Indexed {
    index_commit(store, repo, &Repository::open(source.path()).unwrap(), commit, &|_| ()).await.unwrap()
}

fn assert_same(one: &Snapshot, other: &Snapshot) {
    let facts = |snapshot: &Snapshot| {
        Vec::from_iter(snapshot.files().iter().map(|file| (file.path.clone(), file.facts.clone())))
    };
    assert_eq!(facts(one), facts(other));
    assert_eq!(one.graph().edges(), other.graph().edges());
}

#[tokio::main(flavor = "current_thread")]
async fn replay(commits: Vec<(Vec<Edit>, bool)>) {
    let (database, source) = (TestDatabase::new().await, TestRepo::new());
    let store = Store::connect(&Database::Url(database.url().into())).await.unwrap();
    store.migrate().await.unwrap();
    let growing = enrol(&store, "growing").await;
    source.write("main.py", "from a import f\nimport b\nf(b.g())\n");
    for (edits, collects) in commits {
        for (path, text) in edits {
            source.write(path, text.as_deref().unwrap_or_default());
            if text.is_none() {
                source.remove(path);
            }
        }
        let (sha, before) = (source.commit("Change"), now());
        let commit = sha.parse().unwrap();
        let fresh_repo = enrol(&store, &sha).await;
        let fresh = index(&store, fresh_repo, &source, commit).await;
        assert_same(&index(&store, growing, &source, commit).await.snapshot, &fresh.snapshot);
        if collects {
            store.collect(growing, before).await.unwrap();
        }
        let stored = store.snapshot(growing, commit).await.unwrap().unwrap();
        assert_same(&stored.snapshot, &fresh.snapshot);
        assert_eq!(stored.files, fresh.files);
        let texts = async |repo| store.db().texts_of(repo, &fresh.files).await.unwrap();
        assert_eq!(texts(growing).await, texts(fresh_repo).await);
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 12,
        rng_seed: RngSeed::Fixed(4),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn each_next_commit_has_the_edges_and_texts_of_a_fresh_index(
        commits in prop::collection::vec((prop::collection::vec(edit(), 1..5), any::<bool>()), 2..5),
    ) {
        replay(commits);
    }
}
