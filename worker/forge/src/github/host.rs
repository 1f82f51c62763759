use url::Url;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GitHubHost {
    pub web_url: Url,
    pub api_url: Url,
}

impl GitHubHost {
    /// The GitHub that serves `web_url`, which may be any of its pages.
    pub fn at(web_url: &Url) -> Self {
        let parse = |text: &str| Url::parse(text).unwrap_or_else(|_| web_url.clone());
        let origin = web_url.origin().ascii_serialization();
        let (web, api) =
            match web_url.domain().map(|name| name.trim_start_matches("www.").trim_start_matches("api.")) {
                Some(name) if name == "github.com" || name.ends_with(".ghe.com") => {
                    (format!("https://{name}"), format!("https://api.{name}"))
                }
                _ => (origin.clone(), format!("{origin}/api/v3")),
            };
        Self { web_url: parse(&web), api_url: parse(&api) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_of_github_has_its_api_in_its_own_place() {
        for (page, web, api) in [
            ("https://github.com", "https://github.com/", "https://api.github.com/"),
            ("http://www.GitHub.com/acme/shop", "https://github.com/", "https://api.github.com/"),
            ("https://api.github.com", "https://github.com/", "https://api.github.com/"),
            ("https://acme.ghe.com/", "https://acme.ghe.com/", "https://api.acme.ghe.com/"),
            (
                "https://me:pw@example.com:8443/api/v3",
                "https://example.com:8443/",
                "https://example.com:8443/api/v3",
            ),
            (
                "https://github.com.example.com",
                "https://github.com.example.com/",
                "https://github.com.example.com/api/v3",
            ),
        ] {
            let host = GitHubHost::at(&page.parse().unwrap());
            assert_eq!((host.web_url.as_str(), host.api_url.as_str()), (web, api));
        }
    }
}
