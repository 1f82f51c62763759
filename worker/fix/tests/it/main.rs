//! Patches against real repositories, with git as the witness.

mod examining;
mod patches;

use tracegate_fix::{Checkout, Counts, Limits, Patch};
use tracegate_git::Repository;
use tracegate_testkit::repo::TestRepo;

const LIMITS: Limits = Limits { files: 8, lines: 800 };

fn head_of(source: &TestRepo) -> Checkout {
    let repository = Repository::open(source.path()).expect("a repository");
    Checkout::of(&repository, repository.resolve("HEAD").expect("a commit")).expect("its files")
}

fn read(source: &TestRepo, diff: impl AsRef<[u8]>) -> Result<Patch, String> {
    Patch::from_diff(&head_of(source), diff.as_ref(), Counts::Checked, LIMITS)
        .map_err(|error| error.to_string())
}

fn with_files(files: &[(&str, &str)]) -> TestRepo {
    let source = TestRepo::new();
    for (path, text) in files {
        source.write(path, text);
    }
    source.commit("Start");
    source
}
