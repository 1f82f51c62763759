//! Whether the receivers that OpenTelemetry's variables name take what the service would send.

use anyhow::{Result, anyhow, bail};
use opentelemetry_http::{Bytes, HttpClient, Request};
use tracegate_domain::Endpoint;

use super::Health;
use crate::settings::Settings;
use crate::telemetry::otlp::{Destination, Signal, variable};

pub async fn receivers(settings: &Settings) -> Result<Health> {
    let (mut found, mut is_sure) = (Vec::new(), true);
    for signal in [Signal::Traces, Signal::Metrics] {
        let Some(destination) = Destination::of(signal)? else { continue };
        let (endpoint, status) =
            (Endpoint::of(&destination.url), probe(settings, signal, &destination).await?);
        found.push(match status {
            200..300 => format!("{endpoint} takes {signal}."),
            // Some receivers refuse an empty export, and take all others.
            400 => format!(
                "{endpoint} answers, but refuses an empty export of {signal}. Look there for real ones."
            ),
            _ => bail!(
                "{endpoint} answers an export of {signal} with HTTP {status}. Check its address and headers."
            ),
        });
        is_sure &= status != 400;
    }
    let text = if found.is_empty() { "Nothing is exported.".to_owned() } else { found.join(" ") };
    Ok(if is_sure { Health::Ok(text) } else { Health::NotChecked(text) })
}

/// No bytes are a valid export of nothing.
async fn probe(settings: &Settings, signal: Signal, destination: &Destination) -> Result<u16> {
    let mut request =
        Request::post(destination.url.as_str()).header("content-type", "application/x-protobuf");
    let own = variable(&format!("OTEL_EXPORTER_OTLP_{signal}_HEADERS").to_uppercase());
    let headers = own.or_else(|| variable("OTEL_EXPORTER_OTLP_HEADERS")).unwrap_or_default();
    for (name, value) in headers.split(',').filter_map(|pair| pair.split_once('=')) {
        request = request
            .header(name.trim(), percent_encoding::percent_decode_str(value.trim()).collect::<Vec<u8>>());
    }
    let answer = destination.courier(settings)?.send_bytes(request.body(Bytes::new())?).await;
    Ok(answer.map_err(|error| anyhow!("No {signal} can be exported. {error}"))?.status().as_u16())
}
