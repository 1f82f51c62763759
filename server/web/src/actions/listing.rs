//! A list by name that is searched, and read a page at a time.

use std::fmt::{self, Display};

use axum::http::HeaderName;
use axum::http::header::LINK;
use serde::{Deserialize, Serialize};
use utoipa::IntoParams;

use crate::error::{AppError, Result};

const USUAL_PER_PAGE: u32 = 20;
const MAX_PER_PAGE: u32 = 500;

#[derive(Clone, Default, Serialize, Deserialize, IntoParams)]
#[serde(default)]
#[into_params(parameter_in = Query)]
pub struct NameQuery {
    /// Words to find in the name.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub q: String,
    /// From 1.
    pub page: Option<u32>,
    /// From 1 to 500, and 20 if absent.
    pub per_page: Option<u32>,
}

pub struct Listing<T> {
    pub items: Vec<T>,
    pub query: NameQuery,
    pub next: Option<NameQuery>,
}

/// As it stands in a URL.
impl Display for NameQuery {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&serde_urlencoded::to_string(self).map_err(|_| fmt::Error)?)
    }
}

impl NameQuery {
    fn page(&self) -> u32 {
        self.page.unwrap_or(1).max(1)
    }

    pub fn is_narrowed(&self) -> bool {
        !self.q.is_empty() || self.page() > 1
    }

    pub fn previous(&self) -> Option<Self> {
        (self.page() > 1).then(|| Self { page: Some(self.page() - 1), ..self.clone() })
    }

    /// The offset and the limit to read with: one more than a page tells whether there is a next.
    pub fn window(&self) -> Result<(u64, u64)> {
        let size = self.size();
        if !(1..=MAX_PER_PAGE).contains(&size) {
            return Err(AppError::invalid(format!("A page holds 1 to {MAX_PER_PAGE} entries.")));
        }
        Ok((u64::from(self.page() - 1) * u64::from(size), u64::from(size) + 1))
    }

    pub fn listing<T>(self, mut items: Vec<T>) -> Listing<T> {
        let size = self.size() as usize;
        let next = (items.len() > size).then(|| Self { page: Some(self.page() + 1), ..self.clone() });
        items.truncate(size);
        Listing { items, query: self, next }
    }

    fn size(&self) -> u32 {
        self.per_page.unwrap_or(USUAL_PER_PAGE)
    }
}

impl<T> Listing<T> {
    pub fn link_header(&self, path: &str) -> Option<[(HeaderName, String); 1]> {
        self.next.as_ref().map(|next| [(LINK, format!("</api/v1{path}?{next}>; rel=\"next\""))])
    }
}
