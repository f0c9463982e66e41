//! Splits CSV and its relatives into cells.
//!
//! Lenient readers let one stray quote swallow the lines after it, which here would lose movements without a word.
//! This one refuses a quote that runs over several lines and does not close properly.

use std::io::BufRead;

use crate::FileError;
use crate::grid::{Cell, Line, Visit};
use crate::writer::without_guard;

pub(crate) const DELIMITERS: [u8; 4] = *b",;\t|";
const MAX_ROW_BYTES: usize = 1 << 20;
/// As many as a spreadsheet has columns. An empty cell takes far more memory than its one byte of text.
const MAX_ROW_CELLS: usize = 16_384;

#[derive(Clone, Copy, PartialEq)]
enum State {
    /// Nothing but spaces so far.
    Start,
    Bare,
    Quoted,
    /// After a quote within quotes: the end, or the first of a pair.
    Closing,
    /// After the closing quote and a space.
    Closed,
}

struct Splitter {
    delimiter: u8,
    state: State,
    cell: Vec<u8>,
    row: Line,
    row_bytes: usize,
    line: u64,
    quote_line: u64,
    after_return: bool,
}

pub(crate) fn scan(mut text: impl BufRead, delimiter: u8, visit: Visit) -> Result<(), FileError> {
    let row = Line { number: 1, ..Line::default() };
    let mut splitter = Splitter {
        delimiter,
        state: State::Start,
        cell: Vec::new(),
        row,
        row_bytes: 0,
        line: 1,
        quote_line: 1,
        after_return: false,
    };
    loop {
        let chunk = text.fill_buf()?;
        let length = chunk.len();
        // The last line may lack its end.
        for &byte in if length == 0 { b"\n" } else { chunk } {
            if let Some(row) = splitter.take(byte)?
                && visit(row).is_break()
            {
                return Ok(());
            }
        }
        if length == 0 {
            return if splitter.state == State::Quoted { Err(splitter.unclosed()) } else { Ok(()) };
        }
        text.consume(length);
    }
}

impl Splitter {
    /// Gives a row when this byte ends one.
    fn take(&mut self, byte: u8) -> Result<Option<Line>, FileError> {
        let completes_return = byte == b'\n' && self.after_return;
        let ends_line = matches!(byte, b'\n' | b'\r') && !completes_return;
        self.after_return = byte == b'\r';
        self.line += u64::from(ends_line);
        self.row_bytes += 1;
        if self.row_bytes > MAX_ROW_BYTES {
            return Err(if self.state == State::Quoted {
                self.unclosed()
            } else {
                FileError::at(self.line, "is longer than 1 MiB")
            });
        }
        if self.row.cells.len() == MAX_ROW_CELLS {
            return Err(FileError::at(self.line, "has more than 16,384 cells"));
        }
        match (self.state, byte) {
            (State::Quoted, b'"') => self.state = State::Closing,
            (State::Quoted, _) => self.cell.push(byte),
            (State::Closing, b'"') => self.push(b"\"", State::Quoted),
            _ if completes_return => {}
            _ if ends_line => {
                self.end_cell();
                self.row_bytes = 0;
                let next =
                    Line { number: self.line, cells: Vec::with_capacity(self.row.cells.len()), ..Line::default() };
                return Ok(Some(std::mem::replace(&mut self.row, next)));
            }
            _ if byte == self.delimiter => self.end_cell(),
            (State::Start, b' ') => {}
            (State::Start, b'"') => (self.state, self.quote_line) = (State::Quoted, self.line),
            (State::Start | State::Bare, _) => self.push(&[byte], State::Bare),
            (State::Closing | State::Closed, b' ') => self.state = State::Closed,
            (State::Closing | State::Closed, _) if self.quote_line < self.line => return Err(self.unclosed()),
            // The quotes were part of the text, as in `"Big" bolt`.
            (State::Closing | State::Closed, _) => {
                self.cell.insert(0, b'"');
                self.push(if self.state == State::Closed { b"\" " } else { b"\"" }, State::Bare);
                self.cell.push(byte);
            }
        }
        Ok(None)
    }

    fn push(&mut self, bytes: &[u8], state: State) {
        self.cell.extend_from_slice(bytes);
        self.state = state;
    }

    fn end_cell(&mut self) {
        let text = String::from_utf8_lossy(&self.cell);
        // Ctrl-Z ends a DOS file, and a byte order mark starts each of several joined ones.
        let text = if self.state == State::Bare { text.trim_matches([' ', '\t', '\x1a', '\u{feff}']) } else { &text };
        // `="00123"` is how exports keep Excel from dropping zeros.
        let text = text
            .strip_prefix("=\"")
            .and_then(|rest| rest.strip_suffix('"'))
            .filter(|inner| !inner.contains('"'))
            .unwrap_or(text);
        self.row.cells.push(Cell::text(without_guard(text).to_owned()));
        self.cell.clear();
        self.state = State::Start;
    }

    fn unclosed(&self) -> FileError {
        FileError::at(self.quote_line, "a quote opens here and is not closed, so it would swallow the lines after it")
    }
}
