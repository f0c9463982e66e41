//! Tables in which no figure is ever cut. Each says how wide it needs to be, and where there is less room the
//! stylesheet sets its rows as blocks, with a label over each cell.

use std::fmt::Display;

use maud::{Markup, Render, html};

/// The widths, in `rem`, that the stylesheet knows. A wider table is always set as blocks.
const WIDTHS: [usize; 8] = [14, 18, 24, 30, 38, 48, 58, 68];
/// In tenths of a `rem`: a digit, the space between two columns, and the least that wrapping text is given.
const DIGIT: usize = 6;
const GAP: usize = 10;
const TEXT: usize = 58;

pub struct Cell {
    content: Markup,
    /// The length of a figure, which must stay on one line.
    digits: Option<usize>,
}

pub fn text(content: impl Render) -> Cell {
    Cell { content: content.render(), digits: None }
}

pub fn figure(value: impl Display) -> Cell {
    let value = value.to_string();
    Cell { digits: Some(value.len()), content: value.render() }
}

impl Cell {
    /// Puts the content inside other markup, which must add no width.
    pub fn styled(self, wrap: impl FnOnce(Markup) -> Markup) -> Self {
        Self { content: wrap(self.content), ..self }
    }
}

pub struct Row {
    pub cells: Vec<Cell>,
    /// Lets a live update leave the row alone while others come and go.
    pub identity: Option<String>,
}

impl<const N: usize> From<[Cell; N]> for Row {
    fn from(cells: [Cell; N]) -> Self {
        Self { cells: cells.into(), identity: None }
    }
}

impl Row {
    pub fn known_as(identity: impl Display, cells: impl Into<Vec<Cell>>) -> Self {
        Self { cells: cells.into(), identity: Some(identity.to_string()) }
    }
}

struct Column<'a> {
    place: usize,
    heading: &'a str,
    digits: Option<usize>,
}

impl Column<'_> {
    fn width(&self) -> usize {
        let longest_word = self.heading.split(' ').map(str::len).max().unwrap_or(0);
        let content = self.digits.map_or(TEXT, |digits| digits * DIGIT);
        content.max(longest_word * (DIGIT - 1)) + GAP
    }
}

/// A column in which every cell is empty is left out.
pub fn table(headings: &[&str], rows: impl IntoIterator<Item = impl Into<Row>>) -> Markup {
    let rows: Vec<Row> = rows.into_iter().map(Into::into).collect();
    let mut columns = Vec::new();
    for (place, heading) in headings.iter().enumerate() {
        let cells = || rows.iter().map(|row| &row.cells[place]);
        if cells().any(|cell| !cell.content.0.is_empty()) {
            columns.push(Column { place, heading, digits: cells().filter_map(|cell| cell.digits).max() });
        }
    }
    let needed = columns.iter().map(Column::width).sum::<usize>().div_ceil(10);
    let class = WIDTHS.iter().find(|width| **width >= needed).map_or("blocks".into(), |width| format!("needs-{width}"));
    html! {
        div.table { table class=(class) {
            thead { tr { @for column in &columns { th.figure[column.digits.is_some()] { (column.heading) } } } }
            tbody { @for row in &rows { tr data-key=[&row.identity] {
                @for column in &columns {
                    @let content = &row.cells[column.place].content;
                    @if column.place == 0 { th scope="row" data-label=(column.heading) { (content) } }
                    @else { td.figure[column.digits.is_some()] data-label=(column.heading) { (content) } }
                }
            } } }
        } }
    }
}

/// The same, or a sentence in place of a table without rows.
pub fn table_or(nothing: &str, headings: &[&str], rows: impl IntoIterator<Item = impl Into<Row>>) -> Markup {
    let mut rows = rows.into_iter().peekable();
    html! { @if rows.peek().is_none() { p.quiet { (nothing) } } @else { (table(headings, rows)) } }
}
