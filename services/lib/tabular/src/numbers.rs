//! Numbers as people type them.

use crate::DecimalMark;

/// The plain decimal that a text is under one decimal mark, if it is one.
pub(crate) fn read(text: &str, mark: DecimalMark) -> Option<String> {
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
}
