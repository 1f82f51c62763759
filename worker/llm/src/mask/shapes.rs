//! Secrets that are known by their own shape, or by the syntax of a URL or header around them.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::{is_placeholder, looks_random, pattern};

/// A word starts at a boundary, and also after an escape in a string or a URL.
const WORD_START: &str = r"(?: \b | \\[nrt] | %[23][0-9A-F] )";

const ISSUED: &str = r"
      gh[pousr]_[A-Za-z0-9]{20}[\w-]* (?:\.[\w-]{10,}){0,2}   # GitHub
    | ghs_[0-9]+_[\w-]{10,} (?:\.[\w-]{10,}){0,2}
    | github_pat_[A-Za-z0-9]{20}\w*
    | sk-(?:ant|proj|svcacct|admin|or-v1)-[\w-]{20,}          # Anthropic, OpenAI, OpenRouter
    | (?:gsk_|xai-|pplx-|r8_|hf_|npm_)[A-Za-z0-9]{30,}        # Groq, xAI, Perplexity, Replicate, Hugging Face, npm
    | (?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16}\b                   # AWS
    | AIza[\w-]{35,} | ya29\.[\w.-]{30,} | GOCSPX-[\w-]{24,}  # Google
    | (?:xox[abeoprs]|xapp)-[0-9][A-Za-z0-9-]{10,}            # Slack
    | [sr]k_(?:live|test)_[A-Za-z0-9]{16,} | whsec_[A-Za-z0-9+/]{24,}  # Stripe
    | pypi-Ag[\w-]{30,}
    | gl(?:pat|dt|rt|ptt|cbt|oas|soat)-[\w-]{20,} (?:\.\w{2}\.\w{9})?  # GitLab
    | SG\.[\w-]{22}\.[\w-]{43}                                # SendGrid
    | (?:do[opr]_v1_|shp(?:at|ca|pa|ss)_|dapi)[a-f0-9]{32,}   # DigitalOcean, Shopify, Databricks
    | (?:dckr_pat_|hvs\.)[\w-]{24,}                           # Docker, Vault
    | AGE-SECRET-KEY-1[A-Z0-9]{50,}
    | eyJ[\w-]{8,} \. [\w-]{3,} \. [\w-]{10,} (?:\.[\w-]{10,}){0,2}    # JSON Web Tokens
";

type Check = fn(&[u8]) -> bool;

static RULES: LazyLock<[(Regex, Check); 5]> =
    LazyLock::new(|| rules().map(|(source, check)| (pattern(&source), check)));

/// The first group of each pattern is the secret, if it passes the check. None matches across lines.
pub(super) fn rules() -> [(String, Check); 5] {
    let url_part = r#"[[:graph:]&&[^/?\#"'`\\<>]]"#;
    [
        (format!("{WORD_START} ({ISSUED})"), |_| true),
        // OpenAI's, DeepSeek's and our own prefix also begin ordinary names.
        (format!(r"{WORD_START} (sk-[\w-]{{20,}} | tg_[\w-]{{43,}})"), |key| !is_name(key)),
        (format!(r"://[{url_part}&&[^:@\[]]* : ({url_part}+) @ [\w\[$\{{]"), |password| {
            !is_placeholder(password)
        }),
        (r"\b (?i: bearer | basic | token ) \x20+ ([\w.~+/-]{16,} =*)".into(), looks_random),
        (
            r"(?: hooks\.slack\.com/services | discord(?:app)?\.com/api/webhooks ) / ([\w/-]{30,})".into(),
            |_| true,
        ),
    ]
}

pub(super) fn find(text: &str) -> impl Iterator<Item = Range<usize>> {
    RULES.iter().flat_map(move |(pattern, check)| {
        let found = pattern.captures_iter(text.as_bytes()).filter_map(|groups| groups.get(1));
        found.filter(|secret| check(secret.as_bytes())).map(|secret| secret.range())
    })
}

fn is_name(text: &[u8]) -> bool {
    !looks_random(text) && text.split(|byte| b"-_".contains(byte)).all(|word| word.len() < 20)
}
