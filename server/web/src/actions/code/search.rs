use serde::Deserialize;
use tracegate_search::{Query, SearchKind};
use utoipa::IntoParams;

use super::Window;

const HITS_PER_PAGE: usize = 50;

#[derive(Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(default)]
pub struct SearchQuery {
    pub q: String,
    /// Without one: symbols, then paths, then literal text and, for several words, ranked files.
    #[param(inline)]
    pub kind: Option<SearchKind>,
    /// A glob, a directory or a file's name.
    pub path: Option<String>,
    /// For literal text and regular expressions.
    pub case_sensitive: bool,
    pub offset: usize,
    /// 50 unless given, and at most 1,000.
    pub limit: Option<usize>,
}

impl SearchQuery {
    pub fn window(&self) -> Window {
        Window { offset: self.offset, size: self.limit.unwrap_or(HITS_PER_PAGE).max(1) }
    }

    pub fn query(&self) -> Query {
        let Self { kind, case_sensitive, offset, .. } = *self;
        Query {
            text: self.q.clone(),
            kind,
            path: self.path.clone(),
            case_sensitive,
            offset,
            limit: self.window().size,
        }
    }
}
