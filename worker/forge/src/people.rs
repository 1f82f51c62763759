//! What one person may do in a repository.

use serde::Deserialize;
use tracegate_domain::{ForgeKind, ForgeUser};

use crate::api::{Api, Resource};
use crate::forge::Result;
use crate::{Forge, ForgeError};

pub const PERMISSION: &str = "\"Metadata: read\", and an owner with write access";

#[derive(Deserialize)]
pub struct Permission {
    pub permission: String,
    pub user: ForgeUser,
}

/// `None` also if the login has passed to another account.
pub async fn permission_of(api: &Api, full_name: &str, user: &ForgeUser) -> Result<Option<Permission>> {
    let login: String = url::form_urlencoded::byte_serialize(user.login.as_bytes()).collect();
    let path = format!("/collaborators/{login}/permission");
    match api
        .get::<Permission>(&Resource::in_repository(full_name, &path, "the permissions in", PERMISSION)?)
        .await
    {
        Err(ForgeError::NotFound { .. }) => Ok(None),
        Err(ForgeError::Rejected { forge: forge @ ForgeKind::Gitea, what, status: 403, .. }) => {
            let permission = "an owner who is an administrator of the repository".to_owned();
            Err(ForgeError::MissingPermission { forge, what, permission })
        }
        answer => Ok(Some(answer?).filter(|answer| answer.user.id == user.id)),
    }
}

impl dyn Forge + '_ {
    pub async fn may_write(&self, full_name: &str, user: &ForgeUser) -> Result<bool> {
        let granted = permission_of(self.api(), full_name, user).await?;
        Ok(granted.is_some_and(|it| ["owner", "admin", "write"].contains(&it.permission.as_str())))
    }
}
