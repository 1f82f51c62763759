//! From an import's specifier to a file: relative paths, `tsconfig` paths, and the packages of a workspace.

use crate::FileId;
use crate::manifest::Manifest;
use crate::resolve::{Layout, Located, folder_of, joined};

const PACKAGE: &str = "package.json";
const EXTENSIONS: [&str; 9] = ["ts", "tsx", "js", "jsx", "mjs", "cjs", "mts", "cts", "d.ts"];
const MAX_EXTENDED_CONFIGS: usize = 16;

pub(super) fn locate(layout: &Layout<'_>, from: FileId, specifier: &str) -> Located {
    let specifier = specifier.split('?').next().unwrap_or(specifier);
    if specifier.starts_with('.') {
        let path = joined(folder_of(layout.path(from)), specifier);
        let is_code = |extension| EXTENSIONS.contains(&extension);
        let is_asset = path
            .rsplit('/')
            .next()
            .and_then(|name| name.rsplit_once('.'))
            .is_some_and(|(_, it)| !is_code(it));
        let as_package = || in_package(layout, &path, layout.manifest(&joined(&path, PACKAGE))?, ".");
        let absent = if is_asset { Located::Unknown } else { Located::Missing };
        return file_at(layout, &path).or_else(as_package).map_or(absent, Located::File);
    }
    let by_own_imports = || {
        let (folder, manifest) =
            layout.manifests_above(from, PACKAGE).next().filter(|_| specifier.starts_with('#'))?;
        manifest.routed(specifier).iter().find_map(|target| source_of(layout, folder, target))
    };
    let in_workspace = || {
        let (name, subpath) = split_package(specifier);
        let (folder, manifest) = layout.manifest_named(name, PACKAGE, from)?;
        Some(
            in_package(layout, folder, manifest, &format!(".{subpath}"))
                .map_or(Located::Unknown, Located::File),
        )
    };
    let configured = by_config(layout, from, specifier).or_else(by_own_imports).map(Located::File);
    configured.or_else(in_workspace).unwrap_or(Located::Outside)
}

/// `@scope/name` and `/sub/path`.
fn split_package(specifier: &str) -> (&str, &str) {
    let slash = specifier.match_indices('/').nth(usize::from(specifier.starts_with('@')));
    specifier.split_at(slash.map_or(specifier.len(), |(at, _)| at))
}

/// TypeScript's files are imported by the names of what they compile to.
fn file_at(layout: &Layout<'_>, path: &str) -> Option<FileId> {
    let with_extension =
        |stem: &str| EXTENSIONS.iter().find_map(|extension| layout.file(&format!("{stem}.{extension}")));
    let stem = EXTENSIONS.iter().rev().find_map(|extension| path.strip_suffix(extension)?.strip_suffix('.'));
    let exact = layout.file(path).or_else(|| with_extension(stem?));
    exact.or_else(|| with_extension(path)).or_else(|| with_extension(&joined(path, "index")))
}

fn in_package(layout: &Layout<'_>, folder: &str, manifest: &Manifest, subpath: &str) -> Option<FileId> {
    let mut targets = manifest.routed(subpath);
    targets.push(subpath.to_owned());
    let sources = || targets.iter().filter_map(|target| source_of(layout, folder, target));
    sources().find(|file| !layout.path(*file).ends_with(".d.ts")).or_else(|| sources().next())
}

/// A package's manifest names what its build makes, which is rarely committed.
fn source_of(layout: &Layout<'_>, folder: &str, target: &str) -> Option<FileId> {
    let target = joined("", target);
    let inner_paths = std::iter::successors(Some(target.as_str()), |path| Some(path.split_once('/')?.1));
    let mut built_from =
        inner_paths.take(3).flat_map(|path| ["src", "source", "lib", ""].map(|root| joined(root, path)));
    file_at(layout, &joined(folder, &target))
        .or_else(|| built_from.find_map(|path| file_at(layout, &joined(folder, &path))))
}

fn by_config(layout: &Layout<'_>, from: FileId, specifier: &str) -> Option<FileId> {
    let names = ["tsconfig.json", "jsconfig.json", "tsconfig.app.json", "tsconfig.base.json"];
    let mut nearest: Vec<_> =
        names.iter().filter_map(|name| layout.manifests_above(from, name).next()).collect();
    nearest.sort_by_key(|(folder, _)| std::cmp::Reverse(folder.len()));
    nearest.into_iter().find_map(|config| {
        let chain = with_extended(layout, from, config);
        let base = chain.iter().find_map(|(folder, config)| Some(joined(folder, config.base.as_deref()?)));
        let mapped =
            chain.iter().find(|(_, config)| !config.routes.is_empty()).and_then(|(folder, config)| {
                let base = base.as_deref().unwrap_or(folder);
                config.routed(specifier).iter().find_map(|target| file_at(layout, &joined(base, target)))
            });
        mapped.or_else(|| file_at(layout, &joined(&base?, specifier)))
    })
}

/// The configuration and those that it extends, the weightiest first.
fn with_extended<'a>(
    layout: &Layout<'a>,
    from: FileId,
    (folder, config): (&str, &'a Manifest),
) -> Vec<(String, &'a Manifest)> {
    let (mut chain, mut pending) = (Vec::new(), vec![(folder.to_owned(), config)]);
    while let Some((folder, config)) = pending.pop().filter(|_| chain.len() < MAX_EXTENDED_CONFIGS) {
        pending.extend(config.extends.iter().filter_map(|extended| {
            let (name, subpath) = split_package(extended);
            let path = match layout.manifest_named(name, PACKAGE, from) {
                Some((package, _)) => joined(package, subpath),
                None => joined(&folder, extended),
            };
            let mut paths = [format!("{path}.json"), joined(&path, "tsconfig.json"), path].into_iter();
            paths.find_map(|path| Some((folder_of(&path).to_owned(), layout.manifest(&path)?)))
        }));
        chain.push((folder, config));
    }
    chain
}
