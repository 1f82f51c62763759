//! What model calls took and cost, and the one wording of it.

use std::fmt::{self, Display};
use std::ops::AddAssign;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::counted;

/// US dollars for a million tokens. An absent price is unknown, and not zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Prices {
    pub input_price: Option<f64>,
    pub output_price: Option<f64>,
    /// For prompt tokens that the provider read from its cache.
    pub cache_read_price: Option<f64>,
    /// For prompt tokens that the provider wrote to its cache.
    pub cache_write_price: Option<f64>,
}

impl Prices {
    pub const MAX: f64 = 100_000.0;

    /// `usage` with its cost filled in.
    pub fn charge(&self, usage: Usage) -> Usage {
        let uncached = usage.input_tokens.saturating_sub(usage.cache_read_tokens + usage.cache_write_tokens);
        let parts = [
            (uncached, self.input_price),
            (usage.output_tokens, self.output_price),
            (usage.cache_read_tokens, self.cache_read_price),
            (usage.cache_write_tokens, self.cache_write_price),
        ];
        let priced = parts.iter().filter_map(|(tokens, price)| Some(*tokens as f64 * (*price)?));
        let known_cost_micros = priced.sum::<f64>().round() as u64;
        let is_whole = parts.iter().all(|(tokens, price)| *tokens == 0 || price.is_some());
        Usage { cost_micros: is_whole.then_some(known_cost_micros), known_cost_micros, ..usage }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Usage {
    pub calls: u32,
    /// All of the prompts, cached or not.
    pub input_tokens: u64,
    pub output_tokens: u64,
    /// The part of `input_tokens` that the provider read from its cache.
    pub cache_read_tokens: u64,
    /// The part of `input_tokens` that the provider wrote to its cache.
    pub cache_write_tokens: u64,
    /// Millionths of a US dollar. Absent if any token has no price, or if there was no call.
    pub cost_micros: Option<u64>,
    /// The cost of the tokens that have a price: a lower bound.
    pub known_cost_micros: u64,
    /// Whether the provider left some counts out, so that they are our estimate.
    pub estimated: bool,
}

impl Usage {
    pub fn tokens(&self) -> u64 {
        self.input_tokens + self.output_tokens
    }

    /// "$1.25", "at least $1.25" or "unknown".
    pub fn cost(&self) -> String {
        match (self.cost_micros, self.known_cost_micros) {
            (Some(micros), _) => format!("{}{}", self.about(), dollars(micros)),
            (None, 0) => "unknown".to_owned(),
            (None, known) => format!("at least {}", dollars(known)),
        }
    }

    fn about(&self) -> &'static str {
        if self.estimated { "about " } else { "" }
    }

    /// "1,200 tokens in (800 from the cache), 90 out, $0.0031".
    pub fn tokens_and_cost(&self) -> String {
        let cached = match self.cache_read_tokens {
            0 => String::new(),
            tokens => format!(" ({} from the cache)", grouped(tokens)),
        };
        let cost = match (self.cost_micros, self.known_cost_micros) {
            (Some(_), _) => self.cost(),
            (None, 0) => "cost unknown without prices".to_owned(),
            (None, _) => format!("{} (some tokens have no price)", self.cost()),
        };
        let (input, output) = (grouped(self.input_tokens), grouped(self.output_tokens));
        format!("{}{input} tokens in{cached}, {output} out, {cost}", self.about())
    }
}

/// A whole sentence.
impl Display for Usage {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self.calls {
            0 => write!(formatter, "No model call was finished, so no tokens are counted."),
            calls => {
                write!(formatter, "{}: {}.", counted(calls as usize, "model call"), self.tokens_and_cost())
            }
        }
    }
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.known_cost_micros = self.known_cost_micros.saturating_add(other.known_cost_micros);
        self.cost_micros = match (self.calls, other.calls) {
            (_, 0) => self.cost_micros,
            (0, _) => other.cost_micros,
            _ => self.cost_micros.zip(other.cost_micros).map(|(own, more)| own.saturating_add(more)),
        };
        self.calls = self.calls.saturating_add(other.calls);
        self.input_tokens += other.input_tokens;
        self.output_tokens += other.output_tokens;
        self.cache_read_tokens += other.cache_read_tokens;
        self.cache_write_tokens += other.cache_write_tokens;
        self.estimated |= other.estimated;
    }
}

/// With enough digits that only nothing reads as zero.
fn dollars(micros: u64) -> String {
    match micros {
        1..100 => format!("$0.{micros:06}"),
        100..1_000_000 => format!("${:.4}", micros as f64 / 1e6),
        _ => {
            let cents = micros.saturating_add(5_000) / 10_000;
            format!("${}.{:02}", grouped(cents / 100), cents % 100)
        }
    }
}

/// 1234567 as "1,234,567".
pub fn grouped(number: impl Display) -> String {
    let digits = number.to_string();
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    groups.join(",")
}

#[cfg(test)]
mod tests {
    use super::*;

    const PRICES: Prices = Prices {
        input_price: Some(3.0),
        output_price: Some(15.0),
        cache_read_price: Some(0.3),
        cache_write_price: Some(3.75),
    };

    fn call() -> Usage {
        let cache = Usage { cache_read_tokens: 8_000, cache_write_tokens: 1_000, ..Usage::default() };
        Usage { calls: 1, input_tokens: 10_000, output_tokens: 100, ..cache }
    }

    #[test]
    fn cached_tokens_have_their_own_prices() {
        let usage = PRICES.charge(call());
        assert_eq!(usage.cost_micros, Some(3_000 + 1_500 + 2_400 + 3_750));
        assert_eq!(
            usage.to_string(),
            "1 model call: 10,000 tokens in (8,000 from the cache), 100 out, $0.0106."
        );
        let lacking = Prices { cache_read_price: None, ..PRICES }.charge(call());
        assert_eq!((lacking.cost_micros, lacking.known_cost_micros), (None, 8_250));
    }

    #[test]
    fn a_sum_with_an_unknown_part_is_unknown_in_any_order() {
        let (priced, unpriced) = (PRICES.charge(call()), Prices::default().charge(call()));
        assert_eq!(unpriced.cost(), "unknown");
        for (parts, cost) in [
            ([priced, unpriced, priced], "at least $0.0213"),
            ([unpriced, priced, priced], "at least $0.0213"),
            ([priced, Usage::default(), priced], "$0.0213"),
        ] {
            let mut sum = Usage::default();
            parts.into_iter().for_each(|part| sum += part);
            assert_eq!(sum.cost(), cost);
        }
    }

    #[test]
    fn only_nothing_reads_as_zero_dollars() {
        assert_eq!([0, 7, 1_234, 1_234_995_000].map(dollars), ["$0.00", "$0.000007", "$0.0012", "$1,235.00"]);
    }
}
