use askama::Template;
use tracegate_domain::Report;
use tracegate_store::{Pull, Run};

use super::advisory::MarkdownAdvisory;
use super::markdown::{fenced, literal, quoted};
use super::words;

#[derive(Template)]
#[template(path = "report.md", escape = "none")]
pub struct MarkdownReport<'a> {
    pub repository: &'a str,
    pub pull: &'a Pull,
    pub run: &'a Run,
    pub report: &'a Report,
}
