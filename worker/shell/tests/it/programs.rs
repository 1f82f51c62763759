//! What programs do.

use crate::summary::check;

#[test]
fn files() {
    check(&[
        ("rm -rf a -- -b", "w:a/+ w:-b/+"),
        ("rm --frobnicate a", "w:a gap:rw"),
        ("rm --recur a", "w:a/+ gap:rw"),
        ("mkdir -p a; ls -la b; stat c; rm --help", ""),
        ("chmod -R +x a; chmod -x b", "w:a/+ w:b"),
        ("cp a.py b.py", "r:a.py w:b.py"),
        ("cp a.py b", "r:a.py w:b/**"),
        ("cp -t d a b", "r:a r:b w:d/a w:d/b"),
        ("cp -r a/. .", "r:a/+ w:**"),
        ("mv a.py d/", "r:a.py/+? w:a.py/+ w:d/a.py/+"),
        ("ln -s ../a d/b.txt", "r:a/+? w:d/b.txt w:d/b.txt/a? w:a/+?"),
        ("dd if=a of=b bs=1", "r:a w:b"),
        ("sort -uo a b; uniq c d", "r:b r:c w:a w:d"),
        ("/bin/rm a; ./rm b", "w:a gap:rwxn"),
        ("frobnicate", "gap:rwxn"),
    ]);
}

#[test]
fn archives_and_patches() {
    check(&[
        ("tar czf a.tgz -C b c", "r:b/c/+ w:a.tgz"),
        ("tar -xf a.tar -C b; tar tf c.tar", "r:a.tar r:c.tar w:b/**"),
        ("tar -xf a --to-command=b", "r:a w:** gap:rwxn"),
        ("unzip -l a.zip; unzip b.zip -d c", "r:a.zip r:b.zip w:c/**"),
        ("gzip a; gunzip -k b.gz; gzip -c c", "r:a r:b.gz r:c w:a w:a.gz w:b"),
        ("patch -p1 < a", "r:a w:**?"),
        ("git apply <<E\n--- a/b\n+++ b/c\nE", "w:b w:c"),
        ("git apply --check a", "r:a"),
    ]);
}

#[test]
fn searching() {
    check(&[
        ("grep -n a b; grep -e a c", "r:b r:c"),
        ("grep -r a; echo | grep a", "r:./+"),
        ("grep -r --include='*.py' a b", "r:b/**/*.py"),
        ("rg a; rg --files b", "r:./+"),
        ("ls | rg a", ""),
        ("rg --pre x a b", "r:b/+ gap:rwxn"),
        ("rg $flags a b", "r:a/+ r:b/+ gap:rwxn"),
        (r#"grep a "$f""#, "gap:r"),
        ("jq --arg a b --slurpfile c d . e", "r:d r:e"),
    ]);
}

#[test]
fn find_and_xargs() {
    check(&[
        ("find a -name '*.o' -delete", "w:a/**/*.o"),
        (r"find a \( -name b -o -name c \) -exec rm {} +", "w:a/**/b w:a/**/c"),
        (
            "find a -name b -o -delete; find c -delete -name d; find e ! -name f -delete",
            "w:a/** w:c/** w:e/**",
        ),
        (r#"find . -maxdepth 1 -name '*.o' -exec sh -c 'cat "$1"' _ {} \;"#, "r:*.o"),
        ("find a -fprint b -frobnicate", "w:b gap:rwxn"),
        ("grep -rl x a | xargs sed -i s/x/y/", "r:a/+ r:a/** w:a/**"),
        ("find a -type f | sort | head -3 | xargs rm", "w:a/**?"),
        ("echo a b | xargs -n1 rm", "w:a w:b"),
        ("ls *.c | xargs -I{} cp {} d/", "r:*.c w:d/*.c"),
        ("git ls-files '*.go' | xargs wc -l", "r:**/*.go"),
        ("find $(ls *.c) -delete", "w:*.c/**? w:**?"),
        ("xargs rm < a", "r:a gap:w"),
    ]);
}

#[test]
fn sed() {
    check(&[
        ("sed -n '1,5p;/w x/d' a", "r:a"),
        ("sed -i.bak 's|a|w b|g' c", "r:c w:c w:c.bak"),
        ("sed -i '' -e 's/[/]/e/' a", "r:a w:a"),
        ("sed -n 's/a/b/w c' d", "r:d w:c"),
        ("sed '/a/r b' c", "r:b r:c"),
        ("sed '1a w b' c", "r:c"),
        ("sed 's/a/b/e' c", "r:c gap:rwxn"),
        ("sed '1e ls' c", "r:c gap:rwxn"),
        (r#"sed -n "$((n + 1))p" a"#, "r:a"),
        (r#"sed "s/$a/b/" c"#, "r:c gap:rwxn"),
    ]);
}

#[test]
fn awk() {
    check(&[
        (r#"awk -F, '$1 > 3 || /a|b"/ { print ($2 > 1), $3 / 2 }' n=1 a"#, "r:a"),
        (r#"awk '{ print >> "b" }' a"#, "r:a w:b"),
        ("awk '{ print > $1 }' a", "r:a gap:w"),
        (r#"awk 'BEGIN { getline x < "a" }'"#, "r:a"),
        (r#"awk '{ print | "sh" }'"#, "gap:rwxn"),
        (r#"awk '{ if (1) /"/; system("a") } # "'"#, "gap:rwxn"),
        ("awk -i inplace 1 a", "r:a w:a"),
    ]);
}

#[test]
fn other_languages() {
    check(&[
        ("python3 a.py", "gap:rwxn"),
        (r#"python3.12 -c 'import sys, json; print(json.load(sys.stdin)["a"])'"#, ""),
        (r#"python -c 'open("a", "w")'"#, "gap:rwxn"),
        ("python -c 'import a'", "gap:rwxn"),
        (r#"python -c "print(f'{open(1)}')""#, "gap:rwxn"),
        ("python -m json.tool a; python --version", "r:a"),
        ("perl -pi -e 's/a(b)$/$1/g' c", "r:c w:c"),
        ("perl -pi -e 's/a/unlink 1/e' c", "r:c w:c gap:rwxn"),
        ("perl -pe 's/a/@{[unlink 1]}/'", "gap:rwxn"),
        ("cat a | bash", "r:a gap:rwxn"),
        ("bash -n a.sh", "r:a.sh"),
    ]);
}

#[test]
fn wrappers() {
    check(&[
        ("sudo -u a env -C b X=1 nice -n 3 timeout -s 9 5 nohup rm c", "w:b/c"),
        (r#"bash -euo pipefail -c 'rm "$1"' _ a"#, "w:a"),
        (r#"zsh -lc "sh -c 'rm a'""#, "w:a"),
        ("time rm a; time -p rm b; command -v rm", "w:a w:b"),
        ("env -S 'rm a' b", "w:a w:b"),
        ("watch -n1 'cat a'", "r:a"),
        ("npx prettier --write a", "r:a/+ w:a/+ gap:rwxn"),
    ]);
}

#[test]
fn git() {
    check(&[
        (
            "git status -sb; git add -A; git commit -am a; git log --oneline -3; git diff --stat; git checkout -b a",
            "",
        ),
        ("git diff", "r:**?"),
        ("git diff HEAD~1 a.py; git log -p -- b", "r:a.py/+ r:b/**"),
        ("git show HEAD:a/b", "r:a/b"),
        ("git checkout main", "w:**?"),
        ("git checkout -- a; git checkout b.py; git restore --staged c", "w:a/** w:b.py/+"),
        ("git -C a reset --hard", "w:**?"),
        ("git reset HEAD~1; git stash list; git clean -n; git rm --cached a", ""),
        ("git stash", "w:**?"),
        ("git clean -fd a", "w:a/**?"),
        ("git push origin main", "n:*"),
        ("git fetch git@example.com:a/b; git fetch ../c", "n:example.com"),
        ("git remote add a /srv/b && git push a", ""),
        ("git clone https://example.com/a/b.git", "w:b/** n:example.com"),
        ("git -c user.name=a commit -m b", ""),
        ("git -c alias.a='!b' a", "gap:rwxn"),
        ("git config core.hooksPath a", "gap:rwxn"),
        ("git config --global user.name a", "w:/home/user/.gitconfig"),
        ("git bisect run a", "gap:rwxn"),
        ("git log --output=a", "w:a"),
        ("git rebase --exec a", "w:**? gap:rwxn"),
    ]);
}

#[test]
fn network() {
    check(&[
        ("curl -sSL https://user@Example.com:8443/a?b=c -o d", "w:d n:example.com"),
        ("curl localhost:$PORT/a 127.1 http://[::1]/ a.localhost", ""),
        ("curl http://localhost@example.com localhost.example.com", "n:example.com n:localhost.example.com"),
        ("curl -d @a -F b=@c -T d -d e=f@example.com localhost", "r:a r:c r:d"),
        ("curl -O example.com/a/b.tgz", "w:b.tgz n:example.com"),
        ("curl file:///etc/a", "r:/etc/a"),
        (r#"curl "$URL""#, "gap:n"),
        ("curl --resolve localhost:80:192.0.2.1 localhost", "gap:rwn"),
        ("wget -qO- example.com", "n:example.com"),
        ("ssh a@example.com rm b", "n:example.com gap:xn"),
        ("scp a.py example.com:b; rsync -a c/ d/", "r:a.py r:c/+ w:d/** n:example.com"),
        ("http POST example.com a=b", "n:example.com gap:rwxn"),
        ("nc -z example.com 80", "n:example.com"),
        ("gh pr view 1 --json title; gh --version", "n:*"),
    ]);
}

#[test]
fn development_tools() {
    check(&[
        ("npm install a", "n:* gap:rwxn"),
        ("pip install --no-index a", "gap:rwxn"),
        ("python -m pip install -i https://example.com/simple a", "n:example.com gap:rwxn"),
        ("cargo test", "gap:rwxn"),
        ("gofmt -l a; gofmt -w b; black --check c", "r:a/+ r:b/+ r:c/+ w:b/+"),
        ("ruff check --fix a", "r:a/+ w:a/+ gap:rw"),
    ]);
}

#[test]
fn a_host_is_named_only_where_it_is_sure() {
    check(&[
        (r"curl 'https://example.org\@example.com/'", "gap:n"),
        ("curl 'https://{example.org/,a}@example.com/'", "gap:n"),
        (r#"git fetch "https://$user@example.com/a""#, "n:example.com gap:n"),
        ("curl --resolve example.com:80:127.0.0.1 example.com", "gap:rwn"),
        ("curl 2130706433 0x7f.1 0177.0.0.1 0", ""),
        ("curl 127.0.0.1.2 127.256.1", "n:127.0.0.1.2 n:127.256.1"),
        ("dig @127.0.0.1 -f a", "r:a gap:n"),
        ("xmllint http://example.com/a", "r:http:/example.com/a gap:n"),
    ]);
}

#[test]
fn requests_by_way_of_other_machines() {
    check(&[
        ("https_proxy=example.org git fetch https://example.com/a", "n:example.com gap:n"),
        ("export ALL_PROXY=example.org; git status", ""),
        ("git clone --recurse-submodules https://example.com/a", "w:a/** n:example.com gap:n"),
        ("git fetch --recurse-submodules https://example.com/a", "n:example.com n:*?"),
        ("git archive --remote=git@example.com:a HEAD", "n:example.com"),
        ("rsync -e 'ssh -p 22' a example.com:", "r:a n:example.com"),
        ("rsync -e 'ssh -J example.org' a example.com:", "r:a n:example.com gap:rwxn"),
        ("rsync -e 'ssh -o HostName=example.org' a example.com:", "r:a n:example.com gap:rwxn"),
    ]);
}

#[test]
fn quiet_programs_have_loud_corners() {
    check(&[
        ("history | tail; jobs -l; man ls", ""),
        ("history -w a", "gap:rw"),
        ("jobs -x rm a", "gap:rwxn"),
        ("strace -o '|rm a' ls", "gap:rwxn"),
        ("man ./a; date --file b; git config -f c --list", "r:a r:b r:c"),
        (r#"jq -n 'import "a" as $a; $a'"#, "gap:r"),
        ("flock a -c 'rm b'", "w:a w:b"),
    ]);
}

#[test]
fn named_members_and_paths_narrow_a_write() {
    check(&[
        ("tar xf a -C b c; unzip a d", "r:a w:b/c/** w:d/**"),
        ("tar xf a --strip-components=1 b/c", "r:a w:**"),
        ("unzip a '*.c'", "r:a w:**"),
        ("zip -m a b", "r:b w:a w:b"),
        ("git checkout HEAD~1 a", "w:a/**"),
        ("git checkout a b", "w:**? w:b/**"),
    ]);
}

#[test]
fn asking_for_a_version_does_nothing() {
    check(&[("npm -v; cargo -V; java -version; ruby -v; python -V", ""), ("pytest -v", "gap:rwxn")]);
}
