use std::fmt::{self, Display};

use serde::Serialize;
use utoipa::ToSchema;

/// For 95% of a normal distribution.
const Z: f64 = 1.959_964;
const SMALL_BELOW: usize = 30;

/// A share, with its 95% Wilson interval.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, ToSchema)]
pub struct Rate {
    pub count: usize,
    /// At least 1.
    pub of: usize,
    pub share: f64,
    pub low: f64,
    pub high: f64,
    /// Whether it rests on fewer than 30 rows.
    pub small_sample: bool,
}

impl Rate {
    pub fn new(count: usize, of: usize) -> Option<Self> {
        let (rows, share) = (of as f64, count as f64 / of as f64);
        let centre = share + Z * Z / (2.0 * rows);
        let spread = Z * (share * (1.0 - share) / rows + Z * Z / (4.0 * rows * rows)).sqrt();
        let bound = |edge: f64| (edge / (1.0 + Z * Z / rows)).clamp(0.0, 1.0);
        let (low, high) = (bound(centre - spread).min(share), bound(centre + spread).max(share));
        (of > 0).then_some(Self { count, of, share, low, high, small_sample: of < SMALL_BELOW })
    }

    /// Only none reads as 0%, and only all as 100%.
    pub fn percent(&self) -> u32 {
        let rounded = (self.share * 100.0).round() as u32;
        rounded.clamp(u32::from(self.count > 0), 100 - u32::from(self.count < self.of))
    }

    pub fn interval(&self) -> String {
        format!("{:.0} to {:.0}%", (self.low * 100.0).floor(), (self.high * 100.0).ceil())
    }
}

impl Display for Rate {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let small = if self.small_sample { ", small sample" } else { "" };
        write!(formatter, "{} of {}, {}% ({}{small})", self.count, self.of, self.percent(), self.interval())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The examples of Newcombe (1998), "Two-sided confidence intervals for the single proportion".
    #[test]
    fn intervals_are_wilsons() {
        for (count, of, low, high) in
            [(81, 263, 0.2553, 0.3662), (0, 20, 0.0, 0.1611), (1, 29, 0.0061, 0.1718)]
        {
            let rate = Rate::new(count, of).unwrap();
            assert!((rate.low - low).abs() < 1e-4 && (rate.high - high).abs() < 1e-4, "{rate:?}");
        }
        assert_eq!(Rate::new(0, 0), None);
    }

    #[test]
    fn rounding_hides_no_failure_and_a_small_sample_says_so() {
        assert_eq!(
            [(1, 1000), (999, 1000), (5, 5)].map(|(count, of)| Rate::new(count, of).unwrap().percent()),
            [1, 99, 100]
        );
        assert_eq!(Rate::new(5, 20).unwrap().to_string(), "5 of 20, 25% (11 to 47%, small sample)");
        assert!(!Rate::new(5, 30).unwrap().small_sample);
    }
}
