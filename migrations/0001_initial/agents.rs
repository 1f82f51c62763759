use crate::schema::{Schema, bytes, id, key, number, sealed, text};

pub fn agent_sessions(schema: &mut Schema) {
    let repo = || number("repo_id").belongs_to("repositories");
    schema
        .table(
            "agent_sessions",
            [
                id(),
                repo(),
                key("identity"),
                key("harness"),
                number("uploader_id").nullable(),
                key("uploader").nullable(),
                text("branch").nullable(),
                text("branches"),
                text("role").nullable(),
                key("status"),
                text("cause").nullable(),
                text("tally"),
                sealed("files"),
                sealed("summary").nullable(),
                number("files_text").nullable(),
                number("verified_text").nullable(),
                text("verified_index").nullable(),
                number("created_at"),
                number("uploaded_at"),
            ],
        )
        .unique(["repo_id", "identity"])
        .index(["repo_id", "id"]);
    schema
        .table(
            "sealed_texts",
            [id(), repo(), number("session_id").nullable(), number("kept"), number("created_at")],
        )
        .index(["repo_id"])
        .index(["session_id"]);
    schema
        .table(
            "sealed_chunks",
            [number("text_id").belongs_to("sealed_texts"), number("number"), sealed("data")],
        )
        .primary_key(["text_id", "number"]);
}

pub fn gates(schema: &mut Schema) {
    let (repo, pull) =
        (|| number("repo_id").belongs_to("repositories"), || number("pull_id").belongs_to("pulls"));
    schema
        .table(
            "gate_rules",
            [id(), repo(), text("rules"), key("login"), text("forge_login"), number("created_at")],
        )
        .index(["repo_id"]);
    schema.table("gate_records", [id(), pull(), text("record")]).index(["pull_id"]);
    schema
        .table("linkings", [pull(), number("repo_id"), number("follows_policy"), bytes("outcome")])
        .primary_key(["pull_id"]);
    schema
        .table("authorships", [number("session_id").belongs_to("agent_sessions"), sealed("data")])
        .primary_key(["session_id"]);
}
