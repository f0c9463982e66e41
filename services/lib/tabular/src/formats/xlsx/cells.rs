//! One cell of a sheet.

use calamine::{DataRef, ExcelDateTime, ExcelDateTimeType};

use crate::grid::{Cell, SheetNumber};
use crate::spelling::numbers::without_residue;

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

/// The date that a spreadsheet keeps as this number, if that is from 1954 to 2118.
pub(crate) fn serial_date(serial: f64, from_1904: bool) -> Option<String> {
    let date = ExcelDateTime::new(serial, ExcelDateTimeType::DateTime, from_1904);
    (20_000.0..80_000.0).contains(&serial).then(|| date_text(&date, ""))?
}

fn shows_time(format: &str) -> bool {
    format.contains(':') && format.contains(['h', 'H'])
}

/// Midnight is a plain date unless the cell's format shows the time. Less than a day is a time alone.
fn date_text(date: &ExcelDateTime, format: &str) -> Option<String> {
    let (year, month, day, hour, minute, second, milli) =
        (0.0..2_958_466.0).contains(&date.as_f64()).then(|| date.to_ymd_hms_milli())?;
    let (day, time) =
        (format!("{year:04}-{month:02}-{day:02}"), format!("{hour:02}:{minute:02}:{second:02}.{milli:03}"));
    Some(match time.trim_end_matches(".000") {
        time if date.as_f64() < 1.0 => time.into(),
        "00:00:00" if !shows_time(format) => day,
        time => format!("{day}T{time}"),
    })
}
