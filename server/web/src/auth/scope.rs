//! Which routes an API token reaches.

use axum::http::Method;
use tracegate_domain::{RepoId, TokenScope};
use tracegate_store::ApiToken;

use crate::error::{AppError, Result};

/// What `tracegate login` and `push` find their way by.
const FOR_ALL: &[&str] = &["/api/v1/me", "/api/v1/repositories"];
const SESSIONS: &str = "/api/v1/repositories/{repo}/sessions";

pub fn is_for_admins(route: &str) -> bool {
    route.split('/').any(|segment| segment == "admin")
}

fn least_scope(method: &Method, route: &str) -> TokenScope {
    let reads = matches!(*method, Method::GET | Method::HEAD);
    let is_account = route.starts_with("/api/v1/me/") && !route.starts_with("/api/v1/me/notices");
    match route.strip_prefix(SESSIONS) {
        _ if is_for_admins(route) || is_account => TokenScope::Full,
        _ if reads && FOR_ALL.contains(&route) => TokenScope::Upload,
        Some("") if *method == Method::POST => TokenScope::Upload,
        Some("/{session}") if reads => TokenScope::Upload,
        _ if reads => TokenScope::Read,
        _ => TokenScope::Write,
    }
}

pub fn check(token: &ApiToken, method: &Method, route: &str, repo: Option<RepoId>) -> Result<()> {
    let least = least_scope(method, route);
    // An upload is a write, though `upload` is the narrowest scope.
    let only_reads = token.scope == TokenScope::Read && !method.is_safe();
    if token.scope < least || only_reads {
        return Err(AppError::forbidden(format!(
            "This takes a token with the scope `{least}`. This one has `{}`: it may {}.",
            token.scope,
            token.scope.explanation()
        )));
    }
    match token.repo_id {
        Some(own) if repo != Some(own) && !(method.is_safe() && FOR_ALL.contains(&route)) => Err(
            AppError::forbidden(format!("This token reaches only what is below /api/v1/repositories/{own}.")),
        ),
        _ => Ok(()),
    }
}
