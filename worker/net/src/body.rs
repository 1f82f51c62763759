use bytes::Bytes;
use reqwest::Response;
use tracegate_domain::Endpoint;

use crate::NetError;

/// The next piece of a body, or `None` at its end.
pub async fn next_chunk(response: &mut Response) -> Result<Option<Bytes>, NetError> {
    response.chunk().await.map_err(|error| NetError::in_transit(response.url(), error))
}

/// The whole body. `limit` counts its bytes after decompression.
pub async fn read_body(mut response: Response, limit: usize) -> Result<Bytes, NetError> {
    let mut body = Vec::new();
    while let Some(chunk) = next_chunk(&mut response).await? {
        if body.len() + chunk.len() > limit {
            return Err(NetError::TooLarge { endpoint: Endpoint::of(response.url()), limit });
        }
        body.extend_from_slice(&chunk);
    }
    Ok(body.into())
}
