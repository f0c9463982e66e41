//! A file, opened: its format, its header, and how it spells dates and numbers.

use std::collections::BTreeSet;
use std::ops::ControlFlow::{self, Continue};

use crate::formats::Format;
use crate::header::Header;
use crate::inspect::Inspection;
use crate::layout::{Feed, Layout};
use crate::sift::{LeftOut, Reason, sift};
use crate::spelling::Spelling;
use crate::totals::Totals;
use crate::{Doubt, FileError, Options, Row, Source};

pub struct Table<'a> {
    format: Format<'a>,
    header: Header,
    /// Of its first row, if it has any.
    layout: Option<Layout>,
    spelling: Spelling<'a>,
    /// The last line, if it alone has too few cells.
    cut_short: Option<u64>,
    /// The headers of the columns that feed no field.
    pub unused: BTreeSet<String>,
    /// What was concluded about the file, for the user to see. Reading the rows adds which ones were left out.
    pub notes: Vec<String>,
    pub doubts: Vec<Doubt>,
    /// How many rows the user's `skips` leave out.
    pub skipped: u64,
}

impl<'a> Table<'a> {
    pub fn open(source: Source<'a>, options: &'a Options) -> Result<Self, FileError> {
        options.check().map_err(FileError::new)?;
        let mut notes = Vec::new();
        let (mut format, header) = Format::recognise(source, options, &mut notes)?;

        let mut inspection = Inspection::new(options);
        let mut first_layout = None;
        let mut short_lines = ShortLines::default();
        let left_out = sift(&mut format, &header, options, |line, layout, is_new_layout| {
            if is_new_layout {
                first_layout.get_or_insert_with(|| layout.clone());
                inspection.note_layout(layout);
            }
            short_lines.note(line.number, line.width < header.line.width);
            inspection.observe(&line, layout);
            Continue(())
        })?;
        notes.extend(left_out.notes());

        Ok(Self {
            spelling: inspection.settle(&format, &mut notes)?,
            cut_short: short_lines.only_the_last().filter(|_| format.delimiter().is_some()),
            format,
            header,
            layout: first_layout,
            unused: inspection.unused.clone(),
            notes,
            doubts: inspection.doubts(),
            skipped: left_out.count(Reason::Skipped),
        })
    }

    pub fn rows(&mut self, mut visit: impl FnMut(Row) -> ControlFlow<()>) -> Result<(), FileError> {
        let options = self.spelling.options;
        let mut totals = Totals::default();
        let mut left_out = LeftOut::default();
        sift(&mut self.format, &self.header, options, |mut line, layout, _| {
            if Some(line.number) == self.cut_short {
                line.fault = Some("has fewer cells than every other line; the file may have been cut short".into());
            }
            let mut row = Row::new(line, layout, &self.spelling);
            if !options.as_written && totals.take(&mut row) {
                left_out.add(Reason::Total, row.line());
                return Continue(());
            }
            visit(row)
        })?;
        self.notes.extend(left_out.notes());
        self.doubts.extend(totals.doubt);
        Ok(())
    }

    /// Each field that has a value, and where that comes from.
    pub fn mapping(&self) -> Vec<(&'static str, String)> {
        let Some(layout) = &self.layout else { return Vec::new() };
        let origin = |feed: &Feed| match &feed.constant {
            Some(constant) => format!("always {constant:?}"),
            None => format!("column {}", layout.header_of(feed.field).unwrap_or_default()),
        };
        layout.feeds.iter().map(|feed| (feed.field, origin(feed))).collect()
    }

    /// JSON has no header to refuse. These would supply the fields that its first row lacks.
    pub fn suggested_flags(&self) -> Vec<String> {
        let subject = self.spelling.options.subject;
        self.layout.as_ref().map(|layout| layout.suggested_flags(subject)).unwrap_or_default()
    }
}

#[derive(Default)]
struct ShortLines {
    all: u64,
    short: u64,
    last: Option<u64>,
}

impl ShortLines {
    fn note(&mut self, line: u64, is_short: bool) {
        self.all += 1;
        self.short += u64::from(is_short);
        self.last = is_short.then_some(line);
    }

    fn only_the_last(&self) -> Option<u64> {
        self.last.filter(|_| self.short == 1 && self.all > 1)
    }
}
