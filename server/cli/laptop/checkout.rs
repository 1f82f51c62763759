//! Which repository of which server a clone belongs to.

use std::collections::BTreeSet;
use std::fmt;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};
use tracegate_domain::{Endpoint, RepoId};
use tracegate_git::Repository;
use tracegate_store::Origin;
use url::Url;

use super::server::Server;
use super::state::{Logins, OptIns};
use crate::failure::{self, UsageError};
use crate::settings::Settings;

pub struct Checkout {
    pub repository: Repository,
    /// The same for all of a clone's worktrees.
    pub id: PathBuf,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Target {
    pub server: Endpoint,
    pub repository: RepoId,
    pub name: String,
}

impl fmt::Display for Target {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} ({}/repos/{})", self.name, self.server, self.repository)
    }
}

#[derive(clap::Args)]
#[group(id = "choice")]
pub struct Choice {
    /// The TraceGate server [default: the one of your logins that has this repository]
    #[arg(long, value_name = "URL")]
    server: Option<Endpoint>,
    /// The repository's name or number there [default: the one that a git remote points to]
    #[arg(long, value_name = "NAME")]
    repository: Option<String>,
}

#[derive(Deserialize)]
struct Listed {
    id: RepoId,
    name: String,
    origin: Origin,
}

async fn repositories_on(server: &Server) -> Result<Vec<Listed>> {
    const PAGE_SIZE: usize = 500;
    let mut all = Vec::new();
    for page in 1.. {
        let listed: Vec<Listed> =
            server.get(&format!("/repositories?per_page={PAGE_SIZE}&page={page}")).await?;
        let is_last = listed.len() != PAGE_SIZE;
        all.extend(listed);
        if is_last {
            break;
        }
    }
    Ok(all)
}

impl Checkout {
    pub fn at(path: &Path) -> Result<Self> {
        let repository = Repository::open(path)?;
        Ok(Self { id: repository.shared_location()?, repository })
    }

    /// Whether `path` is in one of the worktrees of the clone `id`.
    pub fn holds(id: &Path, path: &Path) -> bool {
        path.is_absolute() && Self::at(path).is_ok_and(|checkout| checkout.id == id)
    }

    pub async fn target(&self, settings: &Settings, choice: &Choice) -> Result<(Server, Target)> {
        if choice.server.is_none()
            && choice.repository.is_none()
            && let Some(target) = OptIns::load()?.0.remove(&self.id)
        {
            return Ok((Server::remembered(settings, &target.server)?, target));
        }
        let mut servers = match &choice.server {
            Some(endpoint) => vec![Server::named(settings, endpoint)?],
            None => (Logins::load()?.0.into_iter())
                .map(|(endpoint, token)| Server::new(settings, endpoint, &token))
                .collect::<Result<_>>()?,
        };
        let remotes = BTreeSet::from_iter(self.repository.remote_addresses()?.iter().map(|it| place(it)));
        let is_wanted = |listed: &Listed| match &choice.repository {
            Some(name) => listed.name.eq_ignore_ascii_case(name) || listed.id.to_string() == *name,
            None => {
                let origin = place(&listed.origin.location());
                remotes.contains(&origin) || origin == place(&self.id.to_string_lossy())
            }
        };
        let (mut found, mut trouble) = (Vec::new(), None);
        for (index, server) in servers.iter().enumerate() {
            match repositories_on(server).await {
                Ok(listed) => {
                    found.extend(listed.into_iter().filter(is_wanted).map(|Listed { id, name, .. }| {
                        (index, Target { server: server.endpoint.clone(), repository: id, name })
                    }))
                }
                Err(error) => trouble = Some(error),
            }
        }
        let message = match (found.as_slice(), trouble) {
            _ if servers.is_empty() => {
                "Run `tracegate login URL` first, with your server's address.".to_owned()
            }
            // That server may have the repository too, and a transcript cannot be called back.
            ([_, ..], Some(error)) => format!("{} Choose a server with --server.", failure::describe(&error)),
            (_, Some(error)) => return Err(error),
            ([(index, target)], _) => return Ok((servers.swap_remove(*index), target.clone())),
            ([], _) => match &choice.repository {
                Some(name) => format!("You have no repository {name} there."),
                None => format!(
                    "None of your repositories there comes from this checkout's remotes ({}). Enrol it, or name \
                     it with --repository.",
                    Vec::from_iter(remotes).join(", ")
                ),
            },
            (several, _) => {
                let names: Vec<_> = several.iter().map(|(_, target)| target.to_string()).collect();
                format!("This could be {}. Choose with --server or --repository.", names.join(" or "))
            }
        };
        bail!(UsageError(message))
    }
}

/// What is the same in all of a repository's addresses: host and path, with no user, password or port.
fn place(address: &str) -> String {
    let place = match (Url::parse(address), address.split_once(':')) {
        (Ok(url), _) if address.contains("://") => {
            format!("{}{}", url.host_str().unwrap_or_default(), url.path())
        }
        (_, Some((before, path))) if !before.contains('/') => {
            let after_user = |text: &str| text.rsplit('@').next().unwrap_or_default().to_owned();
            format!("{}/{}", after_user(before), after_user(path).trim_start_matches('/'))
        }
        _ => address.to_owned(),
    };
    let place = place.trim_end_matches('/');
    place.strip_suffix(".git").unwrap_or(place).trim_end_matches('/').to_lowercase()
}

#[cfg(test)]
mod tests {
    use super::place;

    #[test]
    fn every_spelling_of_a_remote_is_one_place_with_no_password() {
        for address in [
            "https://example.com/acme/shop",
            "https://author:hunter2@example.com/Acme/Shop.git/",
            "git@example.com:acme/shop.git",
            "example.com:/acme/shop",
            "ssh://git@example.com:2222/acme/shop.git",
        ] {
            assert_eq!(place(address), "example.com/acme/shop", "{address}");
        }
        for address in ["/srv/shop", "/srv/shop/.git", "file:///srv/shop.git"] {
            assert_eq!(place(address), "/srv/shop", "{address}");
        }
    }
}
