//! Tells a file's format from its bytes, never from its name, and splits it into lines.

mod delimited;
mod foreign;
mod json;
mod quotes;
mod xlsx;

use std::ops::ControlFlow::Continue;

use encoding_rs::{Encoding, WINDOWS_1252};

pub(crate) use self::delimited::DELIMITERS;
use self::xlsx::Workbook;
use crate::grid::Visit;
use crate::header::Header;
use crate::{FileError, Options, Source};

pub(crate) enum Format<'a> {
    Delimited(Source<'a>, &'static Encoding, u8),
    Json(Source<'a>, &'static Encoding, json::Shape),
    Sheet(Box<Workbook>, String),
}

impl<'a> Format<'a> {
    /// Adds to `notes` what it has concluded.
    pub fn recognise(
        source: Source<'a>,
        options: &Options,
        notes: &mut Vec<String>,
    ) -> Result<(Self, Header), FileError> {
        let is_file = matches!(source, Source::File(_));
        let start = source.start()?;
        if is_file && start.starts_with(b"PK\x03\x04") {
            let mut workbook = Box::new(Workbook::open(source)?);
            let (sheet, header) = workbook.choose_sheet(options, notes)?;
            return Ok((Self::Sheet(workbook, sheet), header));
        }
        foreign::refuse_bytes(&start)?;

        let encoding = source.encoding(options.encoding.as_deref())?;
        if encoding == WINDOWS_1252 {
            notes.push("read as Windows-1252".into());
        }
        foreign::refuse_markup(source.text(encoding)?)?;
        if is_file && let Some(shape) = json::shape(source.text(encoding)?, options)? {
            return Ok((Self::Json(source, encoding, shape), Header::default()));
        }
        Self::delimited(source, encoding, options)
    }

    /// The delimiter is the one under which a row has the most of the wanted headers.
    fn delimited(
        source: Source<'a>,
        encoding: &'static Encoding,
        options: &Options,
    ) -> Result<(Self, Header), FileError> {
        let with_header = |delimiter| {
            let mut format = Self::Delimited(source, encoding, delimiter);
            let header = Header::find(options, |visit| format.scan(options, visit));
            (format, header)
        };
        let candidates = DELIMITERS.into_iter().rev().map(with_header).filter(|(_, header)| header.exists());
        let best = candidates.max_by_key(|(_, header)| (header.rank(), header.line.width));
        // With no header to show for it, the reason may be a fault.
        if best.as_ref().is_none_or(|(_, header)| header.line.width == 1) {
            Self::Delimited(source, encoding, b',').scan(options, &mut |_| Continue(()))?;
        }
        best.ok_or_else(|| FileError::new("the file is empty"))
    }

    pub fn scan(&mut self, options: &Options, visit: Visit) -> Result<(), FileError> {
        match self {
            Self::Delimited(source, encoding, delimiter) => {
                delimited::scan(source.text(encoding)?, *delimiter, options.quotes, visit)
            }
            Self::Json(source, encoding, shape) => {
                json::scan(source.text(encoding)?, *shape, options.sheet.as_deref(), visit)
            }
            Self::Sheet(workbook, sheet) => workbook.scan(sheet, visit),
        }
    }

    pub fn delimiter(&self) -> Option<char> {
        match self {
            Self::Delimited(.., delimiter) => Some(char::from(*delimiter)),
            _ => None,
        }
    }

    pub fn is_json(&self) -> bool {
        matches!(self, Self::Json(..))
    }
}
