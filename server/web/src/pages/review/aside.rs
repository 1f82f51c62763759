//! The side column of the overview: checks, model, changed symbols and earlier reviews.

use askama::Template;
use tracegate_domain::Report;
use tracegate_store::Run;

use super::Viewing;
use crate::view::diff::DiffLink;
use crate::view::{Linked, When, web_link};

const SYMBOLS_SHOWN: usize = 40;

#[derive(Template)]
#[template(path = "review/aside.html")]
pub struct Aside<'a> {
    pub page: &'a Viewing,
    pub reviewed: Option<(&'a Run, &'a Report)>,
}
