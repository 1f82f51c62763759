use tracegate_testkit::repo::TestRepo;

use super::support::Shell;

#[tokio::test]
async fn a_tour_needs_no_model_and_puts_what_is_used_first() {
    let (repo, shell) = (TestRepo::new(), Shell::new());
    repo.write("tax.py", "def rate():\n    return 20\n")
        .write("till.py", "import tax\ntax.rate()\n")
        .commit("Open");
    repo.branch("work").write("tax.py", "def rate():\n    return 21\n");
    repo.write("cart.py", "import tax\n\n\ndef total():\n    return tax.rate()\n").commit("Add a cart");
    let tour = ["tour", repo.path().to_str().unwrap(), "--base"];

    let printed = shell.run(&[&tour[..], &["main"]].concat()).await.exits(0);
    printed
        .prints("1. tax.py (modified, +1 -1)")
        .prints("outside the change: till.py:2")
        .prints("Read first: 1. tax.py");
    let steps = &shell.run(&[&tour[..], &["main", "--json"]].concat()).await.exits(0).json()["steps"];
    assert_eq!((&steps[1]["path"], &steps[1]["symbols"][0]["name"]), (&"cart.py".into(), &"total".into()));
    shell.run(&[&tour[..], &["nowhere"]].concat()).await.exits(2);
}
