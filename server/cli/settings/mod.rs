//! Every setting, declared once. Its flag, its variable and its key in the file follow from its name.

mod model;
mod sandbox;
mod sign_on;
mod sources;
mod values;

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use ipnet::IpNet;
use secrecy::SecretString;
use tracegate_domain::{CustomHeaders, Endpoint, Preset, ToolMode};
use tracegate_net::Network;
use tracegate_store::{MasterKeys, ProviderLimits};
use tracing_subscriber::filter::Targets;
use url::Url;

pub use self::sources::unknown_variables;
use self::sources::{Given, Sources};
use crate::failure::UsageError;
use crate::telemetry::LogFormat;

pub const GENERAL_HEADING: &str = "Settings";
pub const SERVICE_HEADING: &str = "Settings of the service";
pub const SANDBOX_HEADING: &str = "Settings of fixes and the sandbox";
pub const MODEL_HEADING: &str = "Settings of the command line's model";

pub const DAY_SECONDS: u64 = 24 * 60 * 60;

macro_rules! settings {
    (
        $($heading:ident {$(
            $help:literal $name:ident($value:literal): $type:ty = $parse:expr $(, or $default:literal)?;
        )+})+
        ; never flags {$($secret:ident: $secret_type:ty = $parse_secret:expr;)+}
    ) => {
        #[derive(clap::Args)]
        pub struct Flags {
            /// The settings file [default: tracegate.toml in the data directory]
            #[arg(long, global = true, value_name = "FILE", help_heading = GENERAL_HEADING)]
            config: Option<String>,
            $($(
                #[arg(long, global = true, value_name = $value, help_heading = $heading)]
                #[arg(help = concat!($help $(, " [default: ", $default, "]")?))]
                $name: Option<String>,
            )+)+
        }

        pub struct Settings {
            /// The settings file, if there is one.
            pub file: Option<PathBuf>,
            /// Those that a `NAME_FILE` named.
            pub value_files: Vec<PathBuf>,
            $($(pub $name: $type,)+)+
            $(pub $secret: $secret_type,)+
        }

        const NAMES: &[&str] = &[$($(stringify!($name),)+)+ $(stringify!($secret),)+];

        impl Settings {
            pub fn load(flags: &Flags) -> Result<Self, UsageError> {
                let sources = Sources::open(flags.config.as_deref(), flags.data_dir.as_deref())?;
                Ok(Self {
                    $($($name: sources.read(stringify!($name), flags.$name.as_deref(), $parse)?
                        $(.map_or_else(|| Given::by_default($default).parse($parse), Ok)?)?,)+)+
                    $($secret: sources.read(stringify!($secret), None, $parse_secret)?,)+
                    value_files: sources.value_files(),
                    file: sources.into_file(),
                })
            }
        }
    };
}

settings! {
    GENERAL_HEADING {
        "Holds the SQLite database, the master key and the caches [default: the platform's]"
        data_dir("DIR"): Option<PathBuf> = values::path;
        "Certificate authorities to trust besides the system's, in PEM form"
        ca_bundle("FILE"): Option<PathBuf> = values::path;
        "How long one call to a model may take"
        model_timeout_seconds("SECONDS"): Duration = values::seconds(1..=DAY_SECONDS), or "600";
        "What is logged: off, error, warn, info, debug or trace"
        log("LEVEL"): Targets = values::log_filter, or "warn";
        "text, or json for one object a line"
        log_format("FORMAT"): LogFormat = values::word(&[LogFormat::Text, LogFormat::Json]), or "text";
    }
    SERVICE_HEADING {
        "A sqlite:, postgres: or mysql: URL [default: tracegate.db in the data directory]"
        database_url("URL"): Option<SecretString> = values::secret;
        "The address to listen on; port 0 takes a free one"
        listen("HOST:PORT"): SocketAddr = values::socket_address, or "127.0.0.1:8080";
        "Where people and webhooks reach the service [default: the address that it listens on]"
        public_url("URL"): Option<Url> = values::origin;
        "A file that holds the master key [default: master.key in the data directory]"
        master_key_file("FILE"): Option<PathBuf> = values::path;
        "Addresses and ranges whose X-Forwarded-For is believed, separated by commas"
        trusted_proxies("RANGES"): Option<Vec<IpNet>> = values::address_ranges;
        "The only endpoints that may be contacted, whatever administrators list, separated by commas"
        allowed_endpoints("URLS"): Option<Vec<Endpoint>> = values::endpoints;
        "The login of the first administrator, who is made from TRACEGATE_ADMIN_PASSWORD if that is set"
        admin_login("LOGIN"): String = values::text, or "admin";
        "The id of a GitHub App that exists, whose secrets are among the settings"
        github_app_id("ID"): Option<i64> = values::number(1..=i64::MAX);
        "The GitHub that this App is on"
        github_app_host("URL"): Url = values::origin, or "https://github.com";
        "The size to which a worker trims its mirrors and fetched dependencies, in MiB"
        cache_mb("MB"): u64 = values::mebibytes, or "20480";
        "How many reviews one worker runs at once"
        parallel_reviews("COUNT"): usize = values::number(1..=1_000), or "8";
        "How many Fix Sessions one worker has at once"
        parallel_fixes("COUNT"): usize = values::number(1..=1_000), or "2";
        "How many jobs of one repository run at once in each lane, on all workers together"
        jobs_per_repository("COUNT"): usize = values::number(1..=values::MAX_JOBS), or "100";
        "How many jobs use one model provider at once, on all workers together; ADDRESS=COUNT makes an exception"
        jobs_per_provider("LIMITS"): ProviderLimits = values::provider_limits, or "200";
        "How many requests one person, or one stranger's address, may send to one server; 0 sets no limit"
        requests_per_minute("COUNT"): u32 = values::number(0..=10_000_000), or "12000";
        "Where /metrics, /healthz and /readyz are served with no sign-in, also by a worker [default: nowhere]"
        metrics_listen("HOST:PORT"): Option<SocketAddr> = values::socket_address;
        "How long a confirmation of a patch is good for"
        fix_confirmation_seconds("SECONDS"): Duration = values::seconds(1..=DAY_SECONDS), or "900";
        "How long the jobs of a killed worker wait before another takes them"
        lease_seconds("SECONDS"): Duration = values::seconds(1..=DAY_SECONDS), or "30";
        "How often a repository without a working webhook is polled"
        poll_seconds("SECONDS"): Duration = values::seconds(1..=DAY_SECONDS), or "60";
        "The OpenID Connect provider, exactly as it spells itself"
        oidc_issuer("URL"): Option<String> = sign_on::issuer;
        "What that provider calls TraceGate"
        oidc_client_id("ID"): Option<String> = values::text;
        "What the sign-in page calls that provider"
        oidc_name("NAME"): String = values::text, or "single sign-on";
        "What it is asked for besides openid, separated by commas"
        oidc_scopes("SCOPES"): Vec<String> = sign_on::scopes, or "profile,email";
        "The claim that holds a person's groups"
        oidc_groups_claim("NAME"): String = values::text, or "groups";
        "The groups whose members need no invitation, separated by commas"
        sign_on_groups("GROUPS"): Option<Vec<String>> = sign_on::groups;
        "The groups whose members are administrators"
        sign_on_admin_groups("GROUPS"): Option<Vec<String>> = sign_on::admin_groups;
        "How long a session lasts before its provider is asked again"
        sign_on_hours("HOURS"): u32 = values::number(1..=720), or "24";
        "Whether people may sign in with a password: on or off"
        passwords("SWITCH"): bool = sign_on::switch, or "on";
    }
    SANDBOX_HEADING {
        "How many files a patch may change"
        fix_max_files("COUNT"): usize = values::number(1..=100), or "8";
        "How many lines a patch may add and remove; one file may have half"
        fix_max_lines("COUNT"): u32 = values::number(2..=20_000), or "800";
        "Folders that commands may read besides the toolchains that are found, separated by colons"
        sandbox_toolchains("DIRS"): Option<Vec<PathBuf>> = values::paths;
        "How long one command may take"
        sandbox_timeout_seconds("SECONDS"): Duration = values::seconds(1..=DAY_SECONDS), or "900";
        "The resident memory of one command, in MiB"
        sandbox_memory_mb("MB"): u64 = values::mebibytes, or "8192";
        "The processes and threads of one command"
        sandbox_processes("COUNT"): u64 = values::number(1..=4_000_000), or "4096";
        "What one command may write to disk, in MiB"
        sandbox_disk_mb("MB"): u64 = values::mebibytes, or "20480";
        "What one command may print, in MiB"
        sandbox_output_mb("MB"): u64 = values::mebibytes, or "256";
    }
    MODEL_HEADING {
        "What stands before /chat/completions or /messages [default: the preset's]"
        llm_base_url("URL"): Option<Url> = values::http_url;
        "The model's name"
        llm_model("NAME"): Option<String> = values::text;
        "openai, anthropic, azure, deepseek, openrouter, ollama, vllm or custom [default: by the base URL]"
        llm_preset("PRESET"): Option<Preset> = values::word(Preset::ALL);
        "native, or json for a model without tool calling"
        llm_tool_mode("MODE"): ToolMode = values::word(ToolMode::ALL), or "native";
        "The tokens that prompt and answer may take together [default: the preset's]"
        llm_context_window("TOKENS"): Option<u32> = values::context_window;
        "US dollars for a million prompt tokens"
        llm_input_price("DOLLARS"): Option<f64> = values::price;
        "US dollars for a million answer tokens"
        llm_output_price("DOLLARS"): Option<f64> = values::price;
        "US dollars for a million prompt tokens read from the provider's cache"
        llm_cache_read_price("DOLLARS"): Option<f64> = values::price;
        "US dollars for a million prompt tokens written to the provider's cache"
        llm_cache_write_price("DOLLARS"): Option<f64> = values::price;
        "A cheaper model at the same address, for the plan and the summary"
        llm_light_model("NAME"): Option<String> = values::text;
        "The light model's window [default: the preset's or the main model's, whichever is smaller]"
        llm_light_context_window("TOKENS"): Option<u32> = values::context_window;
        "As --llm-input-price, for the light model"
        llm_light_input_price("DOLLARS"): Option<f64> = values::price;
        "As --llm-output-price, for the light model"
        llm_light_output_price("DOLLARS"): Option<f64> = values::price;
        "As --llm-cache-read-price, for the light model"
        llm_light_cache_read_price("DOLLARS"): Option<f64> = values::price;
        "As --llm-cache-write-price, for the light model"
        llm_light_cache_write_price("DOLLARS"): Option<f64> = values::price;
        "The tokens that one review may spend [default: as in the service]"
        llm_token_budget("TOKENS"): Option<u64> = values::number(1..=1_000_000_000_000);
        "How many calls one review makes at once [default: 4, or 1 for Ollama]"
        llm_parallel_calls("COUNT"): Option<usize> = values::number(1..=256);
    }
    ; never flags {
        master_key: Option<MasterKeys> = values::master_key;
        database_password: Option<SecretString> = values::secret;
        admin_password: Option<SecretString> = values::secret;
        github_app_key: Option<SecretString> = values::secret;
        github_app_client_secret: Option<SecretString> = values::secret;
        github_app_webhook_secret: Option<SecretString> = values::secret;
        llm_api_key: Option<SecretString> = values::secret;
        llm_headers: Option<CustomHeaders> = values::headers;
        oidc_client_secret: Option<SecretString> = values::secret;
        api_token: Option<SecretString> = values::secret;
    }
}

impl Flags {
    pub fn without_config(self) -> Self {
        Self { config: None, ..self }
    }
}

impl Settings {
    /// It need not exist yet.
    pub fn data_dir(&self) -> Result<PathBuf, UsageError> {
        let unknown = || UsageError("This user has no home directory. Set TRACEGATE_DATA_DIR.".to_owned());
        self.data_dir.clone().or_else(sources::platform_data_dir).ok_or_else(unknown)
    }

    pub fn public_url(&self, mut listening_on: SocketAddr) -> Result<Url> {
        if listening_on.ip().is_unspecified() {
            listening_on.set_ip(IpAddr::V4(Ipv4Addr::LOCALHOST));
        }
        let direct = || format!("http://{listening_on}").parse().context("Set TRACEGATE_PUBLIC_URL");
        self.public_url.clone().map_or_else(direct, Ok)
    }

    pub fn network(&self) -> Result<Network> {
        let read = |path: &PathBuf| {
            std::fs::read(path).with_context(|| format!("The CA bundle {} cannot be read", path.display()))
        };
        let network = Network::new(self.ca_bundle.as_ref().map(read).transpose()?.as_deref())?;
        Ok(network.confined_to(self.allowed_endpoints.clone()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_setting_is_in_the_manual() {
        let manual = [
            include_str!("../../../docs/configuration.md"),
            include_str!("../../../docs/command-line.md"),
            include_str!("../../../docs/limits.md"),
            include_str!("../../../docs/telemetry.md"),
            include_str!("../../../docs/models.md"),
            include_str!("../../../docs/people.md"),
            include_str!("../../../docs/autofix.md"),
            include_str!("../../../docs/sandbox.md"),
        ]
        .concat();
        for name in NAMES {
            assert!(manual.contains(&format!("| `{}` |", sources::variable_name(name))), "{name}");
        }
    }
}
