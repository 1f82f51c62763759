//! Whose account an identity opens, if any. A login or an address never decides that: either can pass to another person.

use std::net::IpAddr;

use tracegate_domain::{Identity, UserId, share_a_group};
use tracegate_store::{By, Deed, Grants, KnownIdentity, Tx, User};

use super::Purpose;
use crate::App;
use crate::actions::accounts::{MAX_LOGIN_CHARACTERS, fits_a_login, link_gone, use_link};
use crate::error::{AppError, Found, Result};

const TAKEN: &str = "That identity belongs to an account here already.";

/// With the account that was refused, if there is one.
struct Refusal(Option<User>, String);

struct Arrival<'a> {
    app: &'a App,
    tx: Tx,
    identity: &'a Identity,
    /// The provider's name, and the browser's address.
    way: (&'a str, IpAddr),
}

pub async fn admit(app: &App, identity: &Identity, purpose: &Purpose, way: (&str, IpAddr)) -> Result<UserId> {
    let mut arrival = Arrival { app, tx: app.store.begin().await?, identity, way };
    let outcome = match (arrival.tx.known_identity(identity).await?, purpose) {
        (Some(known), Purpose::Connect { user }) if known.user_id != *user => {
            return Err(AppError::conflict(TAKEN));
        }
        (Some(known), Purpose::Join { link, .. }) => {
            let known = arrival.invited_again(known, *link).await?;
            arrival.returning(known).await?
        }
        (Some(known), _) => arrival.returning(known).await?,
        (None, Purpose::SignIn) => arrival.newcomer().await?,
        (None, Purpose::Join { link, login }) => Ok(arrival.invited(*link, login).await?),
        (None, Purpose::Connect { user }) => arrival.connecting(*user).await?,
    };
    let Arrival { mut tx, .. } = arrival;
    let (method, address) = way;
    let who = format!("{} at {}", identity.login, identity.issuer);
    match outcome {
        Ok(user) => {
            tx.follow_groups(&user, &app.sign_on.rules, app.sign_on.lifetime).await?;
            let deed = if matches!(purpose, Purpose::Connect { .. }) {
                Deed::IdentityConnected
            } else {
                Deed::SignedIn
            };
            tx.audit(&By::user(&user, method, address), deed, None, &who).await?;
            tx.commit().await?;
            Ok(user.id)
        }
        Err(Refusal(user, why)) => {
            let by =
                user.map_or_else(|| By::stranger(method, address), |user| By::user(&user, method, address));
            let detail = format!("{who}, in the groups [{}]: {why}", identity.groups.join(", "));
            tx.audit(&by, Deed::SignInRefused, None, &detail).await?;
            tx.commit().await?;
            Err(AppError::forbidden(why))
        }
    }
}

/// As near to the provider's as a login can be.
fn login_like(theirs: &str) -> String {
    let fitted = theirs.chars().map(|character| if fits_a_login(character) { character } else { '-' });
    // Room for a number.
    fitted.take(MAX_LOGIN_CHARACTERS - 4).collect()
}

impl Arrival<'_> {
    async fn has_an_admitted_group(&mut self) -> Result<bool> {
        let (rules, teams) = (&self.app.sign_on.rules, self.tx.teams().await?);
        let mut admitted =
            [&rules.groups, &rules.admin_groups].into_iter().chain(teams.iter().map(|it| &it.group_names));
        Ok(admitted.any(|groups| share_a_group(groups, &self.identity.groups)))
    }

    fn outside_the_groups(&self) -> String {
        let login = &self.identity.login;
        format!("{login} is in no group that may sign in here. Ask an administrator for an invitation.")
    }

    async fn returning(&mut self, known: KnownIdentity) -> Result<Result<User, Refusal>> {
        self.tx.update_identity(known.id, self.identity).await?;
        let user = self.tx.user(known.user_id).await?.found()?;
        if user.disabled {
            return Ok(Err(Refusal(Some(user), "Your account here is disabled.".into())));
        }
        if known.by_group && !self.has_an_admitted_group().await? {
            self.tx.follow_groups(&user, &self.app.sign_on.rules, self.app.sign_on.lifetime).await?;
            self.tx.shut_out(user.id).await?;
            let why = format!("{} is no longer in a group that may sign in here.", self.identity.login);
            return Ok(Err(Refusal(Some(user), why)));
        }
        Ok(Ok(user))
    }

    async fn newcomer(&mut self) -> Result<Result<User, Refusal>> {
        let is_admin = share_a_group(&self.app.sign_on.rules.admin_groups, &self.identity.groups);
        if !self.has_an_admitted_group().await? {
            return Ok(Err(Refusal(None, self.outside_the_groups())));
        } else if !is_admin && self.tx.user_count().await? == 0 {
            return Ok(Err(Refusal(None, "The first account has to be an administrator's.".into())));
        }
        let (wanted, mut number) = (login_like(&self.identity.login), 1);
        let mut login = wanted.clone();
        while let Some(holder) = self.tx.user_by_login(&login).await? {
            // With an identity of their own at this provider, the holder is surely someone else.
            if self.tx.identities_of(holder.id).await?.iter().all(|it| it.issuer != self.identity.issuer) {
                let why = format!(
                    "There is an account {login} here already. If it is yours, sign in to it and connect {} under \
                     Settings. If not, ask an administrator for an invitation.",
                    self.way.0
                );
                return Ok(Err(Refusal(None, why)));
            }
            number += 1;
            login = format!("{wanted}-{number}");
        }
        let id =
            self.tx.create_user(&login, String::new(), false).await.map_err(AppError::if_duplicate(TAKEN))?;
        let user = self.add_to(id, true).await?;
        self.tx.audit(&By::user(&user, self.way.0, self.way.1), Deed::Joined, None, "By a group.").await?;
        Ok(Ok(user))
    }

    async fn invited(&mut self, link: i64, login: &str) -> Result<User> {
        let link = self.tx.link_by_id(link).await?.ok_or_else(link_gone)?;
        let login = if login.is_empty() { login_like(&self.identity.login) } else { login.to_owned() };
        let user = use_link(&mut self.tx, &link, (&login, String::new()), self.way).await?;
        self.add_to(user.id, false).await
    }

    /// Uses the link only if it gives them something, and else leaves it for someone who needs it.
    async fn invited_again(&mut self, known: KnownIdentity, link: i64) -> Result<KnownIdentity> {
        let user = self.tx.user(known.user_id).await?.found()?;
        let Some(link) = self.tx.link_by_id(link).await?.filter(|_| !user.disabled) else { return Ok(known) };
        let readmits = known.by_group && !self.has_an_admitted_group().await?;
        let invitation = match &link.grants {
            Grants::Invitation(invitation) => invitation,
            Grants::Reset { user: owner } if *owner == user.id => {
                if readmits {
                    self.tx.release_from_groups(user.id).await?;
                }
                use_link(&mut self.tx, &link, ("", String::new()), self.way).await?;
                if self.tx.known_identity(self.identity).await?.is_none() {
                    self.add_to(user.id, false).await?;
                }
                return self.tx.known_identity(self.identity).await?.found();
            }
            _ => return Ok(known),
        };
        let (makes_admin, mut role) = (invitation.is_admin && !user.is_admin, None);
        if let Some(repo) = invitation.repository {
            role =
                (self.tx.role(repo, &user).await? < Some(invitation.role)).then_some((repo, invitation.role));
        }
        if !(makes_admin || role.is_some() || readmits) || !self.tx.use_link(&link).await? {
            return Ok(known);
        }
        if makes_admin {
            self.tx.set_standing(user.id, true, false).await?;
        }
        if let Some((repo, role)) = role {
            self.tx.set_member(repo, user.id, role).await?;
        }
        self.tx.release_from_groups(user.id).await?;
        let by = By::user(&user, self.way.0, self.way.1);
        self.tx.audit(&by, Deed::Joined, role.map(|(repo, _)| repo), &invitation.to_string()).await?;
        Ok(KnownIdentity { by_group: false, ..known })
    }

    /// Someone whom a group let in must not slip out of its hold through a second provider.
    async fn connecting(&mut self, user: UserId) -> Result<Result<User, Refusal>> {
        let by_group = self.tx.identities_of(user).await?.iter().any(|it| it.by_group);
        if by_group && !self.has_an_admitted_group().await? {
            return Ok(Err(Refusal(self.tx.user(user).await?, self.outside_the_groups())));
        }
        self.add_to(user, by_group).await.map(Ok)
    }

    async fn add_to(&mut self, user: UserId, by_group: bool) -> Result<User> {
        self.tx.add_identity(user, self.identity, by_group).await.map_err(AppError::if_duplicate(TAKEN))?;
        self.tx.user(user).await?.found()
    }
}
