//! The addresses of a repository's code pages.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use tracegate_domain::{CommitSha, RepoId};
use tracegate_index::Symbol;
use tracegate_maps::MapQuery;

const IN_PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

pub fn with_query(path: &str, parameters: impl IntoIterator<Item = (impl AsRef<str>, String)>) -> String {
    format!(
        "{path}?{}",
        url::form_urlencoded::Serializer::new(String::new()).extend_pairs(parameters).finish()
    )
}

/// No address holds a character that HTML would read as markup, other than `&`.
#[derive(Clone, Copy)]
pub struct CodeUrls {
    pub repo: RepoId,
    pub commit: CommitSha,
}

impl CodeUrls {
    /// A file or a directory.
    pub fn path(&self, path: &str) -> String {
        let slash = if path.is_empty() { "" } else { "/" };
        format!("/repos/{}/code/{}{slash}{}", self.repo, self.commit, utf8_percent_encode(path, IN_PATH))
    }

    pub fn line(&self, path: &str, line: u32) -> String {
        format!("{}#L{line}", self.path(path))
    }

    pub fn symbol(&self, symbol: &Symbol<'_>) -> String {
        self.symbol_named(symbol.path, &symbol.name, symbol.definition.name_line)
    }

    pub fn map(&self, query: &MapQuery) -> String {
        let parameters = [("commit", self.commit.to_string())].into_iter().chain(query.parameters());
        with_query(&format!("/repos/{}/map", self.repo), parameters)
    }

    /// The map of one hop around a node.
    pub fn neighbours(&self, node_id: &str) -> String {
        self.map(&MapQuery { focus: Some(node_id.to_owned()), ..MapQuery::default() })
    }

    /// By qualified name. The line tells namesakes apart.
    pub fn symbol_named(&self, path: &str, name: &str, line: u32) -> String {
        let (path, name) = (utf8_percent_encode(path, IN_PATH), utf8_percent_encode(name, IN_PATH));
        format!("/repos/{}/symbol/{}?path={path}&name={name}&line={line}", self.repo, self.commit)
    }
}
