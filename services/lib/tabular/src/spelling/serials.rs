//! A spreadsheet keeps a date as a count of days, with the time as its fraction.

use calamine::{ExcelDateTime, ExcelDateTimeType};

/// The date that a spreadsheet keeps as this number, if that is from 1954 to 2118.
pub(crate) fn serial_date(serial: f64, from_1904: bool) -> Option<String> {
    let date = ExcelDateTime::new(serial, ExcelDateTimeType::DateTime, from_1904);
    (20_000.0..80_000.0).contains(&serial).then(|| date_text(&date, ""))?
}

pub(crate) fn shows_time(format: &str) -> bool {
    format.contains(':') && format.contains(['h', 'H'])
}

/// Midnight is a plain date unless the cell's format shows the time. Less than a day is a time alone.
pub(crate) fn date_text(date: &ExcelDateTime, format: &str) -> Option<String> {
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
