use crate::schema::{Schema, bytes, id, key, number, sealed, text};

pub fn repositories(schema: &mut Schema) {
    schema
        .table(
            "repositories",
            [
                id(),
                text("name"),
                key("sort_name"),
                text("origin"),
                key("origin_hash"),
                number("token_owner_id").nullable(),
                text("installation").nullable(),
                text("publishing"),
                number("automatic_since"),
                number("commands_since"),
                number("follows_roles"),
                bytes("role_pages").nullable(),
                text("roles_problem").nullable(),
                text("payer"),
                text("policy"),
                text("budget"),
                sealed("hook_secret").nullable(),
                number("hook_created"),
                number("hook_accepted_at").nullable(),
                number("hook_refused_at").nullable(),
                text("poll_cursor").nullable(),
                number("synced_at").nullable(),
                text("problem").nullable(),
                number("created_at"),
            ],
        )
        .unique(["origin_hash"])
        .index(["sort_name", "id"]);
    schema
        .table("repository_refs", [number("repo_id").belongs_to("repositories"), bytes("data")])
        .primary_key(["repo_id"]);
    schema
        .table(
            "members",
            [
                number("repo_id").belongs_to("repositories"),
                number("user_id").belongs_to("users"),
                key("role"),
                number("from_forge"),
                number("team_id"),
            ],
        )
        .primary_key(["repo_id", "user_id", "team_id"])
        .index(["user_id"])
        .index(["team_id"]);
    schema
        .table(
            "deliveries",
            [
                id(),
                number("repo_id").nullable().belongs_to("repositories"),
                number("app_id").nullable(),
                key("hook"),
                key("guid"),
                text("event"),
                bytes("payload"),
                key("state"),
                text("outcome").nullable(),
                number("times"),
                number("received_at"),
            ],
        )
        .unique(["hook", "guid"])
        .index(["repo_id", "id"]);
    schema
        .table(
            "pulls",
            [
                id(),
                number("repo_id").belongs_to("repositories"),
                key("slug"),
                text("title"),
                text("base_ref"),
                text("head_ref"),
                key("head_sha").nullable(),
                key("state"),
                text("request").nullable(),
                text("search_text"),
                number("allowed"),
                number("backlog"),
                key("skip_cause").nullable(),
                text("checks").nullable(),
                key("checks_state").nullable(),
                number("latest_run_id").nullable(),
                key("worst").nullable(),
                number("observed_at"),
                number("updated_at"),
            ],
        )
        .unique(["repo_id", "slug"])
        .index(["repo_id", "head_sha"])
        .index(["repo_id", "state", "updated_at"])
        .index(["state", "updated_at", "id"])
        .index(["state", "worst", "updated_at"])
        .index(["state", "checks_state", "updated_at"])
        .index(["updated_at", "repo_id", "id"])
        .index(["latest_run_id"]);
    schema
        .table("pull_trigrams", [key("trigram"), number("pull_id").belongs_to("pulls")])
        .primary_key(["trigram", "pull_id"])
        .index(["pull_id"]);
}

pub fn map_layouts(schema: &mut Schema) {
    schema
        .table(
            "map_layouts",
            [
                id(),
                number("user_id").belongs_to("users"),
                number("repo_id").belongs_to("repositories"),
                key("name"),
                text("query"),
                text("positions"),
                number("saved_at"),
            ],
        )
        .unique(["user_id", "repo_id", "name"]);
}
