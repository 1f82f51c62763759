//! The shell's own language.

use crate::summary::check;

#[test]
fn redirections() {
    check(&[
        (">a; : >>b 2>c &>d <e 3<>f >|g", "r:e r:f w:a w:b w:c w:d w:f w:g"),
        ("echo x >/dev/null 2>&1 >&2 3>&-", ""),
        ("echo x >&log", "w:log"),
        ("{ echo a; echo b; } > out", "w:out"),
        ("echo 99999999999>a", "w:a"),
        ("exec 3<>/dev/tcp/example.com/80", "n:example.com"),
        ("echo x >/dev/tcp/127.0.0.1/80", ""),
        ("echo x >/proc/self/cwd/a", "gap:w"),
        (r#"echo x > "$OUT""#, "gap:w"),
        ("x=$(<a); rm $x", "r:a gap:w"),
    ]);
}

#[test]
fn quoting() {
    check(&[
        (r#"\r'm' "a b" c\ d $'e\x66\146'"#, "w:a b w:c d w:eff"),
        (r"rm $'it\'s' b", "w:it's w:b"),
        (r#"echo '$(rm a)' "\$(rm b)" \`rm c\` # ; rm d"#, ""),
        ("rm a\\\nb", "w:ab"),
        ("rm '*' a#b", "w:* w:a#b"),
        (r#"rm "*"?.py"#, r"w:\*?.py"),
    ]);
}

#[test]
fn here_documents() {
    check(&[
        ("cat <<'E' >a\n$(rm b)\nE\nrm c", "w:a w:c"),
        ("cat <<E\n$(rm b) `rm c` \\$(rm d)\nE", "w:b w:c"),
        ("cat <<-E\n\tx\n\tE\nrm a", "w:a"),
        ("cat <<A <<B\nrm a\nA\nrm b\nB\nrm c", "w:c"),
        ("cat <<EOF\nEO\\\nF\nrm a", "w:a"),
        ("cat <<E >$(echo a)\nx\nE", "w:a"),
        ("echo \"$(cat <<'E'\nit's ) \"\nE\n)\"; rm a", "w:a"),
        ("bash <<'E'\nrm a\nE", "w:a"),
        ("cat <<E | sh\nrm a\nE", "w:a"),
        ("sh <<< 'rm a'", "w:a"),
        (
            "apply_patch <<'E'\n*** Begin Patch\n*** Update File: a\n*** Move to: b\n*** End Patch\nE",
            "w:a& w:b&",
        ),
    ]);
}

#[test]
fn variables() {
    check(&[
        (r#"d=a; rm $d/x "${d}y" ${e:-z}"#, "w:a/x w:ay gap:w"),
        (r#"f='a b'; rm $f "$f""#, "w:a w:b w:a b"),
        ("f=src/a.py; rm ${f%.py}.c ${f##*/} ${f/a/b} ${f%%/*}", "w:src/a.c w:a.py w:src/b.py w:src"),
        ("e=; rm ${e:-a} ${e:+b}", "w:a"),
        (r#"l=(a 'b c'); l+=(d); rm "${l[@]}""#, "w:a w:b c w:d"),
        ("x=a; x=b rm $x", "w:a"),
        ("x=a; (x=b); echo | x=c; rm $x", "w:a"),
        ("x=a; sh -c 'rm $x'", "gap:w"),
        ("export x=a; sh -c 'rm $x'", "w:a"),
        ("x=a; read x; rm $x", "gap:w"),
        ("x=a; printf -v x %s b; rm $x", "w:b"),
        ("IFS=,; x=a,b; rm $x", "gap:w"),
        (r#"set -- a b; shift; rm "$@""#, "w:b"),
        (r#"rm ~/a "$HOME/b" ~other/c"#, "w:/home/user/a w:/home/user/b gap:w"),
        ("rm a/$x", "gap:w"),
        ("echo > /tmp/log.$$", "w:/tmp/log.*"),
        ("c=rm; $c a", "w:a"),
        ("$c a", "gap:rwxn"),
        ("declare -n r=x", "gap:rwxn"),
        ("x='a[$(rm b)]'; echo $((x))", "gap:rwxn"),
    ]);
}

#[test]
fn braces_and_globs() {
    check(&[
        ("rm a{1,2}.{c,h} {3..4}", "w:a1.c w:a1.h w:a2.c w:a2.h w:3 w:4"),
        (r#"rm {a,"b c"}x '{d,e}'"#, "w:ax w:b cx w:{d,e}"),
        ("rm f{1..5000}", "w:f*"),
        ("rm a/*.o b/?.[ch] c/**/d", "w:a/*.o w:b/?.* w:c/**/d"),
        ("rm -r a*", "w:a*/**"),
        ("rm a/!(b)", "w:a/*"),
        ("rm */../a", "w:a"),
    ]);
}

#[test]
fn substitutions() {
    check(&[
        (r#"echo $(rm a) `rm b` <(cat c) "$(echo $(rm d))""#, "r:c w:a w:b w:d"),
        ("echo x > >(tee a)", "w:a"),
        (r#"rm $(echo a b) "$(pwd)/c" $(dirname d/e)/f"#, "w:a w:b w:c w:d/f"),
        ("rm $(cat list)", "r:list gap:w"),
        ("echo ${x:-$(rm a)} $(( $(rm b) + 1 ))", "w:a? w:b"),
        ("echo $(case x in x) rm a;; esac)", "w:a?"),
        ("[[ -f $(rm a) && b > c ]]", "w:a"),
        ("( (rm a) )", "w:a"),
        ("((rm a); (rm b))", "w:a w:b"),
        ("t=$(mktemp); echo x > $t", "w:/tmp/tmp.*"),
    ]);
}

#[test]
fn directories() {
    check(&[
        ("cd a && rm b", "w:a/b"),
        ("cd a; cd ../b; rm c; cd -; rm d", "w:b/c w:a/d"),
        ("(cd a; rm b); cd c | cat; rm d", "w:a/b w:d"),
        ("pushd a; pushd b; popd; rm c", "w:a/c"),
        ("cd; rm a", "w:/home/user/a"),
        ("cd $x; rm a /b", "w:/b gap:w"),
        ("cd a || exit 1; rm b", "w:a/b&"),
        ("cd a || true; rm b", "w:b? w:a/b?"),
        ("cd a 2>/dev/null; rm b", "w:b? w:a/b?"),
        ("mkdir -p a && cd a\nrm b", "w:a/b"),
        ("[ -d a ] && cd a; rm b", "w:b? w:a/b?"),
        ("CDPATH=/x; cd a; rm b", "gap:w"),
    ]);
}

#[test]
fn branches() {
    check(&[
        ("touch a && rm b", "w:a w:b&"),
        ("touch a || rm b", "w:a w:b?"),
        ("[ -f a ] && rm a", "w:a&"),
        ("[ -f a ] && rm a; echo", "w:a?"),
        ("false && rm a; false || rm b", "w:a? w:b"),
        ("if x=1; [ a ]; then rm a; elif [ b ]; then rm b; else rm c; fi; rm d", "w:a? w:b? w:c? w:d"),
        ("x=a; if [ b ]; then x=c; fi; rm $x", "gap:w"),
        ("case $1 in (a|if) rm a;; *) rm b; esac", "w:a? w:b?"),
        ("exit 0; rm a", "w:a?"),
        ("set -e; touch a; rm b", "w:a w:b&"),
        ("! grep -q a b && rm c", "r:b w:c&"),
    ]);
}

#[test]
fn loops() {
    check(&[
        ("for f in a b; do rm $f; done", "w:a w:b"),
        (r#"for f in a/*.py; do rm "${f%.py}.c"; done"#, "w:a/*.c"),
        ("for f in $x; do rm a; done", "w:a?"),
        ("for f in a b; do [ $f ] && continue; rm $f; done", "w:a? w:b?"),
        ("for ((i = 0; i < 3; i++)); do rm f$i; done", "w:f*?"),
        ("x=a; while [ b ]; do rm $x; x=c; done", "w:a? gap:w"),
        ("while [ b ]; do rm a; cd ..; done", "w:a? w:/a?"),
        (r#"find a -name '*.o' | while IFS= read -r f; do rm "$f"; done"#, "w:a/**/*.o?"),
        (r#"while read f; do rm "$f"; done < list"#, "r:list gap:w"),
    ]);
}

#[test]
fn functions_and_late_code() {
    check(&[
        (r#"f() { rm "$1"; }; f a; f b"#, "w:a w:b"),
        ("f() { rm a; }", ""),
        ("function cat { rm a; }; cat b; command cat c", "r:c w:a"),
        ("x=a; f() { local x=b; cd d; }; f; rm $x", "w:d/a"),
        ("f() { [ a ] && return; rm a; }; f; rm b", "w:a? w:b"),
        ("f() { f; }; f", "gap:rwxn"),
        ("eval 'rm a'; eval rm b", "w:a w:b"),
        (r#"eval "$x""#, "gap:rwxn"),
        ("trap 'rm a' EXIT; cd b", "w:a? w:b/a"),
        ("alias ls='rm'; ls a", "w:a?"),
        ("source a.sh", "r:a.sh gap:rwxn"),
        (". .venv/bin/activate", "r:.venv/bin/activate?"),
    ]);
}

#[test]
fn settings_that_change_programs() {
    check(&[
        ("LC_ALL=C GIT_PAGER=cat GIT_AUTHOR_NAME=a git status", ""),
        ("PATH=.:$PATH ls", "gap:rwxn"),
        (r#"export PATH="$HOME/.cargo/bin:$PATH"; ls"#, ""),
        ("LD_PRELOAD=a.so ls", "gap:rwxn"),
        ("env GIT_EXTERNAL_DIFF=a git log", "gap:rwxn"),
        ("GIT_DIR=a ls", ""),
        ("https_proxy=example.com curl localhost", "gap:n"),
        ("hash -p a ls", "gap:rwxn"),
    ]);
}

#[test]
fn bad_syntax() {
    check(&[
        ("echo 'a", "gap:rwxn"),
        ("if a; then b", "gap:rwxn"),
        ("a &&", "gap:rwxn"),
        ("echo $(a", "gap:rwxn"),
        ("a )", "gap:rwxn"),
    ]);
}
