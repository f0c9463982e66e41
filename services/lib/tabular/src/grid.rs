//! What every format comes down to: numbered lines of cells.

use std::ops::ControlFlow;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Cell {
    /// As somebody typed it.
    Text(String),
    /// A number or a list that the format itself has typed, in the ledger's spelling.
    Exact(String),
    /// A spreadsheet's date or time, in the ledger's spelling.
    Date(String),
    /// A spreadsheet's number.
    Number(Box<SheetNumber>),
    /// JSON's `null`.
    Null,
    /// Why it cannot be read.
    Bad(String),
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct SheetNumber {
    pub value: String,
    /// Such as `00000`, unless it is General.
    pub format: Option<String>,
    /// The date that it would be, if it is in a likely range.
    pub as_date: Option<String>,
}

impl Cell {
    /// `None` for a blank.
    pub fn text(text: &str) -> Option<Self> {
        (!text.trim().is_empty()).then(|| Self::Text(text.to_owned()))
    }

    pub fn as_str(&self) -> &str {
        match self {
            Self::Text(text) | Self::Exact(text) | Self::Date(text) | Self::Bad(text) => text,
            Self::Number(number) => &number.value,
            Self::Null => "",
        }
    }
}

#[derive(Debug, Default)]
pub(crate) struct Line {
    /// From 1. In a sheet it is the row.
    pub number: u64,
    /// Those that are not blank, by column. So a far column costs no more than a near one.
    pub cells: Vec<(usize, Cell)>,
    /// How many cells it has, with the blank ones.
    pub width: usize,
    /// The columns whose cell is merged down from a line above.
    pub merged: Vec<usize>,
    /// In JSON, each line names its own cells.
    pub names: Option<Vec<String>>,
    /// Why the line as a whole cannot be read.
    pub fault: Option<String>,
}

impl Line {
    pub fn numbered(number: u64) -> Self {
        Self { number, ..Self::default() }
    }

    pub fn push(&mut self, cell: Option<Cell>) {
        self.cells.extend(cell.map(|cell| (self.width, cell)));
        self.width += 1;
    }

    pub fn set(&mut self, column: usize, cell: Cell) {
        self.width = self.width.max(column + 1);
        match self.place_of(column) {
            Ok(place) => self.cells[place].1 = cell,
            Err(place) => self.cells.insert(place, (column, cell)),
        }
    }

    pub fn get(&self, column: usize) -> Option<&Cell> {
        self.place_of(column).ok().map(|place| &self.cells[place].1)
    }

    fn place_of(&self, column: usize) -> Result<usize, usize> {
        self.cells.binary_search_by_key(&column, |(column, _)| *column)
    }

    /// Trimmed, and empty for a blank.
    pub fn text(&self, column: usize) -> &str {
        self.get(column).map_or("", |cell| cell.as_str().trim())
    }

    pub fn is_blank(&self) -> bool {
        self.fault.is_none() && self.names.is_none() && self.cells.is_empty()
    }

    pub fn texts(&self) -> Vec<String> {
        (0..self.width).map(|column| self.text(column).to_owned()).collect()
    }
}

pub(crate) type Visit<'a> = &'a mut dyn FnMut(Line) -> ControlFlow<()>;
