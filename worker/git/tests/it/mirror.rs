use std::fs;
use std::path::PathBuf;

use tracegate_git::{GitError, Remote, RemoteRefs, Repository};
use tracegate_testkit::repo::TestRepo;

use crate::{fetch, new_mirror, open, seeded, sha};

const EVERYTHING: &[&str] = &["refs/heads/*", "refs/tags/*"];

fn local(repo: &TestRepo) -> Remote {
    Remote::Local(repo.path().into())
}

fn packs(mirror: &Repository) -> Vec<PathBuf> {
    let files =
        fs::read_dir(mirror.location().join("objects/pack")).unwrap().map(|entry| entry.unwrap().path());
    files.filter(|path| path.extension().is_some_and(|extension| extension == "pack")).collect()
}

#[test]
fn refs_follow_the_remote_through_rewinds_deletions_and_name_clashes() {
    let (repo, (_dir, mirror)) = (seeded(), new_mirror());
    let rewound = sha(&repo.tag("v1").branch("fix").branch("gone").checkout("main").commit("Rewound"));
    fetch(&mirror, &local(&repo), EVERYTHING).unwrap();
    assert_eq!(mirror.resolve("HEAD").unwrap(), rewound);

    repo.git(&["reset", "--hard", "v1"]);
    repo.git(&["branch", "-D", "gone"]);
    repo.git(&["branch", "-m", "fix", "fix/typo"]);
    fetch(&mirror, &local(&repo), &["refs/heads/fix/typo"]).unwrap();
    assert!(mirror.resolve("gone").is_ok());
    fetch(&mirror, &local(&repo), EVERYTHING).unwrap();
    for name in ["main", "v1", "fix/typo"] {
        assert_eq!(mirror.resolve(name).unwrap(), sha(&repo.sha("v1")));
    }
    assert!(mirror.resolve("gone").is_err() && mirror.has_commit(rewound));

    let branches = vec!["fix/typo".into(), "main".into()];
    let expected = RemoteRefs {
        default_branch: Some("main".into()),
        tips: ["fix/typo", "main"].map(|name| (name.into(), repo.sha(name))).into(),
        branches,
        tags: vec!["v1".into()],
        ..RemoteRefs::default()
    };
    assert_eq!(local(&repo).refs().unwrap(), expected);
}

#[test]
fn a_fetch_refuses_missing_and_malformed_refs_and_never_writes_to_a_work_tree() {
    let (repo, (_dir, mirror)) = (seeded(), new_mirror());
    assert!(matches!(fetch(&mirror, &local(&repo), &["refs/heads/nope"]), Err(GitError::MissingRef(_))));
    for (name, may_come) in [("refs/heads/nope", false), ("refs/pull/9/head", true)] {
        assert_eq!(fetch(&mirror, &local(&repo), &[name]).unwrap_err().is_transient(), may_come);
    }
    for name in ["main", "refs/heads/a:refs/heads/b", "refs/../config", "refs/*/*", "refs/heads/\0"] {
        assert!(matches!(fetch(&mirror, &local(&repo), &[name]), Err(GitError::InvalidRef(_))), "{name}");
    }
    assert!(matches!(
        fetch(&open(&seeded()), &local(&repo), EVERYTHING),
        Err(GitError::MirrorUnwritable { .. })
    ));

    let empty = TestRepo::new();
    assert_eq!(local(&empty).refs().unwrap(), RemoteRefs::default());
    fetch(&mirror, &local(&empty), EVERYTHING).unwrap();
}

#[test]
fn what_a_killed_fetch_left_behind_is_cleared() {
    let (repo, (_dir, mirror)) = (seeded(), new_mirror());
    fetch(&mirror, &local(&repo), EVERYTHING).unwrap();
    let leftovers = ["HEAD.lock", "packed-refs.lock", "refs/heads/main.lock", "objects/pack/pack_git2_0123"]
        .map(|name| mirror.location().join(name));
    leftovers.iter().for_each(|path| fs::write(path, "half").unwrap());

    let head = sha(&repo.commit("Second"));
    fetch(&mirror, &local(&repo), EVERYTHING).unwrap();
    assert_eq!(mirror.resolve("main").unwrap(), head);
    assert!(leftovers.iter().all(|path| !path.exists()));
}

#[test]
fn a_damaged_mirror_is_rebuilt() {
    let damages: [fn(&Repository); 6] = [
        |mirror| fs::remove_file(mirror.location().join("HEAD")).unwrap(),
        |mirror| fs::write(mirror.location().join("HEAD"), "").unwrap(),
        |mirror| fs::write(mirror.location().join("config"), "[broken").unwrap(),
        |mirror| fs::write(mirror.location().join("refs/heads/main"), "").unwrap(),
        |mirror| fs::remove_file(&packs(mirror)[0]).unwrap(),
        |mirror| fs::remove_dir_all(mirror.location()).unwrap(),
    ];
    let repo = seeded();
    for damage in damages {
        let (_dir, mirror) = new_mirror();
        fetch(&mirror, &local(&repo), EVERYTHING).unwrap();
        damage(&mirror);
        let mirror = Repository::mirror(mirror.location()).unwrap();
        fetch(&mirror, &local(&repo), EVERYTHING).unwrap();
        assert_eq!(mirror.tree(mirror.resolve("main").unwrap()).unwrap().len(), 1);
    }
}

#[test]
fn damage_that_only_a_read_finds_is_mended_by_the_next_fetch() {
    let (repo, (_dir, mirror)) = (seeded(), new_mirror());
    fetch(&mirror, &local(&repo), EVERYTHING).unwrap();
    let blob = repo.git(&["rev-parse", "HEAD:a.py"]).parse().unwrap();
    // The blob comes last in the pack, before the checksum of 20 bytes.
    let pack = &packs(&mirror)[0];
    let mut bytes = fs::read(pack).unwrap();
    *bytes.iter_mut().nth_back(20).unwrap() ^= 0xff;
    fs::remove_file(pack).and_then(|()| fs::write(pack, bytes)).unwrap();

    let error = mirror.blob(blob).unwrap_err();
    assert!(matches!(error, GitError::MirrorDamaged(_)) && error.is_transient(), "{error}");
    fetch(&mirror, &local(&repo), EVERYTHING).unwrap();
    assert_eq!(mirror.blob(blob).unwrap(), b"one\n");
}

#[test]
fn many_workers_can_create_and_fill_one_mirror_at_once() {
    let (repo, dir) = (seeded(), tempfile::tempdir().unwrap());
    std::thread::scope(|scope| {
        for _ in 0..6 {
            scope.spawn(|| {
                let mirror = Repository::mirror(dir.path()).unwrap();
                fetch(&mirror, &local(&repo), EVERYTHING).unwrap();
                assert_eq!(mirror.tree(mirror.resolve("main").unwrap()).unwrap().len(), 1);
                assert_eq!(packs(&mirror).len(), 1);
            });
        }
    });
}

#[test]
fn packs_do_not_pile_up_and_replaced_commits_stay_readable() {
    let (repo, (_dir, mirror)) = (seeded(), new_mirror());
    let reader = Repository::mirror(mirror.location()).unwrap();
    let force_push = |round: u32| {
        let commit = repo.git(&["commit-tree", "HEAD^{tree}", "-m", &round.to_string()]);
        fs::write(repo.path().join(".git/refs/heads/main"), &commit).unwrap();
        fetch(&mirror, &local(&repo), EVERYTHING).unwrap();
        assert!(reader.has_commit(sha(&commit)));
        sha(&commit)
    };
    let commits: Vec<_> = (0..55).map(force_push).collect();
    assert_eq!(packs(&mirror).len(), 5);
    for repository in [&reader, &mirror] {
        assert!(commits.iter().all(|&commit| repository.tree(commit).unwrap().len() == 1));
    }
}

#[test]
fn a_malformed_commit_is_an_error_but_costs_no_rebuild() {
    let (repo, (_dir, mirror)) = (seeded(), new_mirror());
    let blob = repo.git(&["rev-parse", "HEAD:a.py"]);
    fetch(&mirror, &local(&repo), EVERYTHING).unwrap();
    let git_dir = format!("--git-dir={}", mirror.location().display());
    let tree =
        repo.git_with_input(&[&git_dir, "mktree"], format!("100644 blob {blob}\ta\n").repeat(2).as_bytes());
    let commit = sha(&repo.git(&[&git_dir, "commit-tree", &tree, "-m", "Twice"]));

    assert!(!mirror.tree(commit).unwrap_err().is_transient());
    fetch(&mirror, &local(&repo), EVERYTHING).unwrap();
    assert!(mirror.has_commit(commit));
}

#[test]
fn a_detached_head_leaves_the_usual_branch_as_the_default() {
    let repo = TestRepo::new();
    repo.commit("One");
    let second = repo.branch("trunk").commit("Two");
    let default = || local(&repo).refs().unwrap().default_branch;
    repo.checkout(&second);
    assert_eq!(default().as_deref(), Some("main"));
    repo.git(&["branch", "--delete", "main"]);
    assert_eq!(default().as_deref(), Some("trunk"));
    repo.commit("Three");
    assert_eq!(default(), None);
}
