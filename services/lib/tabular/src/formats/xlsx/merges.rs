//! Cells that are merged down. A sheet stores the value once, and shows it beside every row of the range.

use std::collections::BTreeMap;

use calamine::Dimensions;

use crate::grid::{Cell, Line};

/// The ranges of several rows, by their first.
#[derive(Default)]
pub(super) struct Merges(Vec<Dimensions>);

impl Merges {
    pub fn of(mut ranges: Vec<Dimensions>) -> Self {
        ranges.retain(|range| range.end.0 > range.start.0);
        ranges.sort_unstable_by_key(|range| range.start);
        Self(ranges)
    }

    pub fn filling(&self) -> Filling<'_> {
        Filling { ahead: &self.0, open: BTreeMap::new() }
    }
}

/// One pass down a sheet.
pub(super) struct Filling<'a> {
    ahead: &'a [Dimensions],
    /// For each column, the value of its range, and the range's last line.
    open: BTreeMap<usize, (Cell, u64)>,
}

impl Filling<'_> {
    pub fn fill(&mut self, line: &mut Line) {
        if line.cells.is_empty() {
            return;
        }
        self.open.retain(|_, (_, last)| *last >= line.number);
        for (column, (cell, _)) in &self.open {
            line.set(*column, cell.clone());
            line.merged.push(*column);
        }
        while let Some((range, rest)) = self.ahead.split_first()
            && u64::from(range.start.0) < line.number
        {
            self.ahead = rest;
            let column = range.start.1 as usize;
            if u64::from(range.start.0) + 1 == line.number
                && let Some(cell) = line.get(column)
            {
                self.open.insert(column, (cell.clone(), u64::from(range.end.0) + 1));
            }
        }
    }
}
