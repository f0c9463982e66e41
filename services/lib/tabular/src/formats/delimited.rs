//! CSV and its relatives. The `csv` crate splits them, and [`quotes`] checks each record against its raw text.

use std::io::{self, Read};

use csv::{ReaderBuilder, StringRecord};

use super::quotes;
use crate::grid::{Cell, Line, Visit};
use crate::writer::without_guard;
use crate::{FileError, Quotes, limits};

pub(crate) const DELIMITERS: [u8; 4] = *b",;\t|";

pub(super) fn scan(text: impl Read, delimiter: u8, style: Option<Quotes>, visit: Visit) -> Result<(), FileError> {
    let mut builder = ReaderBuilder::new();
    builder.has_headers(false).flexible(true).delimiter(delimiter).quoting(style != Some(Quotes::None));
    if style == Some(Quotes::Backslash) {
        builder.escape(Some(b'\\'));
    }
    let mut reader = builder.from_reader(Recorder::of(text));
    let mut record = StringRecord::new();
    loop {
        match reader.read_record(&mut record) {
            Ok(true) => {}
            Ok(false) => return Ok(()),
            Err(error) => return Err(reader.get_ref().explain(error)),
        }
        let end = reader.position().byte();
        let (number, raw) = reader.get_mut().take_record(end);
        if raw.len() > limits::LINE_BYTES {
            return Err(too_long(number, raw));
        }
        if record.len() > limits::COLUMNS {
            return Err(FileError::at(number, "has more than 16,384 cells"));
        }

        let mut line = Line { cells: Vec::with_capacity(record.len().min(32)), ..Line::numbered(number) };
        if style == Some(Quotes::None) || !raw.contains(&b'"') {
            record.iter().for_each(|text| line.push(bare_cell(text)));
        } else {
            let raw = String::from_utf8_lossy(raw);
            let tight = quotes::without_padding(&raw, delimiter.into());
            if let Some(tight) = &tight {
                builder.from_reader(tight.as_bytes()).read_record(&mut record).map_err(FileError::new)?;
            }
            push_quoted(&mut line, tight.as_deref().unwrap_or(&raw), &record, delimiter.into(), style)?;
        }
        if visit(line).is_break() {
            return Ok(());
        }
    }
}

fn push_quoted(
    line: &mut Line,
    mut raw: &str,
    record: &StringRecord,
    delimiter: char,
    style: Option<Quotes>,
) -> Result<(), FileError> {
    for text in record {
        let (spelling, rest) = quotes::first_cell(raw, delimiter, style);
        raw = rest;
        let cell = match spelling {
            quotes::Spelling::Bare(text) if style == Some(Quotes::Backslash) => bare_cell(&quotes::unescaped(text)),
            quotes::Spelling::Quoted { inner, .. } if inner.contains('\\') && style == Some(Quotes::Backslash) => {
                cell(&quotes::unescaped(inner))
            }
            quotes::Spelling::Bare(text) if style.is_none() && text.contains("\\\"") => {
                Some(Cell::Bad(quotes::BACKSLASH.into()))
            }
            quotes::Spelling::Bare(text) => bare_cell(text),
            quotes::Spelling::Quoted { padding, .. } => {
                cell(text.get(..text.len().saturating_sub(padding)).unwrap_or(text))
            }
            quotes::Spelling::Unclosed(text) if style.is_none() && text.contains("\\\"") => {
                return Err(FileError::at(line.number, quotes::BACKSLASH));
            }
            quotes::Spelling::Unclosed(_) => return Err(FileError::at(line.number, quotes::UNCLOSED)),
        };
        line.push(cell);
    }
    Ok(())
}

/// Ctrl-Z ends a DOS file, and a byte order mark starts each of several joined ones.
fn bare_cell(text: &str) -> Option<Cell> {
    cell(text.trim_matches([' ', '\t', '\x1a', '\u{feff}']))
}

/// `="00123"` is how exports keep Excel from dropping zeros.
fn cell(text: &str) -> Option<Cell> {
    let guarded = text.strip_prefix("=\"").and_then(|rest| rest.strip_suffix('"'));
    Cell::text(without_guard(guarded.filter(|inner| !inner.contains('"')).unwrap_or(text)))
}

fn too_long(line: u64, raw: &[u8]) -> FileError {
    let has_several_lines = raw.iter().any(is_line_end);
    FileError::at(line, if has_several_lines { quotes::UNCLOSED } else { "is longer than 1 MiB" })
}

fn is_line_end(byte: &u8) -> bool {
    matches!(byte, b'\r' | b'\n')
}

/// Keeps what the `csv` crate reads until its record is taken, and counts the lines.
struct Recorder<R> {
    text: R,
    kept: Vec<u8>,
    /// How much of `kept` is done with, and where in the text the rest begins.
    done: usize,
    position: u64,
    line: u64,
    is_after_return: bool,
}

impl<R> Recorder<R> {
    fn of(text: R) -> Self {
        Self { text, kept: Vec::new(), done: 0, position: 0, line: 1, is_after_return: false }
    }

    /// The first line and the raw text of the record that ends at `end`.
    fn take_record(&mut self, end: u64) -> (u64, &[u8]) {
        self.pass_blank_lines();
        let line = self.line;
        let start = self.done;
        self.pass(end.saturating_sub(self.position) as usize);
        let raw = &self.kept[start..self.done];
        let length = raw.iter().rposition(|byte| !is_line_end(byte)).map_or(0, |last| last + 1);
        (line, &raw[..length])
    }

    fn pass_blank_lines(&mut self) {
        self.pass(self.kept[self.done..].iter().take_while(|byte| is_line_end(byte)).count());
    }

    fn pass(&mut self, length: usize) {
        for &byte in &self.kept[self.done..self.done + length] {
            self.line += u64::from(byte == b'\r' || byte == b'\n' && !self.is_after_return);
            self.is_after_return = byte == b'\r';
        }
        self.done += length;
        self.position += length as u64;
    }

    fn is_overlong(&self) -> bool {
        self.kept.len() - self.done > limits::LINE_BYTES
    }

    fn explain(&self, error: csv::Error) -> FileError {
        if self.is_overlong() { too_long(self.line, &self.kept[self.done..]) } else { FileError::new(error) }
    }
}

impl<R: Read> Read for Recorder<R> {
    /// The `csv` crate asks for more only once it has used all, so what is kept then is one unfinished record.
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        self.pass_blank_lines();
        self.kept.drain(..std::mem::take(&mut self.done));
        if self.is_overlong() {
            return Err(io::ErrorKind::InvalidData.into());
        }
        let length = self.text.read(into)?;
        self.kept.extend_from_slice(&into[..length]);
        Ok(length)
    }
}
