//! Prices as people type them. A currency's mark is passed over only if it is the ledger's.

use refold_protocol::{FieldError, Invalid, Quantity};

use super::numbers;
use crate::currency::{is_known, is_own, is_sign};
use crate::fields::Kind;
use crate::grid::{Cell, SheetNumber};
use crate::{DecimalMark, Options, quoted};

/// `-€ 4` as `-4` and `€`. `None` unless one mark stands before or after the digits.
fn split_mark(text: &str) -> Option<(String, &str)> {
    let is_of_mark = |c: char| c.is_alphabetic() || is_sign(c);
    let (before, rest) = text.split_at(text.find(is_of_mark)?);
    let mut length = rest.find(|c| !is_of_mark(c)).unwrap_or(rest.len());
    if rest.get(..=length).is_some_and(is_known) {
        length += 1;
    }
    let (mark, after) = rest.split_at(length);
    let has_digit = |part: &str| part.contains(|c: char| c.is_ascii_digit());
    let is_within_digits = has_digit(before) && has_digit(after);
    (!is_within_digits).then(|| (format!("{}{}", before.trim(), after.trim()), mark))
}

pub(crate) fn has_mark(text: &str) -> bool {
    split_mark(text).is_some()
}

/// The text without its mark, whatever currency that stands for.
pub(crate) fn figure(text: &str) -> String {
    split_mark(text).map_or_else(|| text.trim().to_owned(), |(figure, _)| figure)
}

/// The plain decimal under one decimal mark, in whatever currency. In `4,-` the dash stands for no cents.
pub(crate) fn read(text: &str, mark: DecimalMark) -> Option<String> {
    let figure = figure(text);
    let whole = figure.strip_suffix(['-', '–', '—']).filter(|whole| whole.ends_with(['.', ',']));
    numbers::read(whole.unwrap_or(&figure), mark)
}

pub(crate) fn is_zero(text: &str) -> bool {
    let is_zero = |number: String| number.parse() == Ok(Quantity::ZERO);
    numbers::is_dash(&figure(text)) || DecimalMark::ALL.iter().filter_map(|mark| read(text, *mark)).any(is_zero)
}

/// A text cell as a plain decimal in the ledger's currency.
pub(super) fn of_text(text: &str, field: &str, mark: DecimalMark, options: &Options) -> Result<String, Invalid> {
    let Some(number) = read(text, mark) else {
        let complaint = if numbers::is_dash(&figure(text)) {
            let map = |to| quoted(&format!("{field}:{}={to}", text.trim()));
            format!("may mean no price or a price of 0; give --map {} or --map {}", map(""), map("0"))
        } else {
            format!("is not a number with a decimal {mark}")
        };
        return Err(Invalid::about("not_a_number", text, &complaint));
    };
    match split_mark(text).filter(|(_, mark)| !is_own(mark, options)) {
        Some((_, mark)) => Err(Invalid::about("other_currency", text, &foreign(mark, options))),
        None => Ok(number),
    }
}

/// A spreadsheet shows its currency through the number's format.
pub(super) fn of_number(number: &SheetNumber, options: &Options) -> Cell {
    match number.format.as_deref().and_then(mark_in_format).filter(|mark| !is_own(mark, options)) {
        Some(mark) => Cell::Bad(format!("{} {}", number.value, foreign(&mark, options))),
        None => Cell::Exact(number.value.clone()),
    }
}

/// `[$€-407]` and `[$USD]` name a currency, and `[$-409]` only a language. `_€` leaves room, and shows nothing.
fn mark_in_format(format: &str) -> Option<String> {
    let mut mark = String::new();
    let mut chars = format.split(';').next()?.chars();
    while let Some(next) = chars.next() {
        match next {
            '_' | '*' => _ = chars.next(),
            '\\' => mark.extend(chars.next()),
            '"' => mark.extend(chars.by_ref().take_while(|c| *c != '"')),
            '[' => {
                let bracket: String = chars.by_ref().take_while(|c| *c != ']').collect();
                mark.extend(bracket.strip_prefix('$').and_then(|currency| currency.split('-').next()));
            }
            _ if is_sign(next) => mark.push(next),
            _ => {}
        }
    }
    split_mark(&mark).map(|(_, mark)| mark.to_owned())
}

fn foreign(mark: &str, options: &Options) -> String {
    let currency = options.currency.map_or("the ledger's currency".into(), |currency| currency.to_string());
    format!("is marked {0}, and nothing is converted; if that stands for {currency}, give --unit {0}", quoted(mark))
}

/// A plain decimal to the 9 places that a price may have, half away from zero.
pub(super) fn rounded(number: &str) -> Option<String> {
    let (kept, dropped) = number.split_at_checked(number.find('.')? + 10)?;
    let kept: Quantity = kept.parse().ok().filter(|_| dropped.bytes().all(|byte| byte.is_ascii_digit()))?;
    let step = Quantity::from_billionths((dropped >= "5").into());
    Some(if number.starts_with('-') { kept - step } else { kept + step }.to_string())
}

/// Adds the flag that cures a fault of a price.
pub(crate) fn advise(error: &mut FieldError) {
    error.detail += match &*error.code {
        "two_prices" => ". --set unit_cost= or --set cost= leaves that column unread",
        "too_many_places" if Kind::of(&error.field) == Kind::Price => "; --round-prices rounds it to 9",
        _ => "",
    };
}

#[cfg(test)]
mod tests {
    use super::*;

    fn in_currency(code: &str) -> Options {
        Options { currency: code.parse().ok(), ..Options::default() }
    }

    #[test]
    fn the_ledgers_own_mark_is_passed_over() {
        for (currency, text, mark, number) in [
            ("EUR", "€4.50", DecimalMark::Point, "4.5"),
            ("EUR", "€.5", DecimalMark::Point, "0.5"),
            ("EUR", "1.234,50\u{a0}€", DecimalMark::Comma, "1234.5"),
            ("EUR", "1.234,- €", DecimalMark::Comma, "1234"),
            ("EUR", "eur 4", DecimalMark::Point, "4"),
            ("EUR", "4EUR", DecimalMark::Point, "4"),
            ("EUR", "1e-05", DecimalMark::Point, "1e-05"),
            ("USD", "-$1,200.00", DecimalMark::Point, "-1200"),
            ("USD", "$ (4.00)", DecimalMark::Point, "-4"),
            ("INR", "Rs.400", DecimalMark::Point, "400"),
            ("CHF", "Fr. 1'200.–", DecimalMark::Point, "1200"),
        ] {
            assert_eq!(of_text(text, "cost", mark, &in_currency(currency)).as_deref(), Ok(number), "{text}");
        }
    }

    #[test]
    fn any_other_mark_is_refused() {
        for text in ["$4", "4 USD", "4k", "4%", "4 CR", "4€50", "€4€", "€4/kg", "€", "4 per 100"] {
            assert!(of_text(text, "cost", DecimalMark::Point, &in_currency("EUR")).is_err(), "{text}");
        }
    }

    #[test]
    fn a_format_shows_its_currency() {
        for (format, mark) in [
            ("#,##0.00", None),
            ("[$-409]0.00;[Red]-0.00", None),
            (r"#,##0.00\ _€", None),
            (r"#,##0.00\ [$€-407]", Some("€")),
            (r"[$USD]\ #,##0.00", Some("USD")),
            (r#"_("$"* #,##0.00_);_("$"* \(#,##0.00\)"#, Some("$")),
            (r#"0.00\ "kr.""#, Some("kr.")),
            ("$0.00", Some("$")),
            ("0%", Some("%")),
        ] {
            assert_eq!(mark_in_format(format).as_deref(), mark, "{format}");
        }
    }

    #[test]
    fn rounding_keeps_nine_places() {
        assert_eq!(rounded("3.3333333333333335").as_deref(), Some("3.333333333"));
        assert_eq!(rounded("0.9999999995").as_deref(), Some("1"));
        assert_eq!(rounded("-0.0000000015").as_deref(), Some("-0.000000002"));
        assert_eq!([rounded("4.5"), rounded("1.23456789012e5")], [None, None]);
    }
}
