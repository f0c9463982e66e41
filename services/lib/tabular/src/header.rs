//! Finds the header, below any titles and blank rows.

use std::collections::HashSet;
use std::ops::ControlFlow::{Break, Continue};

use crate::fields::essence;
use crate::grid::{Line, Visit};
use crate::{FileError, Options, suggest};

/// How many rows down it may stand.
const WITHIN: usize = 100;

#[derive(Default)]
pub(crate) struct Header {
    /// Numbered 0 if there is none.
    pub line: Line,
    /// How many different wanted headers it has.
    pub recognised: usize,
    /// How many that other systems have for those fields.
    pub familiar: usize,
}

impl Header {
    /// The first row with the most wanted headers, or failing any, the first row.
    pub fn find(options: &Options, scan: impl FnOnce(Visit) -> Result<(), FileError>) -> Self {
        let mapped = options.columns.iter().flat_map(|(_, spec)| spec.split('+').chain([spec.as_str()]));
        let fields = options.subject.fields().iter().copied().filter(|field| options.reads(field));
        let wanted: HashSet<_> = fields.chain(mapped).map(essence).collect();
        let mut best = Self::default();
        let mut rows = 0;
        // A fault here may come of trying the wrong delimiter. A real one shows again when the rows are read.
        let _ = scan(&mut |line| {
            if line.is_blank() {
                return Continue(());
            }
            let headers: HashSet<_> = line.cells.iter().map(|(_, cell)| essence(cell.as_str())).collect();
            let recognised = headers.intersection(&wanted).filter(|header| !header.is_empty()).count();
            let familiar = headers.iter().filter(|header| suggest::is_familiar(header)).count();
            let header = Self { line, recognised, familiar };
            if !best.exists() || header.rank() > best.rank() {
                best = header;
            }
            rows += 1;
            if rows < WITHIN { Continue(()) } else { Break(()) }
        });
        best
    }

    pub fn exists(&self) -> bool {
        self.line.number > 0
    }

    /// One wanted word may be a title's, as in `Location: all`. So below two, familiar headers count as much.
    pub fn rank(&self) -> (usize, usize) {
        if self.recognised >= 2 { (self.recognised, 0) } else { (0, self.recognised + self.familiar) }
    }

    pub fn is_repeated_by(&self, line: &Line) -> bool {
        let own = &self.line.cells;
        own.len() == line.cells.len() && own.iter().all(|(column, cell)| line.text(*column) == cell.as_str().trim())
    }

    /// Blank headers at the end are no columns.
    pub fn columns(&self) -> usize {
        self.line.cells.last().map_or(0, |(column, _)| column + 1)
    }
}
