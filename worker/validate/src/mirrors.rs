//! The administrator's mirrors, proxy and credentials. Only the fetch step gets them.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{fmt, fs, io};

use secrecy::{ExposeSecret, SecretString};

/// Variables that name a settings file, with where the fetch step's home directory gets its copy.
const FILES: &[(&str, &str)] = &[
    ("TRACEGATE_FETCH_NETRC", ".netrc"),
    ("TRACEGATE_FETCH_PIP_CONFIG", ".config/pip/pip.conf"),
    ("TRACEGATE_FETCH_NPMRC", ".npmrc"),
    ("TRACEGATE_FETCH_YARNRC", ".yarnrc.yml"),
    ("TRACEGATE_FETCH_CARGO_CONFIG", ".cargo/config.toml"),
    ("TRACEGATE_FETCH_MAVEN_SETTINGS", ".m2/settings.xml"),
    ("TRACEGATE_FETCH_GRADLE_INIT", ".gradle/init.gradle"),
];
/// A shorter secret would be found in ordinary words.
const MIN_SECRET_BYTES: usize = 4;

#[derive(Clone, Default)]
pub struct Mirrors {
    variables: BTreeMap<String, SecretString>,
}

/// What one fetch step is handed.
pub struct Access {
    pub env: Vec<(OsString, OsString)>,
    pub readable: Vec<PathBuf>,
    /// Longest first.
    pub secrets: Vec<SecretString>,
}

impl Mirrors {
    pub fn names_a_file(variable: &str) -> bool {
        FILES.iter().any(|(name, _)| *name == variable)
    }

    /// Keeps the package managers' own variables for mirrors, proxies and certificates, and those that name files.
    pub fn from_env(variables: impl IntoIterator<Item = (String, String)>) -> Self {
        let is_kept = regex!(
            r"(?ix)^(
                (HTTPS?|NO|ALL)_PROXY | SSL_CERT_(FILE|DIR) | NODE_EXTRA_CA_CERTS |
                PIP_(INDEX_URL|EXTRA_INDEX_URL|TRUSTED_HOST|FIND_LINKS|NO_INDEX|CERT|PROXY) |
                NPM_CONFIG_(REGISTRY|CAFILE) | COREPACK_NPM_(REGISTRY|TOKEN) | YARN_NPM_(REGISTRY_SERVER|AUTH_TOKEN) |
                CARGO_REGISTRIES_\w+ | CARGO_HTTP_(PROXY|CAINFO) | GO(PROXY|SUMDB|NOSUMDB|NOPROXY|PRIVATE|INSECURE) |
                TRACEGATE_FETCH_\w+
            )$"
        );
        let kept = variables.into_iter().filter(|(name, value)| is_kept.is_match(name) && !value.is_empty());
        Self { variables: kept.map(|(name, value)| (name, value.into())).collect() }
    }

    /// Copies the settings files into `home`, which only the fetch step may see.
    pub(crate) fn open(&self, home: &Path) -> io::Result<Access> {
        let env = [("HOME", home.to_owned()), ("CARGO_HOME", home.join(".cargo"))];
        let mut env: Vec<(OsString, OsString)> = env.map(|(name, path)| (name.into(), path.into())).into();
        env.push(("MAVEN_OPTS".into(), format!("-Duser.home={}", home.display()).into()));
        let (mut readable, mut secrets) = (Vec::new(), Vec::new());
        for (name, value) in self.variables.iter().map(|(name, value)| (name, value.expose_secret())) {
            if let Some((_, place)) = FILES.iter().find(|file| file.0 == name) {
                let text = fs::read_to_string(value).map_err(|error| {
                    io::Error::new(
                        error.kind(),
                        format!("The file that {name} names cannot be read: {error}"),
                    )
                })?;
                let place = home.join(place);
                fs::create_dir_all(place.parent().unwrap_or(home))?;
                fs::write(place, &text)?;
                secrets.extend(secrets_in(&text));
                readable.extend(folders_in(&text));
            } else {
                secrets.extend(secrets_in(&format!("{name}={value}")));
                readable.extend(folders_in(value));
                readable.extend(value.split(' ').filter(|it| it.starts_with('/')).map(PathBuf::from));
                env.push((name.into(), value.into()));
            }
        }
        secrets.sort_by_key(|secret| std::cmp::Reverse(secret.expose_secret().len()));
        Ok(Access { env, readable, secrets })
    }
}

/// The mirrors that are folders.
fn folders_in(text: &str) -> impl Iterator<Item = PathBuf> {
    regex!(r#"file://(/[^\s"'<,|]+)"#).captures_iter(text).map(|it| PathBuf::from(&it[1]))
}

fn secrets_in(text: &str) -> Vec<SecretString> {
    let patterns = regex!(
        r#"(?ix)
        ://(?:[^/\s:@]*:)?([^/\s@]+)@ |
        <(?:password|passphrase)>\s*([^<\s]+) |
        (?:token|password|_auth|authident)["']?[\s=:(]+["']?(?:Bearer\ )?([^\s"']+)"#
    );
    // That is the name of a provider, and the next word is no secret.
    let text = &text.replace("cargo:token", "");
    let tokens_as_users = regex!(r"://([^/\s:@]{20,}):[^/\s@]*@").captures_iter(text);
    let found = patterns
        .captures_iter(text)
        .chain(tokens_as_users)
        .filter_map(|it| it.iter().skip(1).flatten().next());
    found.filter(|it| it.len() >= MIN_SECRET_BYTES).map(|it| it.as_str().into()).collect()
}

impl fmt::Debug for Mirrors {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_tuple("Mirrors").field(&self.variables.keys()).finish()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_is_found_beside_a_decoy() {
        for text in [
            "credential-provider = \"cargo:token\"\ntoken = \"the-secret-of-the-mirror\"",
            "https://the-secret-of-the-mirror:x-oauth-basic@example.com",
        ] {
            assert!(
                secrets_in(text).iter().any(|it| it.expose_secret() == "the-secret-of-the-mirror"),
                "{text}"
            );
        }
    }

    #[test]
    fn only_mirror_settings_are_kept_and_their_secrets_are_known() {
        let home = tempfile::tempdir().unwrap();
        let file = home.path().join("given");
        fs::write(&file, "//npm.example.com/:_authToken=from-npmrc\n<password>from-maven</password>")
            .unwrap();
        let variables = [
            ("PIP_INDEX_URL", "https://author:from-url@pypi.example.com/simple"),
            ("CARGO_REGISTRIES_OURS_TOKEN", "Bearer from-variable"),
            ("TRACEGATE_FETCH_NPMRC", file.to_str().unwrap()),
            ("TRACEGATE_LLM_API_KEY", "from-elsewhere"),
        ];
        let mirrors = Mirrors::from_env(variables.map(|(name, value)| (name.into(), value.into())));
        assert!(!format!("{mirrors:?}").contains("from-"));

        let access = mirrors.open(home.path()).unwrap();
        let secrets: Vec<_> = access.secrets.iter().map(ExposeSecret::expose_secret).collect();
        assert_eq!(secrets, ["from-variable", "from-npmrc", "from-maven", "from-url"]);
        assert!(!format!("{:?}", access.env).contains("from-elsewhere"));
        assert!(home.path().join(".npmrc").exists());
    }
}
