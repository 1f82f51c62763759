//! A search with its total and its first page, against ripgrep counting the lines in a checkout.

use std::process::Command;

use tracegate_git::Repository;
use tracegate_search::SearchKind::{FullText, Literal, Path, Regex, Symbol};
use tracegate_search::{Corpus, Query, SearchKind, search};
use tracegate_store::{Database, NewRepository, Origin, Payer, Store};
use tracegate_testkit::repo::TestRepo;

use crate::figures::{against_target, heading, median, time, timed};

const QUERIES: &[(Option<SearchKind>, &str)] = &[
    (None, "get_queryset"),
    (None, "password reset token"),
    (Some(Symbol), "queryset"),
    (Some(Symbol), "e"),
    (Some(Path), "admin/options"),
    (Some(Literal), "ValidationError"),
    (Some(Literal), "self"),
    (Some(Regex), r"def \w+_view\("),
    (Some(Regex), r"\bcache\b"),
    (Some(Regex), r"\w+Error\b"),
    (Some(Regex), r"[a-f0-9]{32}"),
    (Some(FullText), "database connection timeout"),
];

#[tokio::main]
pub async fn against_ripgrep(source: &TestRepo, repeats: usize) {
    let data = crate::folder();
    let store = Store::connect(&Database::Cache(data.path().join("cache.db"))).await.expect("a store");
    store.migrate().await.expect("a schema");
    let origin = Origin::Local { path: source.path().into() };
    let new = NewRepository { name: "project".into(), origin, token_owner_id: None, payer: Payer::Nobody };
    let repo = store.db().create_repository(new).await.expect("a repository");
    let repository = Repository::open(source.path()).expect("it opens");
    let commit = repository.resolve("HEAD").expect("a commit");
    let indexed =
        tracegate_jobs::index_commit(&store, repo, &repository, commit, &|_| ()).await.expect("an index");

    heading("Before the first search");
    let mut corpus = Corpus::default();
    let load =
        async { corpus = Corpus::new(store.db().texts_of(repo, &indexed.files).await.expect("texts")) };
    time("loading the text", timed(load).await);
    let find = async |kind, text| {
        search(&indexed.snapshot, &corpus, &Query { kind, ..Query::new(text) }).expect("hits")
    };
    time("counting its words, for full text", timed(find(Some(FullText), "word")).await);

    heading("A warm search / ripgrep's, both in any case and on all cores");
    for &(kind, text) in QUERIES {
        let mut ripgrep = Command::new("rg");
        ripgrep
            .args(["--no-config", "--ignore-case", "--count"])
            .args((kind != Some(Regex)).then_some("--fixed-strings"));
        ripgrep.args([text, "."]).current_dir(source.path());
        let (mut ours, mut theirs) = (Vec::new(), Vec::new());
        for _ in 0..repeats {
            ours.push(timed(find(kind, text)).await);
            theirs.push(timed(async { ripgrep.output().expect("ripgrep is installed") }).await);
        }
        let (ours, theirs) = (median(ours), median(theirs));
        let label = format!("{} {text} ({ours:.1?} / {theirs:.0?})", kind.map_or("any", SearchKind::as_str));
        against_target(&label, ours.div_duration_f64(theirs), "", 0.5);
    }
}
