//! Files that exist to hold secrets.

const NAMES: &[&str] = &[
    ".envrc",
    ".netrc",
    "_netrc",
    ".npmrc",
    ".pypirc",
    ".pgpass",
    "pgpass.conf",
    ".my.cnf",
    ".htpasswd",
    ".git-credentials",
    ".dockercfg",
    ".s3cfg",
    ".boto",
    ".vault-token",
    ".vault_pass",
    "secring.gpg",
    "kubeconfig",
];
const PATHS: &[&str] =
    &["/.docker/config.json", "/.kube/config", "/.config/gh/hosts.yml", "/.m2/settings.xml"];
const EXTENSIONS: &[&str] = &[
    "env",
    "pem",
    "key",
    "p8",
    "p12",
    "pfx",
    "pk8",
    "ppk",
    "jks",
    "jceks",
    "keystore",
    "kdbx",
    "keytab",
    "tfstate",
    "kubeconfig",
];
/// Secret with no extension or that of a data file; `secrets.py` is source code.
const STEMS: &[&str] = &[
    "secret",
    "secrets",
    "credentials",
    "service-account",
    "service_account",
    "serviceaccountkey",
    "application_default_credentials",
];
const DATA_EXTENSIONS: &[&str] =
    &["json", "yml", "yaml", "toml", "ini", "cfg", "conf", "properties", "csv", "txt", "xml"];
const SSH_KEYS: &[&str] = &["id_rsa", "id_dsa", "id_ecdsa", "id_ed25519"];
const TEMPLATES: &[&str] = &["example", "sample", "template", "tmpl", "tpl", "dist", "defaults", "schema"];
/// What may follow `.env.` in the name of a program or a manual.
const SOURCE_EXTENSIONS: &[&str] = &["js", "mjs", "cjs", "ts", "py", "rb", "go", "rs", "md"];

/// Whether a file of this name is kept from models altogether. Its template, such as `.env.example`, is not.
pub fn is_secret_path(path: &str) -> bool {
    let path = format!("/{}", path.to_ascii_lowercase());
    let path = [".bak", ".backup", ".old", ".orig", "~"]
        .iter()
        .fold(path.as_str(), |path, end| path.trim_end_matches(end));
    let name = path.rsplit('/').next().unwrap_or_default();
    let parts: Vec<_> = name.trim_start_matches('.').split('.').collect();
    let (stem, extension) = (parts[0], parts[1..].last().copied());
    if name.split(['.', '-', '_']).any(|part| TEMPLATES.contains(&part))
        && extension.is_none_or(|end| end == "env" || !EXTENSIONS.contains(&end))
    {
        return false;
    }
    let is_dotenv =
        name.strip_prefix(".env").is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '-', '_']));
    let is_data = extension.is_none_or(|extension| DATA_EXTENSIONS.contains(&extension));
    // Kubernetes calls an account that holds no key by the same name, in YAML.
    let is_manifest = stem.starts_with("service") && extension != Some("json");
    let is_workflow = path.contains("/.github/workflows/");

    NAMES.contains(&name)
        || PATHS.iter().any(|known| path.ends_with(known))
        || extension.is_some_and(|extension| EXTENSIONS.contains(&extension))
        || (is_dotenv && !extension.is_some_and(|extension| SOURCE_EXTENSIONS.contains(&extension)))
        || (extension.is_none() && SSH_KEYS.iter().any(|key| name.starts_with(key)))
        || (is_data
            && !is_manifest
            && !is_workflow
            && (STEMS.contains(&stem) || stem.starts_with("client_secret")))
}
