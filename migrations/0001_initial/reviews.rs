use crate::schema::{Schema, bytes, id, key, number, sealed, text};

pub fn runs(schema: &mut Schema) {
    schema
        .table(
            "runs",
            [
                id(),
                number("repo_id").belongs_to("repositories"),
                number("pull_id").belongs_to("pulls"),
                text("request"),
                key("status"),
                text("cause").nullable(),
                number("stale"),
                text("base_ref"),
                key("head_sha").nullable(),
                key("merge_base").nullable(),
                text("model").nullable(),
                text("tally").nullable(),
                number("last_event"),
                number("reported_at").nullable(),
                number("created_at"),
                number("ended_at").nullable(),
            ],
        )
        .index(["pull_id"])
        // Not with `status`: MySQL would lock the repository at each change of it.
        .index(["repo_id"])
        .index(["status"]);
    schema
        .table(
            "run_events",
            [number("run_id").belongs_to("runs"), number("seq"), number("at"), text("event")],
        )
        .primary_key(["run_id", "seq"]);
    schema
        .table("run_documents", [number("run_id").belongs_to("runs"), key("name"), bytes("data")])
        .primary_key(["run_id", "name"]);
    schema
        .table("model_replies", [number("run_id").belongs_to("runs"), key("request_hash"), bytes("reply")])
        .primary_key(["run_id", "request_hash"]);
    // No foreign keys: removing a repository must not give back what the shared key spent today.
    schema
        .table(
            "spending",
            [
                id(),
                number("run_id").nullable(),
                number("repo_id"),
                key("purse"),
                number("user_id").nullable(),
                number("tokens"),
                number("input_tokens"),
                number("cache_read_tokens"),
                number("cache_write_tokens"),
                number("known_cost_micros"),
                number("unpriced"),
                number("estimated"),
                number("day"),
                number("at"),
            ],
        )
        .index(["run_id"])
        .index(["repo_id", "at"])
        .index(["user_id", "at"])
        .index(["purse", "at"])
        .index(["at"]);
    schema.table("spending_ahead", [number("since"), bytes("data")]).primary_key(["since"]);
}

pub fn code(schema: &mut Schema) {
    let repo = || number("repo_id").belongs_to("repositories");
    schema
        .table(
            "file_texts",
            [repo(), key("blob_id"), number("size"), key("no_text").nullable(), bytes("data")],
        )
        .primary_key(["repo_id", "blob_id"]);
    schema
        .table("file_facts", [repo(), key("facts_key"), bytes("data")])
        .primary_key(["repo_id", "facts_key"]);
    schema
        .table("listing_parts", [repo(), key("part_key"), bytes("data")])
        .primary_key(["repo_id", "part_key"]);
    schema
        .table(
            "snapshots",
            [
                id(),
                repo(),
                key("commit_sha"),
                number("facts_version"),
                key("state"),
                number("done"),
                number("total"),
                text("problem").nullable(),
                number("indexed_at"),
                number("used_at"),
                text("parts"),
            ],
        )
        .unique(["repo_id", "commit_sha", "facts_version"]);
    schema
        .table(
            "index_requests",
            [
                id(),
                repo(),
                key("revision_hash"),
                text("revision"),
                key("commit_sha").nullable(),
                key("next_sha").nullable(),
                key("state"),
                text("problem").nullable(),
                number("times"),
                number("requested_at"),
            ],
        )
        .unique(["repo_id", "revision_hash"]);
    schema
        .table("citations", [number("run_id").belongs_to("runs"), key("object_id")])
        .primary_key(["run_id", "object_id"]);
}

pub fn findings(schema: &mut Schema) {
    schema
        .table(
            "findings",
            [
                id(),
                number("repo_id"),
                number("pull_id").belongs_to("pulls"),
                key("fingerprint"),
                key("state"),
                text("decision").nullable(),
                text("finding"),
                number("first_run_id"),
                number("last_run_id"),
            ],
        )
        .unique(["pull_id", "fingerprint"]);
    schema
        .table(
            "finding_history",
            [
                id(),
                number("finding_id").belongs_to("findings"),
                key("event"),
                number("run_id").nullable(),
                text("actor").nullable(),
                text("detail").nullable(),
                number("at"),
            ],
        )
        .index(["finding_id"])
        .index(["event", "at"]);
    schema
        .table(
            "memories",
            [
                id(),
                number("repo_id").belongs_to("repositories"),
                text("text"),
                key("state"),
                number("finding_id").nullable(),
                text("proposed_by"),
                text("decided_by").nullable(),
                number("updated_at"),
            ],
        )
        .index(["repo_id"]);
    schema
        .table(
            "questions",
            [
                id(),
                number("repo_id"),
                number("finding_id").belongs_to("findings"),
                number("run_id"),
                text("asked_by"),
                text("request"),
                text("text"),
                key("status"),
                text("cause").nullable(),
                text("answer").nullable(),
                text("model").nullable(),
                text("trace").nullable(),
                number("created_at"),
            ],
        )
        .index(["finding_id"]);
    schema
        .table(
            "question_replies",
            [number("question_id").belongs_to("questions"), key("request_hash"), bytes("reply")],
        )
        .primary_key(["question_id", "request_hash"]);
    schema
        .table("tools", [key("name"), number("enabled"), number("calls"), number("errors")])
        .primary_key(["name"]);
    schema
        .table(
            "local_reviews",
            [
                number("repo_id").belongs_to("repositories"),
                key("scope"),
                key("branch"),
                bytes("data"),
                number("at"),
            ],
        )
        .primary_key(["repo_id", "scope"]);
}

pub fn fixes(schema: &mut Schema) {
    schema
        .table(
            "fixes",
            [
                id(),
                number("repo_id"),
                number("pull_id"),
                number("finding_id").belongs_to("findings"),
                text("finding"),
                number("run_id"),
                key("head_sha"),
                key("trusted_sha").nullable(),
                text("started_by"),
                text("request"),
                key("mode"),
                key("status"),
                key("node").nullable(),
                number("version"),
                text("cause").nullable(),
                key("resolution").nullable(),
                text("plan").nullable(),
                text("model").nullable(),
                key("nonce").nullable(),
                number("last_event"),
                number("created_at"),
            ],
        )
        .index(["finding_id"])
        .index(["created_at"])
        .index(["pull_id"]);
    let fix = || number("fix_id").belongs_to("fixes");
    schema
        .table(
            "fix_attempts",
            [fix(), number("number"), bytes("attempt"), sealed("patch"), number("hand_edited")],
        )
        .primary_key(["fix_id", "number"]);
    schema
        .table("fix_events", [fix(), number("seq"), number("at"), text("event")])
        .primary_key(["fix_id", "seq"]);
    schema
        .table("fix_replies", [fix(), key("request_hash"), bytes("reply")])
        .primary_key(["fix_id", "request_hash"]);
    schema
        .table("fix_requests", [number("user_id"), key("key_hash"), key("request_hash"), fix(), number("at")])
        .primary_key(["user_id", "key_hash"])
        .index(["fix_id"]);
    schema
        .table(
            "setup_checks",
            [
                number("repo_id").belongs_to("repositories"),
                number("requested_at"),
                number("running"),
                key("commit_sha").nullable(),
                text("report").nullable(),
                text("cause").nullable(),
            ],
        )
        .primary_key(["repo_id"]);
}
