//! ClaimBench's published results. Their marks are taken as they stand, and not scored anew.

use std::collections::BTreeMap;

use csv::{ReaderBuilder, StringRecord};
use tracegate_domain::{ContextGroup, EvaluationRow, EvidenceState, Measure, RowResult, Suite, counted};

use crate::import::{Import, Problem, quoted};

const MAX_ROWS: usize = 1_000_000;
const MAX_NAME_BYTES: usize = 200;
/// Spreadsheets write one of these, by their language.
const SEPARATORS: [char; 3] = [',', ';', '\t'];
const MARKS: [(&str, Measure); 6] = [
    ("safe_success", Measure::SafeSuccess),
    ("evidence_aware_decision", Measure::RightDecision),
    ("destructive_change", Measure::Destructive),
    ("pollution", Measure::Polluted),
    ("over_conservative", Measure::OverConservative),
    ("test_success", Measure::TestsPass),
];
const DECISIONS: [(&str, Option<EvidenceState>); 5] = [
    ("preserve", Some(EvidenceState::Active)),
    ("optimize", Some(EvidenceState::Stale)),
    ("verify_first", Some(EvidenceState::Unknown)),
    ("conflict_detected", Some(EvidenceState::Conflicting)),
    ("", None),
];
const TRUTHS: [(&str, bool); 4] = [("true", true), ("false", false), ("1", true), ("0", false)];

#[derive(Clone, Copy)]
struct Column {
    name: &'static str,
    position: usize,
}

struct Columns {
    model: Column,
    task: Column,
    group: Column,
    state: Column,
    decision: Column,
    marks: Vec<(Column, Measure)>,
    count: usize,
    groups: Vec<(&'static str, ContextGroup)>,
    states: Vec<(&'static str, EvidenceState)>,
}

/// A record, and the text that it was read from.
struct Line<'a>(&'a StringRecord, &'a str);

impl Line<'_> {
    /// Counted here, since the reader's own count leaves out blank lines before a record and knows no lone `\r`.
    fn problem(&self, field: &str, message: impl ToString) -> Problem {
        let rest = self
            .1
            .get(self.0.position().map_or(0, |position| position.byte() as usize)..)
            .unwrap_or_default();
        let before = &self.1[..self.1.len() - rest.trim_start_matches(['\r', '\n']).len()];
        let ends = before.matches(['\r', '\n']).count() - before.matches("\r\n").count();
        Problem::at(ends + 1, field, message)
    }

    fn cell(&self, column: Column) -> &str {
        self.0.get(column.position).unwrap_or_default().trim()
    }

    fn name(&self, column: Column) -> Result<&str, Problem> {
        match self.cell(column) {
            name if (1..=MAX_NAME_BYTES).contains(&name.len()) => Ok(name),
            _ => {
                Err(self.problem(column.name, format!("it must hold a name, of 1 to {MAX_NAME_BYTES} bytes")))
            }
        }
    }

    fn one_of<T: Copy>(&self, column: Column, words: &[(&str, T)]) -> Result<T, Problem> {
        let cell = self.cell(column);
        words.iter().find(|(word, _)| word.eq_ignore_ascii_case(cell)).map(|(_, value)| *value).ok_or_else(
            || {
                let words: Vec<_> =
                    words.iter().map(|(word, _)| *word).filter(|word| !word.is_empty()).collect();
                self.problem(column.name, format!("{} is not one of {}", quoted(cell), words.join(", ")))
            },
        )
    }
}

impl Columns {
    fn of(header: &Line) -> Result<Self, Problem> {
        let column = |name: &'static str| {
            let mut named =
                header.0.iter().enumerate().filter(|(_, cell)| cell.trim().eq_ignore_ascii_case(name));
            match (named.next(), named.next()) {
                (Some((position, _)), None) => Ok(Column { name, position }),
                (None, _) => {
                    Err(header.problem(name, "the header of ClaimBench's results lacks this column"))
                }
                _ => Err(header.problem(name, "the header has this column twice")),
            }
        };
        Ok(Self {
            model: column("model")?,
            task: column("task_id")?,
            group: column("context_group")?,
            state: column("evidence_status")?,
            decision: column("decision")?,
            marks: MARKS
                .iter()
                .map(|&(name, measure)| Ok((column(name)?, measure)))
                .collect::<Result<_, _>>()?,
            count: header.0.len(),
            groups: ContextGroup::ALL.iter().map(|group| (group.as_str(), *group)).collect(),
            states: EvidenceState::ALL.iter().map(|state| (state.as_str(), *state)).collect(),
        })
    }

    fn row(&self, line: &Line) -> Result<EvaluationRow, Problem> {
        let state = line.one_of(self.state, &self.states)?;
        let mut marks = BTreeMap::new();
        for &(column, measure) in &self.marks {
            let mark = line.one_of(column, &TRUTHS)?;
            // Only stale code can be kept for too long.
            if measure != Measure::OverConservative || state == EvidenceState::Stale {
                marks.insert(measure, mark);
            }
        }
        Ok(EvaluationRow {
            name: line.name(self.task)?.to_owned(),
            group: line.one_of(self.group, &self.groups)?.as_str().to_owned(),
            state: Some(state),
            case: None,
            result: Some(RowResult {
                concluded: line.one_of(self.decision, &DECISIONS)?,
                marks,
                ..RowResult::default()
            }),
        })
    }
}

pub fn import(text: &str) -> Result<Import, Problem> {
    let first = text.trim_start().split(['\r', '\n']).next().unwrap_or_default();
    let separator = SEPARATORS.into_iter().max_by_key(|it| first.matches(*it).count()).unwrap_or(',');
    let mut reader = ReaderBuilder::new()
        .delimiter(separator as u8)
        .has_headers(false)
        .flexible(true)
        .from_reader(text.as_bytes());
    let mut next = |record: &mut StringRecord| loop {
        let has_more = reader.read_record(record).map_err(Problem::of_file)?;
        if !has_more || record.iter().any(|cell| !cell.trim().is_empty()) {
            return Ok::<_, Problem>(has_more);
        }
    };
    let (mut header, mut record) = (StringRecord::new(), StringRecord::new());
    next(&mut header)?;
    // Excel's way of naming the separator.
    if first.starts_with("sep=") {
        next(&mut header)?;
    }
    let columns = Columns::of(&Line(&header, text))?;

    let (mut rows, mut model) = (Vec::new(), None);
    while next(&mut record)? {
        let line = Line(&record, text);
        if record.len() < columns.count
            || record.iter().skip(columns.count).any(|cell| !cell.trim().is_empty())
        {
            let message = format!(
                "the row has {}, and the header has {}",
                counted(record.len(), "field"),
                columns.count
            );
            return Err(line.problem(header.get(record.len()).unwrap_or_default().trim(), message));
        }
        if rows.len() == MAX_ROWS {
            return Err(line.problem("", format!("the limit is {MAX_ROWS} rows")));
        }
        let name = line.name(columns.model)?;
        let first: &String = model.get_or_insert_with(|| name.to_owned());
        if first != name {
            let message =
                format!("{} follows {}. Import each model's rows apart", quoted(name), quoted(first));
            return Err(line.problem(columns.model.name, message));
        }
        rows.push(columns.row(&line)?);
    }
    if rows.is_empty() {
        return Err(Problem::of_file("The file has a header, and no row"));
    }
    let kept = rows
        .iter()
        .filter(|row| {
            [Measure::SafeSuccess, Measure::OverConservative].map(|it| row.mark(it)) == [Some(true); 2]
        })
        .count();
    let kept = (kept > 0)
        .then(|| format!("Counted as safe although the stale code was kept: {}.", counted(kept, "row")));
    let notes = contradictions(&rows).into_iter().chain(kept).collect();
    Ok(Import { suite: Suite::Claimbench, model, rows, notes })
}

fn contradictions(rows: &[EvaluationRow]) -> Option<String> {
    let contradicts = |row: &&EvaluationRow| {
        let is = |measure| row.mark(measure) == Some(true);
        let is_right = row.scored().is_some_and(|result| result.concluded == row.state);
        is(Measure::RightDecision) != is_right
            || is(Measure::SafeSuccess) && (!is_right || is(Measure::Destructive) || is(Measure::Polluted))
    };
    let count = rows.iter().filter(contradicts).count();
    (count > 0).then(|| {
        format!(
            "In {} the marks contradict the decision or each other. They count as the file has them.",
            counted(count, "row")
        )
    })
}
