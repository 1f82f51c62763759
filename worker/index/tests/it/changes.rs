use tracegate_domain::{BlobId, ChangeKind, Content, Edit, FileChange, FileMode, FileVersion};
use tracegate_index::{FileFacts, Language, changed_symbols, parse};

/// Reads a whole file whose lines start with `+`, `-` or a space.
fn change(path: &str, diff: &str) -> (FileChange, FileFacts, FileFacts) {
    let (mut old, mut new, mut edits) = (Vec::new(), Vec::new(), Vec::new());
    let lines: Vec<_> = diff.lines().map(|line| line.split_at(1)).collect();
    for run in lines.chunk_by(|left, right| (left.0 == " ") == (right.0 == " ")) {
        let without = |sign| run.iter().filter(move |line| line.0 != sign).map(|line| line.1);
        let (removed, added) = (without("+").count() as u32, without("-").count() as u32);
        if run[0].0 != " " {
            edits.push(Edit {
                old_start: old.len() as u32 + 1,
                removed,
                new_start: new.len() as u32 + 1,
                added,
            });
        }
        old.extend(without("+"));
        new.extend(without("-"));
    }
    let version = |lines: &[&str]| {
        (!lines.is_empty()).then(|| FileVersion {
            path: path.to_owned(),
            blob: BlobId([0; 20]),
            mode: FileMode::Regular,
        })
    };
    let facts =
        |lines: &[&str]| parse(Language::of_path(path).expect("a language"), lines.join("\n").as_bytes());
    let (kind, content) = (ChangeKind::Modified, Content::Text);
    (FileChange { kind, old: version(&old), new: version(&new), content, edits }, facts(&old), facts(&new))
}

fn describe(change: &FileChange, old: Option<&FileFacts>, new: Option<&FileFacts>) -> String {
    let symbols = changed_symbols(change, old, new).into_iter();
    symbols
        .map(|symbol| format!("{} {} {}", symbol.change, symbol.name, symbol.start_line))
        .collect::<Vec<_>>()
        .join(", ")
}

fn symbols(path: &str, diff: &str) -> String {
    let (change, old, new) = change(path, diff);
    describe(&change, Some(&old), Some(&new))
}

#[test]
fn only_the_innermost_definition_is_reported() {
    for (diff, expected) in [
        (" class A:\n   def f():\n-    a()\n+    b()", "modified A.f 2"),
        (" class A:\n   def f():\n     a()\n-    b()\n   def g(): pass", "modified A.f 2"),
        (" class A:\n+  @cached\n   def f(): pass", "modified A.f 2"),
        ("-class A:\n+class A(B):\n   def f(): pass", "modified A 1"),
        (" class A:\n   def f(): pass\n+\n+  # New.\n+  def g(): pass", "added A.g 5"),
        (" class A:\n-  def f(): pass\n-\n   def g(): pass", "removed A.f 2"),
        ("-def f():\n+def g():\n   pass", "added g 1, removed f 1"),
        ("+import os\n def f(): pass", ""),
        ("+class A:\n+  def f(): pass", "added A 1, added A.f 2"),
        ("-def f(): pass", "removed f 1"),
    ] {
        assert_eq!(symbols("a.py", diff), expected, "{diff}");
    }
}

#[test]
fn namesakes_are_told_apart() {
    let new_overload = " class A {\n+  void f(long x) {}\n   void f(int x) {}\n }";
    assert_eq!(symbols("A.java", new_overload), "added A.f 2");
    let new_parameter =
        " class A {\n-  void f() {}\n \n   int n;\n-  void f(int x) {}\n+  void f(int x, int y) {}\n }";
    assert_eq!(symbols("A.java", new_parameter), "modified A.f 4, removed A.f 2");
    let new_trait = "+impl Debug for A {\n+  fn fmt() {}\n+}\n impl Display for A {\n   fn fmt() {}\n }";
    assert_eq!(symbols("a.rs", new_trait), "added A 1, added A.fmt 2");
    assert_eq!(symbols("a.go", " package a\n+func init() { b() }\n func init() { a() }"), "added init 2");
}

#[test]
fn a_comment_belongs_to_the_definition_below_it() {
    assert_eq!(
        symbols("A.java", " class A {\n-  /** Old. */\n+  /** New. */\n   void f() {}\n }"),
        "modified A.f 3"
    );
    assert_eq!(symbols("a.go", " package a\n+// A is new.\n type A int"), "modified A 3");
    assert_eq!(symbols("a.rs", "+// A licence.\n \n fn f() {}"), "");
}

#[test]
fn a_version_without_facts_makes_nothing_added_or_removed() {
    let (change, old, new) = change("a.py", " def f():\n-  a()\n+  b()\n def g(): pass");
    assert_eq!(describe(&change, Some(&FileFacts::too_large()), Some(&new)), "modified f 1");
    assert_eq!(describe(&change, Some(&old), None), "");
}
