//! What every format comes down to: numbered lines of cells.

use std::ops::ControlFlow;

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) enum Cell {
    #[default]
    Empty,
    /// As somebody typed it.
    Text(String),
    /// A number, a date or a list that the format itself has typed, in the ledger's spelling.
    Exact(String),
    /// A spreadsheet's number: its value, and how it reads as text and as a date.
    Number { value: String, as_text: Option<String>, as_date: Option<String> },
    /// JSON's `null`.
    Null,
    /// Why it cannot be read.
    Bad(String),
}

impl Cell {
    pub fn text(text: String) -> Self {
        if text.trim().is_empty() { Self::Empty } else { Self::Text(text) }
    }

    pub fn as_str(&self) -> &str {
        match self {
            Self::Text(text) | Self::Exact(text) | Self::Bad(text) | Self::Number { value: text, .. } => text,
            Self::Empty | Self::Null => "",
        }
    }
}

#[derive(Debug, Default)]
pub(crate) struct Line {
    /// From 1. In a sheet it is the row.
    pub number: u64,
    pub cells: Vec<Cell>,
    /// In JSON, each line names its own cells.
    pub names: Option<Vec<String>>,
    /// Why the line as a whole cannot be read.
    pub fault: Option<String>,
}

impl Line {
    pub fn is_blank(&self) -> bool {
        self.fault.is_none() && self.names.is_none() && self.cells.iter().all(|cell| *cell == Cell::Empty)
    }

    pub fn texts(&self) -> Vec<String> {
        self.cells.iter().map(|cell| cell.as_str().trim().to_owned()).collect()
    }
}

pub(crate) type Visit<'a> = &'a mut dyn FnMut(Line) -> ControlFlow<()>;
