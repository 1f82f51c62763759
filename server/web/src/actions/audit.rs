//! Reading and exporting the audit log.

use std::time::Duration;

use axum::body::Body;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use futures::stream;
use serde::{Deserialize, Serialize};
use tracegate_domain::{RepoId, Timestamp, keywords};
use tracegate_store::{AuditArea, AuditEntry, AuditFilter};
use utoipa::{IntoParams, ToSchema};

use crate::App;
use crate::auth::Admin;
use crate::error::{AppError, Result};
use crate::view::spreadsheet;

const PAGE_SIZE: usize = 100;
const EXPORT_BATCH: u64 = 2_000;
const DAY: Duration = Duration::from_secs(24 * 60 * 60);
const COLUMNS: [&str; 10] =
    ["id", "at", "area", "deed", "actor", "via", "address", "repository_id", "repository", "detail"];

/// A value that is empty does not filter.
#[derive(Clone, Default, Serialize, Deserialize, IntoParams)]
#[serde(default, deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct AuditQuery {
    /// `sign_ins`, `keys`, `roles`, `settings`, `confirmations`, `overrides` or `publishing`.
    pub area: String,
    /// A login.
    pub actor: String,
    /// Its id.
    pub repository: String,
    /// The first day in UTC, such as 2026-01-31.
    pub from: String,
    /// The last day.
    pub to: String,
    /// An entry's id.
    pub before: String,
}

fn read<T>(what: &str, text: &str, parse: impl Fn(&str) -> Option<T>) -> Result<Option<T>> {
    let wrong = || AppError::invalid(format!("`{text:.60}` is not {what}."));
    Some(text.trim()).filter(|text| !text.is_empty()).map(|text| parse(text).ok_or_else(wrong)).transpose()
}

fn day(text: &str) -> Result<Option<Timestamp>> {
    read("a day such as 2026-01-31", text, |text| {
        let start = format!("{text}T00:00:00Z").parse::<jiff::Timestamp>().ok()?;
        Some(Timestamp(start.as_millisecond()))
    })
}

impl AuditQuery {
    fn filter(&self) -> Result<AuditFilter> {
        // Those who have no login are spelled in their own way.
        let actor =
            |text: &str| Some(if text.contains(['(', ' ']) { text.to_owned() } else { text.to_lowercase() });
        Ok(AuditFilter {
            area: read("an area of the log", &self.area, |text| text.parse::<AuditArea>().ok())?,
            actor: read("a login", &self.actor, actor)?,
            repo: read("a repository's id", &self.repository, |text| text.parse().ok().map(RepoId))?,
            from: day(&self.from)?,
            until: day(&self.to)?.map(|last| last + DAY),
            before: read("an entry's id", &self.before, |text| text.parse().ok())?,
        })
    }
}

#[derive(Serialize, ToSchema)]
pub struct AuditPage {
    /// The newest first.
    pub entries: Vec<AuditEntry>,
    /// Send it as `before` for the older ones.
    pub next_before: Option<i64>,
}

pub async fn page(app: &App, _: &Admin, query: &AuditQuery) -> Result<AuditPage> {
    let mut entries = app.store.db().audit_entries(&query.filter()?, PAGE_SIZE as u64 + 1).await?;
    let next_before = (entries.len() > PAGE_SIZE).then(|| entries[PAGE_SIZE - 1].id);
    entries.truncate(PAGE_SIZE);
    Ok(AuditPage { entries, next_before })
}

keywords! {
    pub enum Format { Csv, Jsonl }
}

fn cells(it: &AuditEntry) -> [String; COLUMNS.len()] {
    [
        it.id.to_string(),
        jiff::Timestamp::from_millisecond(it.at.0).unwrap_or_default().to_string(),
        it.area.to_string(),
        it.deed.to_string(),
        it.actor.clone(),
        it.via.clone(),
        it.address.clone().unwrap_or_default(),
        it.repo_id.map(|id| id.to_string()).unwrap_or_default(),
        it.repository.clone().unwrap_or_default(),
        it.detail.clone(),
    ]
}

/// Every entry that fits, a batch at a time. A failure breaks the download off, so that it cannot look whole.
pub fn export(app: &App, _: &Admin, query: &AuditQuery, format: Format) -> Result<Response> {
    let heading = (format == Format::Csv).then(|| COLUMNS.map(str::to_owned));
    let start = (app.store.clone(), Some(query.filter()?), heading);
    let batches = stream::try_unfold(start, move |(store, filter, heading)| async move {
        let Some(filter) = filter else { return Ok::<_, axum::BoxError>(None) };
        let entries = store.db().audit_entries(&filter, EXPORT_BATCH).await?;
        let text = match format {
            Format::Csv => spreadsheet::rows(heading.into_iter().chain(entries.iter().map(cells)))?,
            Format::Jsonl => {
                entries.iter().flat_map(|it| format!("{}\n", serde_json::json!(it)).into_bytes()).collect()
            }
        };
        let rest = entries.last().map(|last| AuditFilter { before: Some(last.id), ..filter });
        Ok(Some((text, (store, rest, None))))
    });
    let kind = if format == Format::Csv { "text/csv; charset=utf-8" } else { "application/jsonl" };
    let headers = [
        (header::CONTENT_TYPE, kind.to_owned()),
        (header::CONTENT_DISPOSITION, format!("attachment; filename=\"audit.{format}\"")),
    ];
    Ok((headers, Body::from_stream(batches)).into_response())
}
