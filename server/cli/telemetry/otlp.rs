//! Whether and where OpenTelemetry's variables say to export, and the way there.

use std::time::Duration;

use anyhow::Result;
use async_trait::async_trait;
use opentelemetry_http::{Bytes, HttpClient, HttpError, Request, Response};
use tokio::runtime::Handle;
use tracegate_net::{Client, read_body};
use url::Url;

use crate::failure::UsageError;
use crate::settings::Settings;

const PROTOCOL: &str = "http/protobuf";
const DEFAULT_ENDPOINT: &str = "http://localhost:4318";
const DEFAULT_TIMEOUT_MS: u64 = 10_000;
const MAX_ANSWER_BYTES: usize = 1 << 20;

#[derive(Clone, Copy, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum Signal {
    Traces,
    Metrics,
}

pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

/// The SDK reads the other variables, such as those of headers, compression and sampling.
#[derive(Debug, PartialEq)]
pub struct Destination {
    pub url: Url,
    timeout: Duration,
}

impl Destination {
    /// `None` unless an endpoint or the exporter `otlp` is named.
    pub fn of(signal: Signal) -> Result<Option<Self>, UsageError> {
        Self::read(signal, variable)
    }

    fn read(signal: Signal, variable: impl Fn(&str) -> Option<String>) -> Result<Option<Self>, UsageError> {
        if variable("OTEL_SDK_DISABLED").is_some_and(|value| value.eq_ignore_ascii_case("true")) {
            return Ok(None);
        }
        let named = |name: String| variable(&name).map(|value| (name, value));
        let upper = signal.to_string().to_uppercase();
        let own = |what: &str| named(format!("OTEL_EXPORTER_OTLP_{upper}_{what}"));
        let common = |what: &str| named(format!("OTEL_EXPORTER_OTLP_{what}"));
        // Without the value, since an address may hold a key.
        let wrong = |name: &str, wanted: &str| UsageError(format!("{name} must be {wanted}."));

        let by_default = match named(format!("OTEL_{upper}_EXPORTER")) {
            Some((name, exporter)) => match exporter.to_lowercase().as_str() {
                "none" => return Ok(None),
                "otlp" => Some((name, DEFAULT_ENDPOINT.to_owned())),
                _ => return Err(wrong(&name, "otlp or none")),
            },
            None => None,
        };
        let below =
            |(name, base): (String, String)| (name, format!("{}/v1/{signal}", base.trim_end_matches('/')));
        let Some((name, url)) = own("ENDPOINT").or(common("ENDPOINT").or(by_default).map(below)) else {
            return Ok(None);
        };
        let url = Url::parse(&url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.ok_or_else(|| wrong(&name, "an address such as http://127.0.0.1:4318"))?;
        if let Some((name, _)) = own("PROTOCOL").or(common("PROTOCOL")).filter(|(_, it)| it != PROTOCOL) {
            return Err(wrong(&name, "http/protobuf, which a collector takes on port 4318"));
        }
        let millis = match own("TIMEOUT").or(common("TIMEOUT")) {
            Some((name, millis)) => millis.parse().map_err(|_| wrong(&name, "a number of milliseconds"))?,
            None => DEFAULT_TIMEOUT_MS,
        };
        Ok(Some(Self { url, timeout: Duration::from_millis(millis) }))
    }

    /// The operator named the address, so the list of endpoints does not apply. Proxy and CA bundle do.
    pub fn courier(&self, settings: &Settings) -> Result<Courier> {
        let client = settings.network()?.unrestricted()?;
        Ok(Courier { client, timeout: self.timeout, runtime: Handle::current() })
    }
}

#[derive(Debug)]
pub struct Courier {
    client: Client,
    timeout: Duration,
    /// The SDK exports from threads of its own.
    runtime: Handle,
}

#[async_trait]
impl HttpClient for Courier {
    async fn send_bytes(&self, request: Request<Bytes>) -> Result<Response<Bytes>, HttpError> {
        let (client, mut request) = (self.client.clone(), reqwest::Request::try_from(request)?);
        *request.timeout_mut() = Some(self.timeout).filter(|timeout| !timeout.is_zero());
        let exchange = self.runtime.spawn(async move {
            let answer = client.send(request).await?;
            let mut response = Response::new(Bytes::new());
            (*response.status_mut(), *response.headers_mut()) = (answer.status(), answer.headers().clone());
            *response.body_mut() = read_body(answer, MAX_ANSWER_BYTES).await?;
            Ok::<_, tracegate_net::NetError>(response)
        });
        Ok(exchange.await?.inspect_err(|error| tracing::warn!(%error, "could not export telemetry"))?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn traces_go(variables: &str) -> String {
        let variable = |name: &str| {
            let name = name.strip_prefix("OTEL_")?.trim_start_matches("EXPORTER_OTLP_");
            variables.split(' ').find_map(|pair| Some(pair.strip_prefix(name)?.strip_prefix('=')?.to_owned()))
        };
        match Destination::read(Signal::Traces, variable) {
            Ok(destination) => destination.map_or("nowhere".to_owned(), |it| it.url.into()),
            Err(UsageError(why)) => why,
        }
    }

    #[test]
    fn the_variables_are_read_as_the_standard_says() {
        for (variables, expected) in [
            ("", "nowhere"),
            ("PROTOCOL=grpc", "nowhere"),
            ("METRICS_ENDPOINT=http://a.test", "nowhere"),
            ("ENDPOINT=http://a.test SDK_DISABLED=TRUE", "nowhere"),
            ("ENDPOINT=http://a.test TRACES_EXPORTER=none", "nowhere"),
            ("ENDPOINT=http://a.test/otlp/", "http://a.test/otlp/v1/traces"),
            ("ENDPOINT=http://a.test TRACES_ENDPOINT=https://b.test/in", "https://b.test/in"),
            ("TRACES_EXPORTER=otlp", "http://localhost:4318/v1/traces"),
            ("TRACES_EXPORTER=zipkin", "OTEL_TRACES_EXPORTER must be otlp or none."),
            ("ENDPOINT=a.test:4318", "OTEL_EXPORTER_OTLP_ENDPOINT must be an address"),
            ("ENDPOINT=http://a.test PROTOCOL=grpc", "OTEL_EXPORTER_OTLP_PROTOCOL must be http/protobuf"),
            ("ENDPOINT=http://a.test TIMEOUT=5s", "OTEL_EXPORTER_OTLP_TIMEOUT must be a number"),
        ] {
            assert!(traces_go(variables).starts_with(expected), "{variables}: {}", traces_go(variables));
        }
    }
}
