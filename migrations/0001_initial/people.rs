use crate::schema::{Schema, id, key, number, sealed, text};

pub fn accounts(schema: &mut Schema) {
    schema
        .table(
            "users",
            [
                id(),
                key("login"),
                text("password_hash"),
                number("is_admin"),
                number("admin_by_group"),
                key("role_everywhere").nullable(),
                number("disabled"),
                number("created_at"),
            ],
        )
        .unique(["login"]);
    schema
        .table(
            "links",
            [
                id(),
                key("token_hash"),
                key("purpose"),
                text("grants"),
                number("issuer_id").nullable().belongs_to("users"),
                number("expires_at"),
            ],
        )
        .unique(["token_hash"])
        .index(["issuer_id"]);
    schema
        .table(
            "sessions",
            [
                key("id_hash"),
                number("user_id").nullable().belongs_to("users"),
                text("data"),
                number("seen_at"),
                number("expires_at"),
            ],
        )
        .primary_key(["id_hash"])
        .index(["user_id"]);
    schema
        .table("password_attempts", [id(), key("login_hash"), key("address"), number("at")])
        .index(["login_hash", "at"])
        .index(["address", "at"]);
    schema
        .table(
            "credentials",
            [
                key("slot"),
                number("owner_id").nullable().belongs_to("users"),
                text("endpoint"),
                text("profile").nullable(),
                sealed("sealed").nullable(),
                sealed("sealed_headers").nullable(),
                number("updated_at"),
            ],
        )
        .primary_key(["slot"])
        .index(["owner_id"]);
}

pub fn api_tokens(schema: &mut Schema) {
    schema
        .table(
            "api_tokens",
            [
                id(),
                number("user_id").belongs_to("users"),
                text("name"),
                key("token_hash"),
                key("scope"),
                number("repo_id").nullable().belongs_to("repositories"),
                number("expires_at"),
                number("created_at"),
                number("last_used_at").nullable(),
            ],
        )
        .unique(["token_hash"])
        .index(["user_id"]);
}

pub fn teams(schema: &mut Schema) {
    schema
        .table("teams", [id(), key("name"), text("group_names"), key("role_everywhere").nullable()])
        .unique(["name"]);
    schema
        .table(
            "team_members",
            [
                number("team_id").belongs_to("teams"),
                number("user_id").belongs_to("users"),
                number("by_group"),
            ],
        )
        .primary_key(["team_id", "user_id"])
        .index(["user_id"]);
    schema
        .table(
            "team_roles",
            [
                number("team_id").belongs_to("teams"),
                number("repo_id").belongs_to("repositories"),
                key("role"),
            ],
        )
        .primary_key(["team_id", "repo_id"])
        .index(["repo_id"]);
    schema
        .table(
            "identities",
            [
                id(),
                number("user_id").belongs_to("users"),
                key("subject_hash"),
                text("issuer"),
                text("login"),
                text("group_names"),
                number("by_group"),
                number("seen_at"),
            ],
        )
        .unique(["subject_hash"])
        .index(["user_id"]);
}

/// It has no foreign key, so that it outlasts the people and repositories that it names.
pub fn audit_log(schema: &mut Schema) {
    schema
        .table(
            "audit_log",
            [
                id(),
                number("at"),
                key("area"),
                key("deed"),
                number("actor_id").nullable(),
                key("actor"),
                text("via"),
                text("address").nullable(),
                number("repo_id").nullable(),
                text("repository").nullable(),
                text("detail"),
            ],
        )
        .index(["area", "id"])
        .index(["actor", "id"])
        .index(["repo_id", "id"])
        .index(["at"]);
}
