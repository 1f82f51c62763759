//! Stores and forgets the API token of a server.

use std::io::{self, BufRead, IsTerminal, Read};

use anyhow::{Context, Result, ensure};
use secrecy::SecretString;
use tracegate_domain::Endpoint;

use crate::failure::UsageError;
use crate::laptop::server::Server;
use crate::laptop::state::Logins;
use crate::settings::Settings;
use crate::terminal::{self, inert};

const MAX_TOKEN_BYTES: u64 = 4096;

#[derive(clap::Args)]
#[group(id = "login")]
pub struct Arguments {
    /// The server, such as https://tracegate.example.com
    url: Endpoint,
}

pub async fn run(settings: &Settings, Arguments { url }: &Arguments) -> Result<()> {
    let mut logins = Logins::load()?;
    if url.to_string().starts_with("http://") {
        terminal::note("This address has no https, so the token and transcripts travel unencrypted.");
    }
    let token = read_token(url)?;
    let user = Server::new(settings, url.clone(), &token)?.user().await?;
    logins.take(url);
    logins.0.push((url.clone(), token));
    logins.save()?;
    terminal::print(inert(&format!(
        "Logged in to {url} as {user}. The token is in {}.",
        Logins::file()?.display()
    )))
}

pub fn forget(Arguments { url }: &Arguments) -> Result<()> {
    let mut logins = Logins::load()?;
    logins.take(url).ok_or_else(|| UsageError(format!("No token of {url} is stored.")))?;
    logins.save()?;
    terminal::print(format!("Forgot the token of {url}. It stays valid until you revoke it there."))
}

fn read_token(server: &Endpoint) -> Result<SecretString> {
    let line = if io::stdin().is_terminal() {
        rpassword::prompt_password(format!("An API token, from Settings at {server}: "))
    } else {
        io::stdin().lock().take(MAX_TOKEN_BYTES).lines().next().unwrap_or(Ok(String::new()))
    };
    let line = line.context("The token cannot be read")?;
    let missing = "No token was given. Type it at the prompt, or pipe it in.";
    ensure!(!line.trim().is_empty(), UsageError(missing.to_owned()));
    Ok(line.trim().into())
}
