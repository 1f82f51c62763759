use std::pin::Pin;
use std::time::Duration;

use openidconnect::{AsyncHttpClient, HttpRequest, HttpResponse};
use tracegate_net::{Client, read_body};

use crate::{OidcError, failed};

const TIMEOUT: Duration = Duration::from_secs(15);
const MAX_ANSWER_BYTES: usize = 1 << 20;

pub struct Transport(pub Client);

impl<'c> AsyncHttpClient<'c> for Transport {
    type Error = OidcError;
    type Future = Pin<Box<dyn Future<Output = Result<HttpResponse, OidcError>> + Send + 'c>>;

    fn call(&'c self, request: HttpRequest) -> Self::Future {
        Box::pin(async move {
            let mut request =
                reqwest::Request::try_from(request).map_err(failed("The request is malformed"))?;
            *request.timeout_mut() = Some(TIMEOUT);
            let unreachable = |error: tracegate_net::NetError| OidcError(error.to_string());
            let response = self.0.send_once(request).await.map_err(unreachable)?;
            let (status, headers) = (response.status(), response.headers().clone());
            let body = read_body(response, MAX_ANSWER_BYTES).await.map_err(unreachable)?;
            let mut answer = http::Response::new(body.into());
            (*answer.status_mut(), *answer.headers_mut()) = (status, headers);
            Ok(answer)
        })
    }
}
