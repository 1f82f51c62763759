use crate::schema::{Schema, bytes, id, key, number, sealed, text};

pub fn connections(schema: &mut Schema) {
    let user = || number("user_id").belongs_to("users");
    schema
        .table(
            "forge_accounts",
            [
                id(),
                user(),
                key("host_hash"),
                key("forge"),
                text("host"),
                number("account_id").nullable(),
                text("login").nullable(),
                sealed("sealed_refresh").nullable(),
                number("renew_at").nullable(),
                number("expires_at").nullable(),
                text("problem").nullable(),
            ],
        )
        .unique(["user_id", "host_hash"])
        .index(["host_hash"]);
    schema
        .table(
            "device_flows",
            [
                user(),
                number("app_id"),
                sealed("sealed_code"),
                text("user_code"),
                text("verification_url"),
                number("interval_seconds"),
                number("ask_at"),
                number("expires_at"),
            ],
        )
        .primary_key(["user_id"]);
    schema
        .table(
            "github_apps",
            [
                id(),
                key("host_hash"),
                text("host"),
                number("github_id"),
                text("slug"),
                text("url"),
                text("client_id"),
                sealed("sealed_key"),
                sealed("sealed_client_secret"),
                sealed("sealed_hook_secret").nullable(),
                text("payer"),
                text("accounts"),
                text("installations"),
                number("hook_accepted_at").nullable(),
                text("problem").nullable(),
            ],
        )
        .unique(["host_hash"]);
}

pub fn publications(schema: &mut Schema) {
    let pull = || number("pull_id").belongs_to("pulls");
    schema
        .table(
            "publications",
            [
                pull(),
                number("repo_id"),
                text("posted"),
                text("problem").nullable(),
                number("gave_up_at").nullable(),
            ],
        )
        .primary_key(["pull_id"])
        .index(["repo_id"]);
    schema
        .table("approvals", [id(), pull(), key("head_sha"), text("login"), bytes("content")])
        .index(["pull_id"]);
    schema
        .table(
            "reported_checks",
            [
                number("repo_id").belongs_to("repositories"),
                key("check_key"),
                number("pull_id").nullable(),
                text("report"),
                number("arrived"),
                number("running_id").nullable(),
            ],
        )
        .primary_key(["repo_id", "check_key"])
        .index(["pull_id"]);
    schema
        .table(
            "commands",
            [
                id(),
                pull(),
                key("comment_key"),
                number("thread").nullable(),
                text("author"),
                text("text"),
                text("url"),
                text("outcome"),
                number("created_at"),
            ],
        )
        .unique(["pull_id", "comment_key"]);
}

/// No foreign key to the repository: a notice is written under a run's lock, which comes after the repository's.
pub fn notices(schema: &mut Schema) {
    schema
        .table(
            "notices",
            [id(), number("repo_id"), key("kind"), text("text"), text("url"), number("created_at")],
        )
        .index(["repo_id"]);
    schema
        .table(
            "notice_readers",
            [number("user_id"), number("notice_id").belongs_to("notices"), number("seen")],
        )
        .primary_key(["user_id", "notice_id"])
        .index(["notice_id"])
        .index(["user_id", "seen", "notice_id"]);
    schema
        .table(
            "notice_hooks",
            [
                number("repo_id").belongs_to("repositories"),
                text("endpoint"),
                sealed("sealed_url"),
                text("kinds"),
                number("sent_at").nullable(),
                text("problem").nullable(),
            ],
        )
        .primary_key(["repo_id"]);
}
