//! Numbers as people type them.

use refold_protocol::Quantity;

use crate::DecimalMark;

/// The plain decimal that a text is under one decimal mark, if it is one.
pub(crate) fn read(text: &str, mark: DecimalMark) -> Option<String> {
    if !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit()) {
        return Some(text.into());
    }
    let (mark, other) = if mark == DecimalMark::Point { ('.', ',') } else { (',', '.') };
    let (negative, text) = split_sign(text.trim());
    let (text, exponent) = text.split_at(text.find(['e', 'E']).unwrap_or(text.len()));
    let (whole, decimals) = text.split_once(mark).unwrap_or((text, ""));

    let groups: Vec<_> = whole.split([other, ' ', '\u{a0}', '\u{202f}', '\u{2009}', '\'', '’']).collect();
    let is_grouped_well = match groups.as_slice() {
        [first, middle @ .., last] => {
            // Groups of two before the last are how India writes lakhs and crores.
            let is_regular = |size: usize| middle.iter().all(|group| group.len() == size) && first.len() <= size;
            !first.is_empty() && !first.starts_with('0') && last.len() == 3 && (is_regular(3) || is_regular(2))
        }
        _ => true,
    };
    let whole = groups.concat();
    let power = exponent.get(1..).map(|power| power.strip_prefix(['+', '-']).unwrap_or(power));
    let is_digits =
        [&whole, decimals, power.unwrap_or_default()].iter().all(|part| part.bytes().all(|byte| byte.is_ascii_digit()));
    (is_grouped_well && is_digits && power != Some("") && whole.len() + decimals.len() > 0).then(|| {
        let decimals = decimals.trim_end_matches('0');
        let (sign, zero) = (if negative { "-" } else { "" }, if whole.is_empty() { "0" } else { "" });
        format!("{sign}{zero}{whole}{}{decimals}{exponent}", if decimals.is_empty() { "" } else { "." })
    })
}

/// Accountants also write `(5)` and `5-`.
fn split_sign(text: &str) -> (bool, &str) {
    const MINUS: [char; 3] = ['-', '−', '–'];
    let bracketed = || text.strip_prefix('(')?.strip_suffix(')');
    match text.strip_prefix(MINUS).or_else(|| text.strip_suffix(MINUS)).or_else(bracketed) {
        Some(rest) => (true, rest.trim()),
        None => (false, text.strip_prefix('+').unwrap_or(text)),
    }
}

pub(crate) fn negate(number: &str) -> String {
    number.strip_prefix('-').map_or_else(|| format!("-{number}"), String::from)
}

/// A float that has many digits was computed, not typed: it stands for the short decimal next to it, if there is one.
/// Any other keeps its digits, and is refused later if they are too many.
pub(crate) fn without_residue(float: f64) -> String {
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

/// A plain decimal with more places than a quantity has may be a float that was printed in full.
pub(crate) fn without_printed_residue(number: String) -> String {
    if !number.contains(['.', 'e', 'E']) || number.parse::<Quantity>().is_ok() {
        return number;
    }
    let Ok(float) = number.parse() else { return number };
    let short = without_residue(float);
    let digits = short.trim_start_matches(['-', '0', '.']).bytes().filter(u8::is_ascii_digit).count();
    if digits <= 15 && short.parse::<Quantity>().is_ok() { short } else { number }
}

/// How accounting formats show zero.
pub(crate) fn is_dash(text: &str) -> bool {
    matches!(text.trim(), "-" | "–" | "—" | "−")
}

/// `55 PCS` as its number and its unit.
pub(crate) fn split_unit(text: &str) -> Option<(&str, &str)> {
    let (number, unit) = text.split_at(text.find(char::is_alphabetic)?);
    let is_number = DecimalMark::ALL.iter().any(|mark| read(number, *mark).is_some());
    is_number.then(|| (number, unit.trim()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_is_read_under_each_mark_that_fits() {
        let cases = [
            ("50", "50", "50"),
            ("1.5", "1.5", ""),
            ("1,5", "", "1.5"),
            ("1,234", "1234", "1.234"),
            ("1.000", "1", "1000"),
            ("0,250", "", "0.25"),
            ("1234,567", "", "1234.567"),
            ("1.234.567,8", "", "1234567.8"),
            ("1 234,5", "", "1234.5"),
            ("1'234.5", "1234.5", ""),
            ("12,34,567", "1234567", ""),
            ("(5)", "-5", "-5"),
            ("5-", "-5", "-5"),
            ("−.5", "-0.5", ""),
            ("1.5E+3", "1.5E+3", ""),
        ];
        for (text, point, comma) in cases {
            assert_eq!(
                [DecimalMark::Point, DecimalMark::Comma].map(|mark| read(text, mark).unwrap_or_default()),
                [point, comma],
                "{text}"
            );
        }
        for text in ["", "-", ".", "1 2", "1,2,3", "--5", "-5-", "5 kg", "5%", "1e", "NaN", "٣"] {
            assert_eq!([DecimalMark::Point, DecimalMark::Comma].map(|mark| read(text, mark)), [None, None], "{text}");
        }
    }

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
