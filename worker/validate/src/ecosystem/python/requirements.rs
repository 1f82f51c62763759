//! Requirements in pip's terms, and the request that the fetch step gets.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use serde_json::Value;

use super::Projects;
use super::project::Project;
use crate::ecosystem::reach;
use crate::tree::{Tree, join, parent, strings, upwards};

#[derive(Default, Serialize)]
pub struct Request {
    required: BTreeSet<String>,
    optional: BTreeSet<String>,
    build: BTreeSet<String>,
    constraints: BTreeSet<String>,
    indexes: BTreeSet<String>,
    least_python_minor: u32,
}

pub fn request(tree: &dyn Tree, projects: &Projects, root: &str) -> Request {
    let mut request = Request::default();
    // The repository's own projects are installed from the worktree, so only their extras are fetched.
    let extras = |line: &str| {
        let project = projects.folder_of(&name(line)).map(|folder| &projects.0[folder]);
        let named =
            regex!(r"^[^;\[]*\[(.*?)\]").captures(line).map(|it| it[1].to_owned()).unwrap_or_default();
        named.split(',').filter_map(|extra| project?.extras.get(&name(extra))).flatten().cloned().collect()
    };
    let remote = |lines: &[String]| {
        reach(lines.to_vec(), extras).into_iter().filter(|line| projects.folder_of(&name(line)).is_none())
    };
    for directory in projects.installed_with(root) {
        let Some(project) = projects.0.get(&directory) else { continue };
        request.required.extend(remote(&project.required));
        request.build.extend(remote(&project.build));
        request.indexes.extend(project.indexes.iter().cloned());
        request.least_python_minor = request.least_python_minor.max(project.least_python_minor);
        if directory == root {
            request.optional.extend(remote(&project.optional));
            request.optional.extend(project.checkers.iter().map(|tool| tool.to_string()));
            request.constraints.extend(project.constraints.iter().cloned());
        }
    }
    let mut locks = upwards(root).flat_map(|it| ["uv.lock", "poetry.lock"].map(|name| join(it, name)));
    if let Some(lock) = locks.find(|path| tree.has(path)) {
        request.constraints.extend(pins(&tree.toml("", &lock)));
    }
    request
}

/// The distribution that a requirement names, normalised.
pub fn name(line: &str) -> String {
    let name = regex!(r"^[\w.-]*").find(line.trim()).map_or("", |it| it.as_str());
    regex!(r"[-_.]+").replace_all(name, "-").to_lowercase()
}

/// The versions that uv or Poetry has locked. Of several for one package, a marker must tell which is meant.
fn pins(lock: &Value) -> Vec<String> {
    let mut versions: BTreeMap<&str, Vec<(&str, String)>> = BTreeMap::new();
    for package in lock["package"].as_array().into_iter().flatten() {
        let source = &package["source"];
        let is_indexed = source.is_null() || source["registry"].is_string() || source["type"] == "legacy";
        if let (Some(name), Some(version), true) =
            (package["name"].as_str(), package["version"].as_str(), is_indexed)
        {
            let markers = strings(&package["resolution-markers"]).chain(strings(&package["markers"]));
            let markers: Vec<_> = markers.map(|marker| format!("({marker})")).collect();
            versions.entry(name).or_default().push((version, markers.join(" or ")));
        }
    }
    let pin = |(name, versions): (&str, Vec<(&str, String)>)| match &versions[..] {
        [(version, _)] => vec![format!("{name}=={version}")],
        several => several
            .iter()
            .filter(|it| !it.1.is_empty())
            .map(|(it, marker)| format!("{name}=={it} ; {marker}"))
            .collect(),
    };
    versions.into_iter().flat_map(pin).collect()
}

/// The requirements of a file and of those that it includes. What else they say goes into `project`.
pub fn read_file(tree: &dyn Tree, path: &str, directory: &str, project: &mut Project) -> Vec<String> {
    let (mut found, mut seen) = (Vec::new(), BTreeSet::new());
    let mut pending = vec![(path.to_owned(), false)];
    while let Some((path, is_constraint)) = pending.pop() {
        if !seen.insert(path.clone()) {
            continue;
        }
        let text = tree.text("", &path).replace("\\\r\n", " ").replace("\\\n", " ");
        for line in text.lines() {
            let line = regex!(r"(^|\s)#.*|\s--hash\b.*|^\s*(-e|--editable)[ =]*").replace_all(line, "");
            let line = line.trim();
            if let Some(option) = regex!(r"^(-[a-z]|--[a-z-]+)[ =]*(.*)").captures(line) {
                match &option[1] {
                    "-r" | "--requirement" => pending.push((join(parent(&path), &option[2]), is_constraint)),
                    "-c" | "--constraint" => pending.push((join(parent(&path), &option[2]), true)),
                    "-i" | "--index-url" | "--extra-index-url" => {
                        project.indexes.push(format!("--extra-index-url={}", &option[2]));
                    }
                    _ => {}
                }
            } else if let Some(local) = regex!(r"^(?:file:)?(\.[^\[\s]*)(\[.*\])?").captures(line) {
                let folder = join(directory, &local[1]);
                found.extend(
                    local.get(2).filter(|_| folder == directory).map(|it| project.name.clone() + it.as_str()),
                );
                project.folders.push(folder);
            } else if !line.is_empty() {
                if is_constraint { &mut project.constraints } else { &mut found }.push(line.to_owned());
            }
        }
    }
    found
}

/// One of Poetry's dependencies as a requirement; None if it is optional or in the repository.
pub fn from_poetry(name: &str, wanted: &Value) -> Option<String> {
    if name == "python" || wanted["optional"] == true || wanted["path"].is_string() {
        return None;
    }
    if let Some(address) = wanted["git"].as_str().or(wanted["url"].as_str()) {
        return Some(format!("{name} @ {address}"));
    }
    let extras = strings(&wanted["extras"]).collect::<Vec<_>>().join(",");
    let extras = if extras.is_empty() { extras } else { format!("[{extras}]") };
    let versions = specifiers(wanted.as_str().or(wanted["version"].as_str()).unwrap_or_default());
    let versions: Vec<_> =
        versions.iter().map(|(operator, version)| format!("{operator}{version}")).collect();
    let pythons = specifiers(wanted["python"].as_str().unwrap_or_default()).into_iter();
    let markers: Vec<_> = (pythons
        .map(|(operator, version)| format!("python_version {operator} '{version}'")))
    .chain(wanted["platform"].as_str().map(|it| format!("sys_platform == '{it}'")))
    .chain(wanted["markers"].as_str().map(|it| format!("({it})")))
    .collect();
    let separator = if markers.is_empty() { "" } else { " ; " };
    Some(format!("{name}{extras}{}{separator}{}", versions.join(","), markers.join(" and ")))
}

/// Poetry's ranges as operators and versions. Alternatives cannot be said, so they allow any version.
fn specifiers(range: &str) -> Vec<(String, String)> {
    let mut found = Vec::new();
    for part in regex!(r"([~^<>=!]*)\s*(\d[\w.*+!]*)").captures_iter(range).filter(|_| !range.contains('|')) {
        let (operator, version) = (&part[1], part[2].to_owned());
        let mut numbers: Vec<u64> = version.split('.').map_while(|it| it.parse().ok()).collect();
        let last = numbers.len().saturating_sub(1);
        let raised = match operator {
            "^" => numbers.iter().position(|it| *it > 0).unwrap_or(last),
            "~" => last.min(1),
            _ => {
                found.push((
                    if operator.trim_matches('=').is_empty() { "==" } else { operator }.to_owned(),
                    version,
                ));
                continue;
            }
        };
        found.push((">=".to_owned(), version));
        numbers.truncate(raised + 1);
        if let Some(number) = numbers.last_mut() {
            *number = number.saturating_add(1);
            found.push(("<".to_owned(), numbers.iter().map(u64::to_string).collect::<Vec<_>>().join(".")));
        }
    }
    found
}
