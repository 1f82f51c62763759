mod agents;
mod evaluations;
mod forges;
mod people;
mod reviews;
mod teams;

use crate::schema::{Schema, key, number, sealed, text};

pub fn apply(schema: &mut Schema) {
    people::accounts(schema);
    teams::repositories(schema);
    people::api_tokens(schema);
    people::teams(schema);
    people::audit_log(schema);
    teams::map_layouts(schema);
    reviews::runs(schema);
    reviews::code(schema);
    reviews::findings(schema);
    reviews::fixes(schema);
    agents::agent_sessions(schema);
    agents::gates(schema);
    forges::connections(schema);
    forges::publications(schema);
    forges::notices(schema);
    evaluations::evaluations(schema);

    schema
        .table(
            "master_keys",
            [
                number("version"),
                key("fingerprint"),
                key("state"),
                text("lacking").nullable(),
                sealed("sealed_key").nullable(),
            ],
        )
        .primary_key(["version"]);
    schema.table("secrets", [key("name"), sealed("sealed")]).primary_key(["name"]);
    schema.table("settings", [key("name"), text("value")]).primary_key(["name"]);
    schema
        .table(
            "jobs",
            [
                number("id"),
                key("lane"),
                text("job"),
                key("state"),
                number("due"),
                number("attempt"),
                number("tries"),
                number("again"),
                text("last_error").nullable(),
                number("repo_id").nullable(),
                text("provider").nullable(),
                number("worker_id").nullable(),
                key("trace").nullable(),
                number("created_at"),
            ],
        )
        .primary_key(["id"])
        .index(["lane", "due"])
        .index(["state"]);
    schema
        .table(
            "workers",
            [
                number("id"),
                text("name"),
                key("version"),
                number("parallel_reviews"),
                number("started_at"),
                number("seen_at"),
            ],
        )
        .primary_key(["id"]);
}
