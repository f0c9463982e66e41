//! An Excel workbook's sheets as lines.

use std::io::{Cursor, Read};

use calamine::{DataRef, ExcelDateTime, ExcelDateTimeType, Reader, SheetType, Xlsx, XlsxError};

use crate::grid::{Cell, Line, Visit};
use crate::{FileError, Source};

/// The zipped file is held in memory, and so are its shared strings. Its rows are streamed.
pub(crate) struct Workbook(Xlsx<Cursor<Vec<u8>>>);

fn unreadable(error: XlsxError) -> FileError {
    FileError::new(format!("the file is a zip archive, but not a readable xlsx workbook: {error}"))
}

impl Workbook {
    pub fn open(source: Source) -> Result<Self, FileError> {
        let mut bytes = Vec::new();
        source.bytes()?.read_to_end(&mut bytes)?;
        Xlsx::new(Cursor::new(bytes)).map(Self).map_err(unreadable)
    }

    pub fn sheets(&self) -> Vec<String> {
        self.0
            .sheets_metadata()
            .iter()
            .filter(|sheet| sheet.typ == SheetType::WorkSheet)
            .map(|sheet| sheet.name.clone())
            .collect()
    }

    pub fn scan(&mut self, sheet: &str, visit: Visit) -> Result<(), FileError> {
        let from_1904 = self.0.has_1904_epoch();
        let mut cells = self.0.worksheet_cells_reader(sheet).map_err(unreadable)?;
        let formats =
            cells.styles().iter().map(|style| style.number_format.as_ref().map(|format| format.format_code.clone()));
        let formats: Vec<String> = formats.map(Option::unwrap_or_default).collect();
        let mut row = Line::default();
        while let Some((cell, style)) = cells.next_cell_with_style_id().map_err(unreadable)? {
            let (number, column) = (u64::from(cell.get_position().0) + 1, cell.get_position().1 as usize);
            if number != row.number && visit(std::mem::replace(&mut row, Line { number, ..Line::default() })).is_break()
            {
                return Ok(());
            }
            let value = read(cell.get_value(), formats.get(style).map_or("", String::as_str), from_1904);
            if value != Cell::Empty && column < 16_384 {
                row.cells.resize(row.cells.len().max(column + 1), Cell::Empty);
                row.cells[column] = value;
            }
        }
        let _ = visit(row);
        Ok(())
    }
}

fn read(value: &DataRef, format: &str, from_1904: bool) -> Cell {
    match value {
        DataRef::Empty => Cell::Empty,
        DataRef::String(text) => Cell::text(text.clone()),
        DataRef::SharedString(text) => Cell::text((*text).into()),
        DataRef::Int(whole) => number(*whole as f64, format, from_1904),
        DataRef::Float(float) => number(*float, format, from_1904),
        DataRef::DateTime(date) => {
            date_text(date, format).map_or(Cell::Bad("the date is out of range".into()), Cell::Exact)
        }
        DataRef::DateTimeIso(text) if !shows_time(format) => Cell::Exact(text.trim_end_matches("T00:00:00").into()),
        DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => Cell::Exact(text.clone()),
        DataRef::Bool(flag) => Cell::Bad(format!("{flag} is neither text nor a number")),
        DataRef::Error(error) => Cell::Bad(format!("the cell shows the error {error}")),
    }
}

fn number(float: f64, format: &str, from_1904: bool) -> Cell {
    let value = without_residue(float);
    // A format of zeros is how a sheet shows 123 as 00123. Beyond 15 digits, Excel has already lost the rest.
    let width = if format.bytes().all(|byte| byte == b'0') && float >= 0.0 { format.len().min(200) } else { 0 };
    let as_text = (float.abs() < 1e15).then(|| format!("{value:0>width$}"));
    let serial = ExcelDateTime::new(float, ExcelDateTimeType::DateTime, from_1904);
    let as_date = date_text(&serial, "").filter(|_| (20_000.0..80_000.0).contains(&float));
    Cell::Number { value, as_text, as_date }
}

/// A float that has many digits was computed, not typed: it stands for the short decimal next to it, if there is one.
/// Any other keeps its digits, and is refused later if they are too many.
fn without_residue(float: f64) -> String {
    let shortest = float.to_string();
    let digits = shortest.trim_start_matches(['-', '0', '.']).bytes().filter(u8::is_ascii_digit).count();
    let places = shortest.split_once('.').map_or(0, |(_, decimals)| decimals.len());
    if digits < 12 || digits <= 15 && places <= 9 {
        return shortest;
    }
    let near = |places: usize| {
        let rounded = format!("{float:.places$}");
        let slack = (float.abs() * 2e-15).max(if places <= 6 { 5e-10 } else { 1e-13 });
        rounded.parse().is_ok_and(|value: f64| (value - float).abs() <= slack).then_some(rounded)
    };
    (0..=9).find_map(near).unwrap_or(shortest)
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn float_residue_goes_and_real_digits_stay() {
        let cases = [
            (0.1 + 0.2, "0.3"),
            (100.1 - 100.0, "0.1"),
            (0.099_999_999_999_994_3, "0.1"),
            (1_000_000.1 - 1_000_000.0, "0.1"),
            (0.1 + 0.2 - 0.3, "0"),
            (50.000_000_000_000_01, "50"),
            (123_456.123_456_789, "123456.123456789"),
            (0.000_000_000_4, "0.0000000004"),
            (1.0 / 3.0, "0.3333333333333333"),
        ];
        cases.into_iter().for_each(|(float, text)| assert_eq!(without_residue(float), text));
    }
}
