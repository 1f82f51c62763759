use serde::Deserialize;
use tracegate_domain::keywords;
use tracegate_index::EdgeKind;
use utoipa::IntoParams;

keywords! {
    /// The smallest nodes that a tree expands into.
    #[derive(Default)]
    pub enum Depth {
        #[default]
        Symbols,
        Files,
        Directories,
    }
}

/// Which part of the Repository Map to show.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(default)]
pub struct MapQuery {
    /// Only what lies in this directory.
    pub directory: Option<String>,
    /// `python`, `javascript`, `typescript`, `java`, `go` or `rust`.
    pub language: Option<String>,
    #[param(inline)]
    pub depth: Depth,
    /// Leaves out test code and its edges.
    pub hide_tests: bool,
    /// Only edges of this kind.
    #[param(inline)]
    pub relation: Option<EdgeKind>,
    /// Inferred edges too, and not only confirmed ones.
    pub inferred: bool,
    /// The ids of the nodes to expand. With none, the map chooses; send `repository` for the top alone.
    pub open: Vec<String>,
    /// The id of a node to expand the way to.
    pub select: Option<String>,
    /// The id of a node to show with its neighbours, in place of the tree.
    pub focus: Option<String>,
    /// Around a `focus`: 1, or 2 for the users of its users and what its dependencies use.
    pub hops: Option<u8>,
    /// Around a `focus`: the previous page's `cursor`.
    pub cursor: Option<String>,
}

impl MapQuery {
    pub fn directory(&self) -> &str {
        self.directory.as_deref().unwrap_or_default().trim().trim_matches('/')
    }

    /// The parameters of a URL that asks for the same.
    pub fn parameters(&self) -> Vec<(&'static str, String)> {
        let single = [
            ("directory", self.directory.clone()),
            ("language", self.language.clone()),
            ("relation", self.relation.map(|kind| kind.to_string())),
            ("inferred", self.inferred.then(|| true.to_string())),
            ("depth", (self.depth != Depth::default()).then(|| self.depth.to_string())),
            ("hide_tests", self.hide_tests.then(|| true.to_string())),
            ("select", self.select.clone()),
            ("focus", self.focus.clone()),
            ("hops", self.hops.map(|hops| hops.to_string())),
            ("cursor", self.cursor.clone()),
        ];
        (single.into_iter().filter_map(|(name, value)| Some((name, value?))))
            .chain(self.open.iter().map(|id| ("open", id.clone())))
            .collect()
    }
}
