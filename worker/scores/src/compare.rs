//! Two evaluations on the rows that both have scored.

use std::collections::{BTreeMap, HashMap, VecDeque};

use serde::Serialize;
use tracegate_domain::{EvaluationRow, Measure};
use utoipa::ToSchema;

const SIGNIFICANT: f64 = 0.05;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, ToSchema)]
pub struct Paired {
    /// Those that have the measure in both.
    pub rows: usize,
    pub only_first: usize,
    pub only_second: usize,
    /// How likely so uneven a split is between equals: the two-sided exact sign test.
    pub p_value: f64,
}

impl Paired {
    pub fn reading(&self, measure: Measure) -> &'static str {
        match (self.only_first > self.only_second) != measure.is_harm() {
            _ if self.only_first + self.only_second == 0 => "no difference",
            _ if self.p_value >= SIGNIFICANT => "could be chance",
            true => "the first is better",
            false => "the second is better",
        }
    }
}

/// A row that is repeated meets the other's repeats in their order.
pub fn pair(first: &[EvaluationRow], second: &[EvaluationRow]) -> BTreeMap<Measure, Paired> {
    let mut waiting = HashMap::<_, VecDeque<_>>::new();
    for row in second {
        waiting.entry((&row.name, &row.group, row.state)).or_default().push_back(row);
    }
    let mut pairs = BTreeMap::<Measure, Paired>::new();
    for row in first {
        let other = waiting.get_mut(&(&row.name, &row.group, row.state)).and_then(VecDeque::pop_front);
        let other = other.filter(|other| other.case == row.case);
        for (&measure, &one) in row.scored().iter().flat_map(|result| &result.marks) {
            let Some(other) = other.and_then(|other| other.mark(measure)) else { continue };
            let paired = pairs.entry(measure).or_default();
            paired.rows += 1;
            paired.only_first += usize::from(one && !other);
            paired.only_second += usize::from(other && !one);
        }
    }
    pairs.values_mut().for_each(|it| it.p_value = sign_test(it.only_first, it.only_second));
    pairs
}

/// In logarithms, since 2 to the power of a thousand is no `f64`.
fn sign_test(one: usize, other: usize) -> f64 {
    let tosses = (one + other) as f64;
    let (mut logarithm, mut tail) = (-tosses * std::f64::consts::LN_2, 0.0);
    for heads in 0..=one.min(other) {
        tail += logarithm.exp();
        logarithm += ((tosses - heads as f64) / (heads + 1) as f64).ln();
    }
    f64::min(2.0 * tail, 1.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_sign_test_is_exact_at_any_size() {
        for (one, other, expected) in
            [(0, 0, 1.0), (5, 0, 0.0625), (1, 9, 22.0 / 1024.0), (4, 4, 1.0), (5_000, 5_000, 1.0)]
        {
            assert!((sign_test(one, other) - expected).abs() < 1e-9, "{one} {other}");
        }
        assert!((sign_test(5_100, 4_900) - 0.0466).abs() < 1e-3);
    }

    #[test]
    fn less_harm_is_better() {
        let paired = Paired { rows: 20, only_first: 9, only_second: 0, p_value: sign_test(9, 0) };
        assert_eq!(paired.reading(Measure::Found), "the first is better");
        assert_eq!(paired.reading(Measure::Noisy), "the second is better");
    }
}
