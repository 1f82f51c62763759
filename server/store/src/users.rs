use std::collections::HashMap;

use sea_query::{ExprTrait, Order};
use serde::Serialize;
use tracegate_domain::{Role, Timestamp, UserId};
use utoipa::ToSchema;

use crate::sql::{holds, is, is_any, search_words, select, signed};
use crate::{Db, Result, Tx, now};

record!(
    "users",
    #[derive(Clone, Debug, Serialize, ToSchema)]
    pub struct User {
        pub id: UserId,
        pub login: String,
        pub is_admin: bool,
        /// Whether a sign-on provider's group made them one.
        pub admin_by_group: bool,
        /// The least that their teams give them in every repository.
        pub role_everywhere: Option<Role>,
        pub disabled: bool,
        pub created_at: Timestamp,
    }
);

impl User {
    /// The least role that they have in every repository.
    pub fn least_role(&self) -> Option<Role> {
        if self.is_admin { Some(Role::Maintainer) } else { self.role_everywhere }
    }

    /// For the audit log.
    pub fn standing(&self) -> String {
        let kind = if self.is_admin { "administrator" } else { "user" };
        format!("{}: {kind}, {}", self.login, if self.disabled { "disabled" } else { "active" })
    }
}

/// Logins differ by more than case, and by more than the spaces that a phone keyboard adds.
pub(crate) fn canonical_login(login: &str) -> String {
    login.trim().to_lowercase()
}

impl Db {
    /// Fails with `Duplicate` if the login is taken. No password fits an empty hash.
    pub async fn create_user(
        &mut self,
        login: &str,
        password_hash: String,
        is_admin: bool,
    ) -> Result<UserId> {
        let user = values![
            "login" => canonical_login(login),
            "password_hash" => password_hash,
            "is_admin" => is_admin,
            "admin_by_group" => false,
            "disabled" => false,
            "created_at" => now(),
        ];
        self.insert("users", user).await
    }

    pub async fn user(&mut self, id: UserId) -> Result<Option<User>> {
        self.find(is("id", &id)).await
    }

    pub async fn user_by_login(&mut self, login: &str) -> Result<Option<User>> {
        self.find(is("login", &canonical_login(login))).await
    }

    pub async fn users(&mut self) -> Result<Vec<User>> {
        self.all(select::<User>().order_by("login", Order::Asc)).await
    }

    /// Those whose login has each word of `search`.
    pub async fn users_named(&mut self, search: &str, offset: u64, limit: u64) -> Result<Vec<User>> {
        let mut query = select::<User>();
        for word in search_words(search) {
            query.and_where(holds("login", &word));
        }
        self.all(query.order_by("login", Order::Asc).limit(limit).offset(signed(offset))).await
    }

    pub async fn logins<'a>(
        &mut self,
        ids: impl IntoIterator<Item = &'a UserId>,
    ) -> Result<HashMap<UserId, String>> {
        let users: Vec<User> = self.all(select::<User>().and_where(is_any("id", ids))).await?;
        Ok(users.into_iter().map(|user| (user.id, user.login)).collect())
    }

    pub async fn has_several_users(&mut self) -> Result<bool> {
        let mut query = select::<User>();
        Ok(self.rows(query.and_where(is("disabled", &false)).limit(2)).await?.len() > 1)
    }

    pub async fn user_count(&mut self) -> Result<i64> {
        self.count("users", is("disabled", &false)).await
    }

    pub async fn password_hash(&mut self, id: UserId) -> Result<Option<String>> {
        Ok(self.column("users", "password_hash", is("id", &id)).await?.pop())
    }
}

impl Tx {
    /// Also signs the user out everywhere, and voids their reset links.
    pub async fn set_password(&mut self, id: UserId, password_hash: String) -> Result<()> {
        self.update("users", is("id", &id), values!["password_hash" => password_hash]).await?;
        self.void_links(&crate::Grants::Reset { user: id }).await?;
        self.delete("sessions", is("user_id", &id)).await.map(drop)
    }

    /// Returns false, and changes nothing, if no administrator would be left.
    pub async fn set_standing(&mut self, id: UserId, is_admin: bool, disabled: bool) -> Result<bool> {
        let admins: Vec<User> = self.lock(is("is_admin", &true).and(is("disabled", &false))).await?;
        let stays_admin = is_admin && !disabled;
        if !stays_admin && admins.iter().all(|admin| admin.id == id) {
            return Ok(false);
        }
        let changes_rank = is("id", &id).and(is("is_admin", &!is_admin));
        self.update("users", changes_rank, values!["admin_by_group" => false]).await?;
        self.update("users", is("id", &id), values!["is_admin" => is_admin, "disabled" => disabled]).await?;
        if !stays_admin {
            self.delete("links", is("issuer_id", &id)).await?;
        }
        if disabled {
            self.shut_out(id).await?;
        }
        Ok(true)
    }

    /// Ends a person's sessions, API tokens and reset links for good.
    pub async fn shut_out(&mut self, id: UserId) -> Result<()> {
        self.delete("sessions", is("user_id", &id)).await?;
        self.delete("api_tokens", is("user_id", &id)).await?;
        self.void_links(&crate::Grants::Reset { user: id }).await.map(drop)
    }
}
