//! What a server has been found to refuse, of the things that a request can do without.

use serde_json::Value;

use super::Failure;

/// How far to step back from what a preset usually accepts. It only ever gets plainer.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Dialect {
    pub(super) format: Format,
    pub(super) limit: Limit,
    without_breakpoints: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Format {
    #[default]
    Schema,
    AnyObject,
    Free,
}

/// How the answer's length is limited. Chat completions try the parameter's other name, and then none; the
/// Messages API, which requires a limit, tries lower ones.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Limit {
    #[default]
    Usual,
    Fallback,
    LastResort,
}

impl Dialect {
    pub fn adopt(&mut self, other: Self) {
        *self = Self {
            format: self.format.max(other.format),
            limit: self.limit.max(other.limit),
            without_breakpoints: self.without_breakpoints || other.without_breakpoints,
        };
    }

    pub(super) fn caches(self) -> bool {
        !self.without_breakpoints
    }

    /// The next dialect to try, if the failure names a parameter that `body` can do without.
    pub fn without_refused(self, failure: &Failure, body: &Value) -> Option<Self> {
        if !matches!(failure.status, 400 | 422 | 500 | 501) {
            return None;
        }
        if self.caches() && failure.mentions(&["cache_control"]) {
            return Some(Self { without_breakpoints: true, ..self });
        }
        if let Some(sent) = body.get("response_format").or(body.get("output_config"))
            && failure.mentions(&[
                "response_format",
                "output_config",
                "output_format",
                "output format",
                "schema",
                "json_object",
                "json mode",
                "grammar",
                "structured",
            ])
        {
            let format = if sent["type"] == "json_schema" { Format::AnyObject } else { Format::Free };
            return Some(Self { format, ..self });
        }
        let limit = if self.limit == Limit::Usual { Limit::Fallback } else { Limit::LastResort };
        (limit != self.limit && failure.mentions(&["max_tokens", "max_completion_tokens"]))
            .then_some(Self { limit, ..self })
    }
}
