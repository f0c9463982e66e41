//! Parts the lines that hold data from titles, rules, footers, template rows and the rows that the user skips.

mod furniture;
mod left_out;
mod swallowed;

use std::ops::ControlFlow::{self, Break, Continue};

use self::furniture::{is_footer, is_rule};
pub(crate) use self::left_out::{LeftOut, Reason};
use self::swallowed::refuse_swallowed_rows;
use crate::fields::{Kind, is_amount};
use crate::formats::{DELIMITERS, Format};
use crate::grid::{Cell, Line};
use crate::header::Header;
use crate::layout::Layout;
use crate::spelling::{money, numbers};
use crate::{FileError, Options};

/// Visits the lines that hold data, each with its layout, which is new if the flag is set.
pub(crate) fn sift(
    format: &mut Format,
    header: &Header,
    options: &Options,
    mut visit: impl FnMut(Line, &Layout, bool) -> ControlFlow<()>,
) -> Result<LeftOut, FileError> {
    let mut sifter = Sifter {
        header,
        options,
        layout: if format.is_json() { Layout::default() } else { Layout::under(header, options)? },
        is_new_layout: true,
        delimiter: format.delimiter(),
        is_after_rule: false,
        left_out: LeftOut::default(),
    };
    // A line waits here until the next shows whether its note runs on.
    let mut waiting: Option<Line> = None;
    let is_json = format.is_json();
    let mut fault = None;
    format.scan(options, &mut |line| {
        let line = match sifter.take(line) {
            Ok(Some(line)) => line,
            Ok(None) => return Continue(()),
            Err(error) => {
                fault = Some(error);
                return Break(());
            }
        };
        if waiting.as_mut().is_some_and(|above| runs_on(above, &line, &sifter.layout)) {
            return Continue(());
        }
        let Some(line) = (if is_json { Some(line) } else { waiting.replace(line) }) else { return Continue(()) };
        let flow = visit(line, &sifter.layout, std::mem::take(&mut sifter.is_new_layout));
        waiting.take_if(|_| flow.is_break());
        flow
    })?;
    if let Some(fault) = fault {
        return Err(fault);
    }
    if let Some(line) = waiting {
        let _ = visit(line, &sifter.layout, sifter.is_new_layout);
    }
    Ok(sifter.left_out)
}

struct Sifter<'a> {
    header: &'a Header,
    options: &'a Options,
    layout: Layout,
    is_new_layout: bool,
    delimiter: Option<char>,
    /// No data has come since a ruled line.
    is_after_rule: bool,
    left_out: LeftOut,
}

impl Sifter<'_> {
    fn take(&mut self, mut line: Line) -> Result<Option<Line>, FileError> {
        if line.number <= self.header.line.number || line.is_blank() {
            return Ok(None);
        }
        let reason = match line.names.take() {
            Some(names) => self.judge_object(&mut line, names),
            None if line.fault.is_some() => None,
            None if self.header.is_repeated_by(&line) => return Ok(None),
            None => self.judge_row(&mut line)?,
        };
        if let Some(reason) = reason {
            self.left_out.add(reason, line.number);
            return Ok(None);
        }
        self.is_after_rule = false;
        Ok(Some(line))
    }

    fn judge_object(&mut self, line: &mut Line, names: Vec<String>) -> Option<Reason> {
        if names != self.layout.headers || self.layout.feeds.is_empty() {
            self.is_new_layout = true;
            self.layout = Layout::new(names, self.options, true).unwrap_or_else(|fault| {
                line.fault = Some(fault);
                Layout::default()
            });
        }
        if self.is_skipped(line) {
            return Some(Reason::Skipped);
        }
        // An object with other names altogether is a fault, and no template.
        let is_template = self.has_nothing_used(line) && self.layout.missing(self.options.subject).is_empty();
        is_template.then_some(Reason::NothingUsed)
    }

    fn judge_row(&mut self, line: &mut Line) -> Result<Option<Reason>, FileError> {
        if let Some(delimiter) = self.delimiter.filter(|_| self.options.quotes.is_none()) {
            refuse_swallowed_rows(line, &self.layout, delimiter)?;
        }
        if self.is_skipped(line) {
            return Ok(Some(Reason::Skipped));
        }
        if is_rule(line) {
            self.is_after_rule = true;
            return Ok(Some(Reason::Furniture));
        }
        if let [(_, Cell::Text(text))] = &line.cells[..] {
            if self.delimiter.is_some() && is_row_with_other_delimiter(text) {
                line.fault = Some("has its cells parted by another delimiter than the header's".into());
                return Ok(None);
            }
            let is_page_title = self.is_after_rule && self.delimiter == Some('|') && line.width == 1;
            if is_page_title || is_footer(text) {
                return Ok(Some(Reason::Furniture));
            }
        }
        let columns = self.header.columns();
        if self.delimiter.is_some() && line.cells.last().is_some_and(|(column, _)| *column >= columns) {
            let fault = format!("has more cells than the header's {columns}; a value may hold an unquoted delimiter");
            line.fault = Some(fault);
            return Ok(None);
        }
        Ok(self.has_nothing_used(line).then_some(Reason::NothingUsed))
    }

    fn is_skipped(&self, line: &Line) -> bool {
        self.layout.skips.iter().any(|(column, pattern)| {
            let text = line.text(*column).to_lowercase();
            match (pattern.strip_prefix('*'), pattern.strip_suffix('*')) {
                _ if pattern.bytes().all(|byte| byte == b'*') => text == *pattern,
                (Some(_), Some(_)) => text.contains(pattern.trim_matches('*')),
                (Some(ending), None) => text.ends_with(ending),
                (None, Some(start)) => text.starts_with(start),
                (None, None) => text == *pattern,
            }
        })
    }

    /// A template's formula may show a quantity or a price of zero, and a merged cell is the row's above.
    fn has_nothing_used(&self, line: &Line) -> bool {
        self.layout.feeds.iter().all(|feed| {
            feed.columns.iter().filter(|column| !line.merged.contains(column)).all(|column| {
                let text = line.text(*column);
                text.is_empty()
                    || is_amount(feed.field) && is_zero(text)
                    || feed.kind == Kind::Price && money::is_zero(text)
            })
        })
    }
}

fn is_zero(text: &str) -> bool {
    numbers::is_dash(text) || text.starts_with('0') && text.bytes().all(|byte| b"0.,".contains(&byte))
}

fn is_row_with_other_delimiter(text: &str) -> bool {
    let has_cells =
        |delimiter: &u8| text.split(char::from(*delimiter)).filter(|cell| !cell.starts_with(' ')).count() > 3;
    DELIMITERS.iter().any(has_cells)
}

/// Adds a line that has only more of the note to the line above it.
fn runs_on(above: &mut Line, line: &Line, layout: &Layout) -> bool {
    let &[note] = layout.columns_of("note") else { return false };
    let is_own = |column: &usize| *column != note && layout.is_used(*column) && !line.merged.contains(column);
    let is_shared = layout.feeds.iter().filter(|feed| feed.columns.contains(&note)).count() > 1;
    let is_full = above.text(note).len() > 8_000;
    if is_shared || is_full || line.fault.is_some() || line.cells.iter().any(|(column, _)| is_own(column)) {
        return false;
    }
    let text = format!("{} {}", above.text(note), line.text(note));
    above.set(note, Cell::Text(text.trim().into()));
    true
}
