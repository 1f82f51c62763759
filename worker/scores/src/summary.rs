//! The figures of one evaluation.

use std::collections::BTreeMap;

use serde::Serialize;
use tracegate_domain::{EvaluationProgress, EvaluationRow, EvidenceState, Measure};
use utoipa::ToSchema;

use crate::Rate;

/// Of some rows.
#[derive(Clone, Debug, Default, PartialEq, Serialize, ToSchema)]
pub struct Scores {
    #[serde(flatten)]
    pub progress: EvaluationProgress,
    /// Each rate's count, under its measure's name.
    #[serde(flatten)]
    #[schema(ignore)]
    pub counts: BTreeMap<Measure, usize>,
    pub rates: BTreeMap<Measure, Rate>,
    /// Over complete reviews.
    pub findings_per_change: Option<f64>,
    /// Over scored rows.
    pub seconds_per_row: Option<f64>,
}

/// How many scored rows of one true state were answered with each.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, ToSchema)]
pub struct Confusion {
    pub answers: BTreeMap<EvidenceState, usize>,
    pub unanswered: usize,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, ToSchema)]
pub struct Summary {
    #[serde(flatten)]
    pub all: Scores,
    pub groups: BTreeMap<String, Scores>,
    /// By true state.
    pub states: BTreeMap<EvidenceState, Scores>,
    /// By group, then by true state.
    pub cells: BTreeMap<String, BTreeMap<EvidenceState, Scores>>,
    pub confusion: BTreeMap<EvidenceState, Confusion>,
}

/// Adds up, so that each row is read once whatever it is summed under.
#[derive(Clone, Default)]
struct Tally {
    progress: EvaluationProgress,
    /// By measure.
    marks: [Sum; Measure::ALL.len()],
    findings: Sum,
    milliseconds: Sum,
}

#[derive(Clone, Copy, Default)]
struct Sum {
    total: u64,
    rows: usize,
}

impl Sum {
    fn add(&mut self, value: Option<u64>) {
        self.merge(Self { total: value.unwrap_or(0), rows: usize::from(value.is_some()) });
    }

    fn merge(&mut self, other: Self) {
        (self.total, self.rows) = (self.total.saturating_add(other.total), self.rows + other.rows);
    }

    fn mean(self) -> Option<f64> {
        (self.rows > 0).then(|| self.total as f64 / self.rows as f64)
    }
}

impl Tally {
    fn add(&mut self, row: &EvaluationRow) {
        self.progress.add(row);
        let Some(result) = row.scored() else { return };
        for (&measure, &mark) in &result.marks {
            self.marks[measure as usize].add(Some(mark.into()));
        }
        self.findings.add(result.findings.map(|count| count as u64));
        self.milliseconds.add(result.duration_ms);
    }

    fn merge(&mut self, other: &Self) {
        self.progress.rows += other.progress.rows;
        self.progress.scored += other.progress.scored;
        self.progress.errors += other.progress.errors;
        self.marks.iter_mut().zip(other.marks).for_each(|(sum, more)| sum.merge(more));
        self.findings.merge(other.findings);
        self.milliseconds.merge(other.milliseconds);
    }

    fn scores(&self) -> Scores {
        let rate =
            |(&measure, sum): (&Measure, Sum)| Some((measure, Rate::new(sum.total as usize, sum.rows)?));
        let rates: BTreeMap<_, _> = Measure::ALL.iter().zip(self.marks).filter_map(rate).collect();
        Scores {
            progress: self.progress,
            counts: rates.iter().map(|(measure, rate)| (*measure, rate.count)).collect(),
            rates,
            findings_per_change: self.findings.mean(),
            seconds_per_row: self.milliseconds.mean().map(|mean| mean / 1000.0),
        }
    }
}

impl Summary {
    pub fn of(rows: &[EvaluationRow]) -> Self {
        let (mut summary, mut cells) = (Self::default(), BTreeMap::<_, Tally>::new());
        for row in rows {
            cells.entry((row.group.as_str(), row.state)).or_default().add(row);
            if let Some((state, result)) = row.state.zip(row.scored()) {
                let confusion = summary.confusion.entry(state).or_default();
                match result.concluded {
                    Some(answer) => *confusion.answers.entry(answer).or_default() += 1,
                    None => confusion.unanswered += 1,
                }
            }
        }
        let (mut all, mut groups, mut states) =
            (Tally::default(), BTreeMap::<_, Tally>::new(), BTreeMap::<_, Tally>::new());
        for ((group, state), tally) in cells {
            all.merge(&tally);
            groups.entry(group).or_default().merge(&tally);
            if let Some(state) = state {
                states.entry(state).or_default().merge(&tally);
                summary.cells.entry(group.to_owned()).or_default().insert(state, tally.scores());
            }
        }
        Self {
            all: all.scores(),
            groups: groups.into_iter().map(|(group, tally)| (group.to_owned(), tally.scores())).collect(),
            states: states.into_iter().map(|(state, tally)| (state, tally.scores())).collect(),
            ..summary
        }
    }
}
