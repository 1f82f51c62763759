//! Enrols a repository from whatever names it: `owner/name`, a URL from the browser, a clone URL, a path.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use tracegate_domain::{ForgeKind, RepoId, Role, keywords};
use tracegate_store::{Deed, Hosted, Job, NewRepository, Origin};
use url::Url;
use utoipa::ToSchema;

use super::connections::{Webhook, renew_webhook};
use super::forge_tokens::{GITHUB, forge_access, forge_host};
use super::repositories::PayerChoice;
use super::{address, one_line};
use crate::App;
use crate::auth::Caller;
use crate::error::{AppError, Found, Result};

keywords! {
    /// `detect` takes an address for a forge's if it is on github.com, or on a host that you have a token for.
    #[derive(Default)]
    pub enum HostKind {
        #[default]
        Detect,
        Github,
        /// With Forgejo.
        Gitea,
        Git,
    }
}

#[derive(Clone, Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Enrolment {
    /// `owner/name`, an https URL or, for administrators, a path on the worker's machine.
    pub repository: String,
    #[serde(default)]
    pub kind: HostKind,
    #[serde(default)]
    pub payer: PayerChoice,
    /// For administrators: add the address to the listed endpoints if it is not allowed yet.
    #[serde(default)]
    pub list_endpoint: bool,
}

#[derive(Serialize, ToSchema)]
pub struct Enrolled {
    pub id: RepoId,
    /// For a forge's repository that was enrolled with a token.
    pub webhook: Option<Webhook>,
}

#[derive(Debug, PartialEq)]
enum Named {
    Hosted { forge: ForgeKind, host: Url, full_name: String },
    Git(Url),
    Local(PathBuf),
}

fn is_forge_name(name: &str) -> bool {
    let allowed = |character: char| character.is_ascii_alphanumeric() || "-_.".contains(character);
    name.chars().all(allowed) && !name.trim_matches('.').is_empty()
}

/// `own_hosts` are those that the person has tokens for, the newest first.
fn name(text: &str, kind: HostKind, own_hosts: &[(ForgeKind, Url)]) -> Result<Named> {
    let text = one_line("The repository", text, 2_000)?;
    let path = Path::new(text.strip_prefix("file://").unwrap_or(&text));
    if path.is_absolute() {
        return Ok(Named::Local(path.components().collect()));
    }
    if text.starts_with(['~', '.']) {
        return Err(AppError::invalid("Give a local repository's whole path, from the root."));
    }
    let gitea = own_hosts
        .iter()
        .find(|(forge, _)| *forge == ForgeKind::Gitea && matches!(kind, HostKind::Detect | HostKind::Gitea));
    let text = match (text.strip_prefix("git@"), text.split_once('/')) {
        (Some(ssh), _) => format!("https://{}", ssh.replacen(':', "/", 1)),
        // On Gitea an owner's name may hold a dot, as a host's does.
        (_, Some((owner, name)))
            if let Some((_, host)) = gitea
                && owner.contains('.')
                && is_forge_name(owner)
                && is_forge_name(name)
                && !name.ends_with(".git") =>
        {
            format!("{}/{text}", host.as_str().trim_end_matches('/'))
        }
        (_, Some((owner, _))) if !owner.contains(['.', ':']) => {
            let is_meant = |forge| {
                !matches!(
                    (kind, forge),
                    (HostKind::Github, ForgeKind::Gitea) | (HostKind::Gitea, ForgeKind::Github)
                )
            };
            let hosts = own_hosts
                .iter()
                .filter(|(forge, _)| is_meant(*forge))
                .map(|(_, host)| host.as_str().trim_end_matches('/'));
            let host =
                hosts.min_by_key(|host| *host != GITHUB).or((kind != HostKind::Gitea).then_some(GITHUB));
            format!("{}/{text}", host.ok_or_else(|| AppError::invalid("Name the repository by its URL."))?)
        }
        (_, None) => return Err(AppError::invalid("Name the repository as owner/name, or by its URL.")),
        _ => text,
    };
    let url = address::parse("The repository's address", &text)?;
    let root = forge_host(ForgeKind::Github, Some(url.as_str()))?;
    let own = own_hosts
        .iter()
        .find(|(_, host)| host.origin() == root.origin() && url.path().starts_with(host.path()));
    let (forge, host) = match (kind, own) {
        (HostKind::Git, _) => return Ok(Named::Git(url)),
        (HostKind::Detect, Some(own)) | (HostKind::Gitea, Some(own @ (ForgeKind::Gitea, _))) => own.clone(),
        (HostKind::Detect, None) if root.as_str().trim_end_matches('/') != GITHUB => {
            return Ok(Named::Git(url));
        }
        (HostKind::Detect | HostKind::Github, _) => (ForgeKind::Github, root),
        (HostKind::Gitea, _) => (ForgeKind::Gitea, root),
    };
    let below = url.path().strip_prefix(host.path()).unwrap_or_default();
    let mut segments = below.split('/').filter(|segment| !segment.is_empty());
    match (segments.next(), segments.next().map(|name| name.strip_suffix(".git").unwrap_or(name))) {
        (Some(owner), Some(name)) if is_forge_name(owner) && is_forge_name(name) => {
            Ok(Named::Hosted { forge, host, full_name: format!("{owner}/{name}") })
        }
        _ => {
            Err(AppError::invalid("A forge's repository is named owner/name, in letters, digits, and - _ ."))
        }
    }
}

fn short_name(location: &str, segments: usize) -> String {
    let all: Vec<_> = location
        .trim_end_matches('/')
        .trim_end_matches(".git")
        .split('/')
        .filter(|part| !part.is_empty())
        .collect();
    all[all.len().saturating_sub(segments)..].join("/")
}

pub async fn enrol(app: &App, caller: &Caller, enrolment: &Enrolment) -> Result<Enrolled> {
    let user = &caller.user;
    let accounts = app.store.db().forge_accounts_of(user.id).await?;
    let own_hosts: Vec<_> = accounts.into_iter().map(|account| (account.forge, account.host)).collect();
    let payer = enrolment.payer.resolve(app, user).await?;
    let (name, origin, token_owner_id) = match name(&enrolment.repository, enrolment.kind, &own_hosts)? {
        Named::Local(_) if !caller.is_admin() => {
            return Err(AppError::forbidden("Only an administrator can enrol a local path."));
        }
        Named::Local(path) => (short_name(&path.to_string_lossy(), 1), Origin::Local { path }, None),
        Named::Git(url) => {
            address::admit(app, caller, &url, enrolment.list_endpoint).await?;
            (short_name(url.as_str(), 2), Origin::Git { url }, None)
        }
        Named::Hosted { forge, host, full_name } => {
            address::admit(app, caller, &host, enrolment.list_endpoint).await?;
            let access = forge_access(app, user, forge, &host).await?;
            let owner = access.token.as_ref().map(|_| user.id);
            let found = app.outside.forge_repository(access, &full_name).await?;
            (
                found.full_name.clone(),
                Origin::Forge(Hosted { forge, host, full_name: found.full_name, forge_id: found.id }),
                owner,
            )
        }
    };

    let mut tx = app.store.begin().await?;
    let enrolled =
        AppError::if_duplicate("That repository is already enrolled. One of its maintainers can add you.");
    let id = tx
        .create_repository(NewRepository { name, origin, token_owner_id, payer })
        .await
        .map_err(enrolled)?;
    tx.set_member(id, user.id, Role::Maintainer).await?;
    tx.hasten(&Job::Sync { repo: id }).await?;
    let repository = tx.repository(id).await?.found()?;
    let detail = format!("Paid for by {}", enrolment.payer);
    tx.audit(&caller.by(), Deed::RepositoryEnrolled, Some(id), &detail).await?;
    tx.commit().await?;

    let webhook = match token_owner_id {
        Some(_) => Some(renew_webhook(app, caller, &repository).await?),
        None => None,
    };
    Ok(Enrolled { id, webhook })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn on(host: &str, full_name: &str) -> Named {
        Named::Hosted {
            forge: ForgeKind::Github,
            host: host.parse().unwrap(),
            full_name: full_name.to_owned(),
        }
    }

    #[test]
    fn every_way_to_write_a_github_repository_names_the_same_one() {
        for text in [
            "acme/shop.js",
            "  acme/shop.js/\n",
            "github.com/acme/shop.js",
            "http://www.github.com/acme/shop.js",
            "https://GitHub.com/acme/shop.js.git",
            "https://github.com/acme/shop.js/pull/12/files?w=1#diff",
            "git@github.com:acme/shop.js.git",
        ] {
            assert_eq!(name(text, HostKind::Detect, &[]).unwrap(), on(GITHUB, "acme/shop.js"), "{text}");
        }
    }

    #[test]
    fn another_host_is_github_if_the_person_has_a_token_for_it_or_says_so() {
        let (host, url) = ("https://git.example.com", "https://git.example.com/acme/shop");
        assert_eq!(name(url, HostKind::Detect, &[]).unwrap(), Named::Git(url.parse().unwrap()));
        assert_eq!(name(url, HostKind::Github, &[]).unwrap(), on(host, "acme/shop"));
        assert_eq!(
            name(url, HostKind::Detect, &[(ForgeKind::Github, host.parse().unwrap())]).unwrap(),
            on(host, "acme/shop")
        );
        assert_eq!(
            name("acme/shop", HostKind::Detect, &[(ForgeKind::Github, host.parse().unwrap())]).unwrap(),
            on(host, "acme/shop")
        );
    }

    #[test]
    fn a_gitea_may_be_below_a_path() {
        let (forge, host) =
            (ForgeKind::Gitea, forge_host(ForgeKind::Gitea, Some("example.com/git/api/v1/")).unwrap());
        for text in ["acme/shop", "https://example.com/git/acme/shop/pulls/3"] {
            let expected = Named::Hosted {
                forge,
                host: "https://example.com/git".parse().unwrap(),
                full_name: "acme/shop".into(),
            };
            assert_eq!(name(text, HostKind::Detect, &[(forge, host.clone())]).unwrap(), expected);
        }
    }

    #[test]
    fn an_owner_on_gitea_may_have_a_dot() {
        let (forge, host) = (ForgeKind::Gitea, Url::parse("https://example.com").unwrap());
        let named = |text| name(text, HostKind::Detect, &[(forge, host.clone())]).unwrap();
        assert_eq!(
            named("a.team/shop"),
            Named::Hosted { forge, host: host.clone(), full_name: "a.team/shop".into() }
        );
        assert_eq!(
            named("example.org/shop.git"),
            Named::Git("https://example.org/shop.git".parse().unwrap())
        );
    }

    #[test]
    fn a_password_in_the_address_is_refused_and_not_repeated() {
        let error = name("https://me:canary@git.example.com/shop.git", HostKind::Detect, &[]).unwrap_err();
        assert!(error.message.contains("password") && !error.message.contains("canary"));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn a_github_name_can_only_address_a_repository(text in "(https://github.com/|git@github.com:)?[a-c./%?#2eE\\\\ ]{0,12}") {
            if let Ok(Named::Hosted { host, full_name, .. }) = name(&text, HostKind::Github, &[]) {
                let url = host.join(&format!("repos/{full_name}")).unwrap();
                prop_assert_eq!(url.path(), format!("/repos/{full_name}"));
                prop_assert_eq!(url.path_segments().unwrap().count(), 3);
            }
        }
    }
}
