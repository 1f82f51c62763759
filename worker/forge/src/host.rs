use tracegate_domain::ForgeKind;
use url::Url;

/// Where the API of the forge at `web_url` is. A Gitea may be below a path.
pub fn api_url(forge: ForgeKind, web_url: &Url) -> Url {
    let origin = web_url.origin().ascii_serialization();
    let name = web_url.domain().map(|name| name.trim_start_matches("www.").trim_start_matches("api."));
    let api = match (forge, name) {
        (ForgeKind::Gitea, _) => format!("{origin}{}/api/v1", web_url.path().trim_end_matches('/')),
        (_, Some(name)) if name == "github.com" || name.ends_with(".ghe.com") => {
            format!("https://api.{name}")
        }
        _ => format!("{origin}/api/v3"),
    };
    Url::parse(&api).unwrap_or_else(|_| web_url.clone())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_of_forge_has_its_api_in_its_own_place() {
        use ForgeKind::{Gitea, Github};
        for (forge, page, api) in [
            (Github, "https://github.com", "https://api.github.com/"),
            (Github, "http://www.GitHub.com/acme/shop", "https://api.github.com/"),
            (Github, "https://api.github.com", "https://api.github.com/"),
            (Github, "https://acme.ghe.com/", "https://api.acme.ghe.com/"),
            (Github, "https://me:pw@example.com:8443/api/v3", "https://example.com:8443/api/v3"),
            (Github, "https://github.com.example.com", "https://github.com.example.com/api/v3"),
            (Gitea, "https://example.com", "https://example.com/api/v1"),
            (Gitea, "https://example.com/git/", "https://example.com/git/api/v1"),
        ] {
            assert_eq!(api_url(forge, &page.parse().unwrap()).as_str(), api);
        }
    }
}
