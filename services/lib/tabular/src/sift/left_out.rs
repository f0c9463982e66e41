//! Counts the lines that were left out, for the summary.

use std::collections::BTreeMap;

/// Why a line is left out.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Reason {
    Skipped,
    Total,
    Furniture,
    NothingUsed,
}

/// For each reason, how many lines, and the first of them.
#[derive(Default)]
pub(crate) struct LeftOut(BTreeMap<Reason, (u64, u64)>);

impl LeftOut {
    pub fn add(&mut self, reason: Reason, line: u64) {
        self.0.entry(reason).or_insert((0, line)).0 += 1;
    }

    pub fn count(&self, reason: Reason) -> u64 {
        self.0.get(&reason).map_or(0, |(count, _)| *count)
    }

    pub fn notes(&self) -> impl Iterator<Item = String> {
        self.0.iter().map(|(reason, (count, first))| {
            let why = match reason {
                Reason::Skipped => "for --skip",
                Reason::Total => "with a total",
                Reason::Furniture => "with only a rule, a title or a footer",
                Reason::NothingUsed => "with nothing in a used column",
            };
            match count {
                1 => format!("left out 1 row {why}, on line {first}"),
                _ => format!("left out {count} rows {why}, from line {first}"),
            }
        })
    }
}
