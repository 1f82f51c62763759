use crate::schema::{Schema, bytes, id, key, number, text};

pub fn evaluations(schema: &mut Schema) {
    schema
        .table(
            "evaluations",
            [
                id(),
                number("repo_id").nullable().belongs_to("repositories"),
                number("user_id").nullable(),
                text("author"),
                key("paid_with"),
                text("title"),
                text("setup"),
                text("tested").nullable(),
                key("status"),
                text("cause").nullable(),
                text("notes"),
                text("progress"),
                text("estimate").nullable(),
                number("budget_tokens").nullable(),
                text("paid"),
                number("created_at"),
            ],
        )
        .index(["repo_id"])
        .index(["user_id"]);
    let evaluation = || number("evaluation_id").belongs_to("evaluations");
    schema
        .table("evaluation_rows", [evaluation(), number("part"), bytes("data")])
        .primary_key(["evaluation_id", "part"]);
    schema
        .table("evaluation_results", [evaluation(), number("number"), text("result"), bytes("detail")])
        .primary_key(["evaluation_id", "number"]);
    schema
        .table("evaluation_replies", [evaluation(), key("request_hash"), bytes("reply")])
        .primary_key(["evaluation_id", "request_hash"]);
}
