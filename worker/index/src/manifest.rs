//! What a project's manifests say about where imports lead.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Format;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Manifest {
    /// What imports call the package.
    pub name: Option<String>,
    /// Specifiers, with at most one `*`, and what each stands for.
    pub routes: Vec<(String, String)>,
    /// A `tsconfig`'s `baseUrl`, or the root of a crate's library.
    pub base: Option<String>,
    pub extends: Vec<String>,
}

impl Manifest {
    /// `None` if it does not parse.
    pub fn read(format: Format, text: &str) -> Option<Self> {
        let json = || jsonc_parser::parse_to_serde_value::<Value>(text, &Default::default()).ok();
        match format {
            Format::PackageJson => json().as_ref().map(package),
            Format::TsConfig => json().as_ref().map(ts_config),
            Format::CargoToml => toml::from_str(text).ok().as_ref().map(cargo),
            Format::GoMod => {
                let module = text
                    .lines()
                    .find_map(|line| line.trim_start().strip_prefix("module")?.split_whitespace().next());
                Some(Self { name: Some(module?.trim_matches('"').to_owned()), ..Self::default() })
            }
            Format::Code(_) => None,
        }
    }

    /// The targets of the pattern that fits best: an exact one, or else the one with the longest start.
    pub fn routed(&self, specifier: &str) -> Vec<String> {
        let filling = |pattern: &str| match pattern.split_once('*') {
            Some((start, end)) => Some((start.len(), specifier.strip_prefix(start)?.strip_suffix(end)?)),
            None => (pattern == specifier).then_some((usize::MAX, "")),
        };
        let fitting = || self.routes.iter().filter_map(|(pattern, target)| Some((filling(pattern)?, target)));
        let best = fitting().map(|((weight, _), _)| weight).max();
        fitting()
            .filter(|((weight, _), _)| Some(*weight) == best)
            .map(|((_, star), target)| target.replace('*', star))
            .collect()
    }
}

fn text(value: &Value) -> Option<String> {
    value.as_str().map(str::to_owned)
}

/// All strings in a value, as in the nested conditions of `exports`.
fn strings(value: &Value) -> Vec<String> {
    match value {
        Value::Array(items) => items.iter().flat_map(strings).collect(),
        Value::Object(entries) => entries.values().flat_map(strings).collect(),
        _ => Vec::from_iter(text(value)),
    }
}

fn routes(table: &Value) -> impl Iterator<Item = (String, String)> {
    let entries = table.as_object().into_iter().flatten();
    entries
        .flat_map(|(pattern, targets)| strings(targets).into_iter().map(|target| (pattern.clone(), target)))
}

fn package(json: &Value) -> Manifest {
    let has_subpaths = routes(&json["exports"]).any(|(pattern, _)| pattern.starts_with('.'));
    let mains = ["source", "exports", "module", "main", "types"]
        .into_iter()
        .filter(|key| *key != "exports" || !has_subpaths);
    let mains = mains.flat_map(|key| strings(&json[key])).map(|target| (".".to_owned(), target));
    let routes = routes(&json["exports"]).chain(routes(&json["imports"])).chain(mains).collect();
    Manifest { name: text(&json["name"]), routes, ..Manifest::default() }
}

fn ts_config(json: &Value) -> Manifest {
    let options = &json["compilerOptions"];
    Manifest {
        name: None,
        routes: routes(&options["paths"]).collect(),
        base: text(&options["baseUrl"]),
        extends: strings(&json["extends"]),
    }
}

fn cargo(toml: &Value) -> Manifest {
    let as_identifier = |name: &str| name.replace('-', "_");
    let tables = [&toml["dependencies"], &toml["dev-dependencies"], &toml["workspace"]["dependencies"]];
    let dependencies =
        tables.into_iter().filter_map(Value::as_object).flatten().filter(|(_, it)| it["path"].is_string());
    let renamed = dependencies
        .filter_map(|(name, it)| Some((as_identifier(name), as_identifier(it["package"].as_str()?))));
    let name = toml["lib"]["name"].as_str().or(toml["package"]["name"].as_str()).map(as_identifier);
    Manifest { name, routes: renamed.collect(), base: text(&toml["lib"]["path"]), extends: Vec::new() }
}
