//! Takes a package script apart at each `&&`, so that a failing linter or suite hides no later test.

use serde_json::Value;
use tracegate_domain::CommandKind::{self, Install, Lint, Test, Types};

use crate::tree::entries;

/// Scripts may call each other without end.
const MAX_SCRIPTS: usize = 64;

#[derive(Debug)]
pub struct Piece {
    pub kind: CommandKind,
    pub line: String,
    /// The script that holds it.
    pub script: String,
}

pub fn has(manifest: &Value, name: &str) -> bool {
    let text = manifest["scripts"][name].as_str().unwrap_or_default();
    !text.trim().is_empty() && !text.contains("no test specified")
}

/// What running the script `name`, whose job is `kind`, comes to.
pub fn pieces(manifest: &Value, name: &str, kind: CommandKind) -> Vec<Piece> {
    let mut expansion = Expansion { manifest, pieces: Vec::new(), scripts: 0 };
    expansion.script(name, "", kind);
    expansion.pieces
}

/// The line's words if it is a plain command, or else the shell that a package manager would start.
pub fn argv(line: &str) -> Vec<String> {
    let is_plain = !regex!(r"[|&;<>()$`\\*?\[\]{}~#!\n]|^\S*=").is_match(line);
    let words = shlex::split(line).filter(|words| is_plain && !words.is_empty());
    words.unwrap_or_else(|| vec!["sh".to_owned(), "-c".to_owned(), line.to_owned()])
}

struct Expansion<'a> {
    manifest: &'a Value,
    pieces: Vec<Piece>,
    scripts: usize,
}

impl Expansion<'_> {
    fn script(&mut self, name: &str, arguments: &str, kind: CommandKind) {
        if !has(self.manifest, name) || self.scripts == MAX_SCRIPTS {
            return;
        }
        self.scripts += 1;
        let kind = if kind == Test { kind_of_script(name) } else { kind };
        self.script(&format!("pre{name}"), "", if kind == Test { Install } else { kind });
        let text = format!("{}{arguments}", self.manifest["scripts"][name].as_str().unwrap_or_default());
        for line in split(&text) {
            if let Some(called) = self.called(line) {
                called.iter().for_each(|(name, arguments)| self.script(name, arguments, kind));
            } else if let Some(kind) = kind_of_line(line, kind) {
                self.pieces.push(Piece { kind, line: line.to_owned(), script: name.to_owned() });
            }
        }
    }

    /// The scripts of the same package that `line` runs, with their arguments.
    fn called(&self, line: &str) -> Option<Vec<(String, String)>> {
        let one = regex!(
            r"^(?:(?:npm|pnpm|yarn)(?: -s| --silent)?(?: run(?:-script)?)?(?: -s| --silent)?|node --run) ([\w:.-]+)(?: -s| --silent)?(?: --( .*))?$"
        );
        if let Some(call) = one.captures(line).filter(|call| has(self.manifest, &call[1])) {
            return Some(vec![(call[1].to_owned(), call.get(2).map_or("", |it| it.as_str()).to_owned())]);
        }
        let patterns = regex!(r"^(?:run-s|run-p|npm-run-all2?) (.*)$").captures(line)?;
        let mut called = Vec::new();
        for pattern in shlex::split(&patterns[1])?.iter().filter(|word| !word.starts_with('-')) {
            let prefix = pattern.trim_end_matches('*');
            let is_meant =
                |name: &&String| *name == pattern || (prefix != pattern && name.starts_with(prefix));
            let names = entries(&self.manifest["scripts"]).map(|it| it.0).filter(is_meant);
            called.extend(names.map(|name| (name.clone(), String::new())));
        }
        Some(called).filter(|called| !called.is_empty())
    }
}

/// The commands of a chain, or all of it as one where they share the shell's state.
fn split(text: &str) -> Vec<&str> {
    let pieces: Vec<_> = text.split("&&").map(str::trim).collect();
    let stands_alone = |piece: &&str| {
        shlex::split(piece).is_some_and(|words| !words.is_empty())
            && !regex!(r"^(cd|export|set|source|\.|if|for|while|test|\[) |^\w+=\S*$|\|\||[;(){`\n]| &( |$)")
                .is_match(piece)
    };
    if pieces.iter().all(stands_alone) { pieces } else { vec![text.trim()] }
}

fn kind_of_script(name: &str) -> CommandKind {
    if regex!(r"(^|[:-])((es)?lint|format|prettier|style)($|[:-])").is_match(name) {
        Lint
    } else if regex!(r"(^|[:-])(types?|typecheck|typescript|tsd)($|[:-])").is_match(name) {
        Types
    } else if regex!(r"^(build|compile|clean|generate|prepare)($|[:-])").is_match(name) {
        Install
    } else {
        Test
    }
}

/// None for what tests nothing: reports on coverage, and calls of the members' own scripts.
fn kind_of_line(line: &str, kind: CommandKind) -> Option<CommandKind> {
    if line.contains("&&") || line.contains([';', '\n']) {
        return Some(kind);
    }
    let command = regex!(r"^((npx|cross-env|pnpm exec|pnpm|yarn|\w+=\S*) +|(\./)?node_modules/\.bin/)*")
        .replace(line, "");
    let fans_out = regex!(
        r"^(turbo|lerna|nx|wsrun|workspaces?|recursive|-r|--recursive|--filter|-F)( |$)|^(npm|run|test) .*(--workspaces?|-ws?|-r|--recursive|--filter)([ =]|$)"
    );
    let is_idle = regex!(r"^(echo|exit|true|codecov|coveralls|husky|(nyc|c8) (report|check-coverage))( |$)");
    let is_lint =
        regex!(r"^(eslint|standard|semistandard|xo|prettier|biome|jshint|tslint|stylelint|oxlint)( |$)");
    if fans_out.is_match(&command) || is_idle.is_match(&command) {
        None
    } else if is_lint.is_match(&command) {
        Some(Lint)
    } else if kind != Test {
        Some(kind)
    } else if regex!(r"^(tsd|flow|attw)( |$)|^(vue-)?tsc .*--noEmit").is_match(&command) {
        Some(Types)
    } else if regex!(r"^(tsc|babel|rollup|webpack|tsup|esbuild|rimraf|rm|mkdir|cp|\w+ build)( |$)")
        .is_match(&command)
    {
        Some(Install)
    } else {
        Some(Test)
    }
}
