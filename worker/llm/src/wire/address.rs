//! From a base URL, as people type or paste it, to the address that is called.

use tracegate_domain::{ModelProfile, Preset};
use url::Url;

const COMPLETIONS: &str = "/chat/completions";
const DEPLOYMENTS: &str = "/deployments/";
const API_VERSION: &str = "api-version";
/// Azure's last dated version that is no preview.
const USUAL_API_VERSION: &str = "2024-10-21";

pub(crate) fn endpoint(profile: &ModelProfile) -> Url {
    let mut url = profile.base_url.clone();
    url.set_fragment(None);
    let path = profile.base_url.path().trim_end_matches('/').trim_end_matches(COMPLETIONS);
    match profile.preset {
        Preset::Anthropic => {
            url.set_path(&format!(
                "{}/v1/messages",
                path.trim_end_matches("/messages").trim_end_matches("/v1")
            ));
        }
        Preset::Azure => complete_for_azure(&mut url, path, profile.model.trim()),
        _ => url.set_path(&format!("{path}{COMPLETIONS}")),
    }
    url
}

/// A resource's own address means the v1 API, or with an `api-version` the deployment named as the model.
fn complete_for_azure(url: &mut Url, path: &str, deployment: &str) {
    let is_versioned = url.query_pairs().any(|(name, _)| name == API_VERSION);
    // Azure's portal offers the address of the Responses API for copying.
    let path = path.trim_end_matches("/responses");
    let path = if path.is_empty() { "/openai" } else { path };
    let rest: &[&str] = match (path.ends_with("/openai"), is_versioned) {
        (true, true) => &["deployments", deployment],
        (true, false) => &["v1"],
        (false, _) => &[],
    };
    url.set_path(path);
    if let Ok(mut segments) = url.path_segments_mut() {
        segments.extend(rest).extend(["chat", "completions"]);
    }
    if path.contains(DEPLOYMENTS) && !is_versioned {
        url.query_pairs_mut().append_pair(API_VERSION, USUAL_API_VERSION);
    }
}

/// The base URL for another model of the same provider: in Azure's, a deployment is the model.
pub(crate) fn without_deployment(profile: &ModelProfile) -> Url {
    let mut url = endpoint(profile);
    match url.path().rfind(DEPLOYMENTS).filter(|_| profile.preset == Preset::Azure) {
        Some(start) => {
            let resource = url.path()[..start].to_owned();
            url.set_path(&resource);
            url
        }
        None => profile.base_url.clone(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn profile(preset: Preset, rest: &str) -> ModelProfile {
        ModelProfile::new(preset, format!("https://example.com{rest}").parse().unwrap(), "big one".into())
    }

    fn called(profile: &ModelProfile) -> String {
        endpoint(profile)[url::Position::BeforePath..].to_owned()
    }

    #[test]
    fn a_base_url_may_be_typed_in_several_ways() {
        for path in ["/v1", "/v1/", "/v1//", "/v1/chat/completions", "/v1/chat/completions/", "/v1#docs"] {
            assert_eq!(called(&profile(Preset::Custom, path)), "/v1/chat/completions");
        }
        assert_eq!(called(&profile(Preset::Custom, "?api-version=1")), "/chat/completions?api-version=1");
        for path in ["", "/v1", "/v1/", "/v1/messages"] {
            assert_eq!(called(&profile(Preset::Anthropic, path)), "/v1/messages");
        }
        assert_eq!(called(&profile(Preset::Anthropic, "/anthropic")), "/anthropic/v1/messages");
    }

    #[test]
    fn azure_is_called_through_v1_or_through_a_deployment() {
        for path in ["", "/openai", "/openai/v1/", "/openai/v1/chat/completions", "/openai/v1/responses"] {
            assert_eq!(called(&profile(Preset::Azure, path)), "/openai/v1/chat/completions");
        }
        for (typed, deployment, version) in [
            ("?api-version=1", "big%20one", "1"),
            ("/openai/responses?api-version=1", "big%20one", "1"),
            ("/openai/deployments/live/chat/completions?api-version=1", "live", "1"),
            ("/openai/deployments/live", "live", USUAL_API_VERSION),
        ] {
            let address = |name| format!("/openai/deployments/{name}/chat/completions?api-version={version}");
            let main = profile(Preset::Azure, typed);
            assert_eq!(called(&main), address(deployment));
            let light = ModelProfile::new(Preset::Azure, without_deployment(&main), "mini".into());
            assert_eq!(called(&light), address("mini"));
        }
    }
}
