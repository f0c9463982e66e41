//! One cell of a sheet.

use calamine::DataRef;

use crate::grid::{Cell, SheetNumber};
use crate::spelling::numbers::without_residue;
use crate::spelling::serials::{date_text, serial_date, shows_time};

/// `None` for a blank.
pub(super) fn read(value: &DataRef, format: &str, from_1904: bool) -> Option<Cell> {
    Some(match value {
        DataRef::Empty => return None,
        DataRef::String(text) => return Cell::text(text),
        DataRef::SharedString(text) => return Cell::text(text),
        DataRef::Int(whole) => number(*whole as f64, format, from_1904),
        DataRef::Float(float) => number(*float, format, from_1904),
        DataRef::DateTime(date) => {
            date_text(date, format).map_or_else(|| Cell::Bad("the date is out of range".into()), Cell::Date)
        }
        DataRef::DateTimeIso(text) if !shows_time(format) => Cell::Date(text.trim_end_matches("T00:00:00").into()),
        DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => Cell::Date(text.clone()),
        DataRef::Bool(flag) => Cell::Bad(format!("{flag} is neither text nor a number")),
        DataRef::Error(error) => Cell::Bad(format!("the cell shows the error {error}")),
    })
}

fn number(float: f64, format: &str, from_1904: bool) -> Cell {
    let is_general = ["", "general", "@"].iter().any(|general| format.eq_ignore_ascii_case(general));
    Cell::Number(Box::new(SheetNumber {
        value: without_residue(float),
        // Excel keeps 255 characters of a format.
        format: (!is_general).then(|| format.chars().take(255).collect()),
        as_date: serial_date(float, from_1904),
    }))
}
