use axum::extract::{Path, RawQuery};
use axum::http::header;
use axum::response::{IntoResponse, Response};
use rust_embed::Embed;

use crate::error::{Found, Result};

#[derive(Embed)]
#[folder = "../../static"]
struct Assets;

/// The address changes with the content, so browsers may keep the file for good.
pub fn url(file: &str) -> String {
    let version = Assets::get(file).map(|asset| hex::encode(&asset.metadata.sha256_hash()[..6]));
    format!("/static/{file}?v={}", version.unwrap_or_default())
}

pub async fn serve(Path(file): Path<String>, RawQuery(version): RawQuery) -> Result<Response> {
    let asset = Assets::get(&file).found()?;
    // A script imports its modules by their plain names.
    let keep = if version.is_some() { "public, max-age=31536000, immutable" } else { "no-cache" };
    let headers = [(header::CONTENT_TYPE, asset.metadata.mimetype()), (header::CACHE_CONTROL, keep)];
    Ok((headers, asset.data.clone()).into_response())
}
