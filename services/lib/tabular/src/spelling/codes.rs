//! Ids, items and locations, and the ways in which spreadsheets and databases ruin them.

use super::{dates, masks};
use crate::grid::SheetNumber;
use crate::{DateOrder, quoted};

const AS_WRITTEN: &str = "if the code really is that, give --as-written";

/// The errors that do not end in `!` or `?`, in several languages.
const ERRORS: [&str; 9] = ["#N/A", "#NV", "#N/D", "#N/B", "#I/T", "#N/D!", "#Н/Д", "#YOK", "#GETTING_DATA"];

pub(crate) fn is_null_mark(text: &str) -> bool {
    let text = text.trim();
    [r"\N", "NaN"].contains(&text)
        || ["null", "(null)", "<null>", "[null]"].iter().any(|mark| text.eq_ignore_ascii_case(mark))
}

/// Why a text cannot be the code that it once was. An id may hold a date.
pub(super) fn ruin(text: &str, may_be_date: bool) -> Option<String> {
    let text = text.trim();
    let cause = if is_scientific(text) {
        "is a long number that a spreadsheet has rounded; export the column as text"
    } else if is_error(text) {
        "is a spreadsheet's error"
    } else if is_null_mark(text) {
        "is a database's mark for no value"
    } else if matches!(text, "\"" | "''" | "〃" | "″" | "”" | "-\"-") {
        "is a ditto mark; write the value out"
    } else if !may_be_date && is_date(text) {
        "is a date, as when a spreadsheet has converted a code such as 3-1; export the column as text"
    } else {
        return None;
    };
    Some(format!("{} {cause} ({AS_WRITTEN})", quoted(text)))
}

pub(super) fn date_cell(date: &str) -> String {
    format!("is a date cell, {date}, as when a spreadsheet has converted a code such as 3-1; store the column as text")
}

/// What the cell shows. With `as_written` it is the bare number.
pub(super) fn of_number(number: &SheetNumber, as_written: bool) -> Result<String, String> {
    let whole_digits = number.value.bytes().take_while(|byte| *byte != b'.').filter(u8::is_ascii_digit).count();
    if whole_digits > 15 {
        return Err("Excel keeps 15 digits of a number; store it as text".into());
    }
    let Some(format) = &number.format else { return Ok(number.value.clone()) };
    match masks::shown(&number.value, format) {
        Some(shown) => Ok(shown),
        None if as_written => Ok(number.value.clone()),
        None => Err(format!(
            "is the number {} under the format {}, which shows it otherwise; store the code as text, \
             or give --as-written for the bare number",
            number.value,
            quoted(format),
        )),
    }
}

/// Such as 5012350000000: all that is left of a barcode that was once saved as `5.01235E+12`.
pub(crate) fn looks_rounded(text: &str) -> bool {
    let text = text.strip_suffix(".0").unwrap_or(text);
    text.len() >= 12 && text.bytes().all(|byte| byte.is_ascii_digit()) && text.trim_end_matches('0').len() <= 6
}

fn is_scientific(text: &str) -> bool {
    let Some((mantissa, power)) = text.split_once("E+").or_else(|| text.split_once("e+")) else { return false };
    let (whole, decimals) = mantissa.split_once(['.', ',']).unwrap_or((mantissa, ""));
    let are_digits = [whole, decimals, power].iter().all(|part| part.bytes().all(|byte| byte.is_ascii_digit()));
    are_digits && whole.len() == 1 && (1..=3).contains(&power.len())
}

fn is_error(text: &str) -> bool {
    let Some(name) = text.strip_prefix('#') else {
        return text.strip_prefix("Err:").is_some_and(|number| number.parse::<u16>().is_ok());
    };
    let is_shouted = name.ends_with(['!', '?']) && name.len() > 3 && !name.chars().any(char::is_lowercase);
    let is_too_narrow = name.len() >= 2 && name.bytes().all(|byte| byte == b'#');
    is_shouted || is_too_narrow || ERRORS.contains(&text)
}

/// A spreadsheet gives such a date the current year, so a code such as `1001-02-03` is none.
fn is_date(text: &str) -> bool {
    if dates::is_month_and_number(text) {
        return true;
    }
    let is_recent_year = |part: &str| {
        part.get(..4).and_then(|year| year.parse().ok()).is_some_and(|year: u16| (2010..2100).contains(&year))
    };
    text.split(['-', '/', '.']).count() >= 3
        && text.split(['-', '/', '.']).any(is_recent_year)
        && [DateOrder::Dmy, DateOrder::Mdy].iter().any(|order| dates::read(text, *order).is_some())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ruined_codes_are_known() {
        let rounded = ["5.01235E+12", "5,01235E+12", "1E+15", "1.2e+21"];
        let errors = ["#N/A", "#REF!", "#NAME?", "#DIV/0!", "#WERT!", "#¡VALOR!", "#NV", "#####", "Err:502"];
        let dates = ["1-Mar", "Mar-01", "3/1/2026", "2026-03-01", "01.03.2026", "2026-03-01 00:00:00"];
        for text in [&rounded[..], &errors, &dates, &["NULL", r"\N", "\""]].concat() {
            assert!(ruin(text, false).is_some(), "{text}");
        }
    }

    #[test]
    fn codes_that_only_resemble_them_pass() {
        for text in
            ["1E10", "85123A", "12E+4", "#4", "#1!", "N/A", "3-1", "01-02-03", "MAR-01", "1001-02-03", "20260301"]
        {
            assert_eq!(ruin(text, false), None, "{text}");
        }
    }
}
