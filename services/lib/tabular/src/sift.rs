//! Parts the lines that hold data from titles, rules, footers, template rows and the rows that the user skips.

use std::collections::BTreeMap;
use std::ops::ControlFlow::{self, Break, Continue};

use crate::fields::{Kind, is_amount};
use crate::formats::{DELIMITERS, Format};
use crate::grid::{Cell, Line};
use crate::header::Header;
use crate::layout::Layout;
use crate::spelling::numbers;
use crate::{FileError, Options};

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

    /// A template's formula may show a quantity of zero, and a merged cell is the row's above.
    fn has_nothing_used(&self, line: &Line) -> bool {
        self.layout.feeds.iter().all(|feed| {
            feed.columns.iter().filter(|column| !line.merged.contains(column)).all(|column| {
                let text = line.text(*column);
                text.is_empty() || is_amount(feed.field) && is_zero(text)
            })
        })
    }
}

fn is_zero(text: &str) -> bool {
    numbers::is_dash(text) || text.starts_with('0') && text.bytes().all(|byte| b"0.,".contains(&byte))
}

fn is_rule(line: &Line) -> bool {
    let is_drawn = |c: char| "-=+_|:~ \x0c".contains(c) || ('─'..='╿').contains(&c);
    let mut texts = line.cells.iter().map(|(_, cell)| cell.as_str());
    texts.clone().all(|text| text.chars().all(is_drawn)) && texts.any(|text| text.chars().count() >= 2)
}

/// Such as `(2 rows)`, `2 rows selected.`, `Page 1 of 3` or `*** End of report ***`.
fn is_footer(text: &str) -> bool {
    const COUNTING: &str = "row rows record records line lines selected affected returned page of in set sec s no \
        zeile zeilen seite von ligne lignes fila filas";
    const OPENINGS: [&str; 5] = ["end of ", "printed ", "generated ", "time: ", "completion time: "];
    let text = text.trim_start_matches(|c: char| !c.is_alphanumeric()).to_lowercase();
    let words: Vec<_> = text.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty()).collect();
    let only_counts = words.iter().all(|word| COUNTING.split(' ').any(|known| known == *word));
    let is_count = only_counts && words.iter().any(|word| word.len() > 2) && text.contains(' ');
    is_count || OPENINGS.iter().any(|opening| text.starts_with(opening))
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

/// Two stray quotes on different lines make one well-formed cell of all between them. It shows in that the line was a
/// whole row before its line break, and that a later line of the cell has a figure wherever a row has one.
fn refuse_swallowed_rows(line: &Line, layout: &Layout, delimiter: char) -> Result<(), FileError> {
    for (column, cell) in &line.cells {
        let text = cell.as_str();
        if !text.contains(['\r', '\n']) || !text.contains(delimiter) {
            continue;
        }
        let before = (0..*column).map(|column| line.text(column).replace(delimiter, " ") + &delimiter.to_string());
        let after = (column + 1..line.width).map(|column| format!("{delimiter}{}", line.text(column)));
        let unquoted: String = before.chain([text.to_owned()]).chain(after).collect();
        let mut rows = unquoted.split(['\r', '\n']).map(|text| looks_like_row(text, layout, delimiter));
        if rows.next() == Some(true) && rows.any(|is_row| is_row) {
            return Err(FileError::at(
                line.number,
                "a quote opens here and closes on a later line, so it would swallow rows; if this file's quotes are \
                 inch marks or ditto marks, give --quotes none, and if the cell really holds those lines, --quotes double",
            ));
        }
        break;
    }
    Ok(())
}

fn looks_like_row(text: &str, layout: &Layout, delimiter: char) -> bool {
    let cells: Vec<_> = text.split(delimiter).collect();
    let feeds = layout.feeds.iter().filter(|feed| matches!(feed.kind, Kind::Number | Kind::Date));
    let figures: Option<Vec<_>> = feeds.flat_map(|feed| &feed.columns).map(|column| cells.get(*column)).collect();
    let has_digit = |cell: &&&str| cell.contains(|c: char| c.is_ascii_digit());
    figures.is_some_and(|figures| {
        figures.iter().any(has_digit)
            && figures.iter().all(|cell| has_digit(cell) || !cell.contains(char::is_alphabetic))
    })
}
