//! The marks that currencies are written with.

use crate::Options;

/// Each mark, and the currencies that are written with it.
const MARKS: [(&str, &str); 28] = [
    ("€", "EUR"),
    ("$", "USD CAD AUD NZD MXN SGD HKD TWD ARS CLP COP"),
    ("US$", "USD"),
    ("C$", "CAD"),
    ("CA$", "CAD"),
    ("A$", "AUD"),
    ("NZ$", "NZD"),
    ("S$", "SGD"),
    ("HK$", "HKD"),
    ("R$", "BRL"),
    ("£", "GBP"),
    ("¥", "JPY CNY"),
    ("￥", "JPY CNY"),
    ("円", "JPY"),
    ("元", "CNY"),
    ("₹", "INR"),
    ("Rs", "INR PKR LKR"),
    ("Rs.", "INR PKR LKR"),
    ("Fr.", "CHF"),
    ("kr", "SEK NOK DKK ISK"),
    ("kr.", "SEK NOK DKK ISK"),
    ("zł", "PLN"),
    ("Kč", "CZK"),
    ("Ft", "HUF"),
    ("R", "ZAR"),
    ("₩", "KRW"),
    ("₺", "TRY"),
    ("₪", "ILS"),
];

/// The signs that change what a figure means: those of currencies, and the percent sign.
pub(crate) fn is_sign(c: char) -> bool {
    matches!(c, '$' | '%' | '¢'..='¥' | '฿' | '\u{20a0}'..='\u{20c0}' | '￥')
}

pub(crate) fn is_own(mark: &str, options: &Options) -> bool {
    let is_ledgers = |code: String| {
        code.eq_ignore_ascii_case(mark) || MARKS.iter().any(|(known, codes)| *known == mark && codes.contains(&code))
    };
    let is_named = options.units.iter().any(|named| named.to_lowercase() == mark.to_lowercase());
    is_named || options.currency.map(|currency| currency.to_string()).is_some_and(is_ledgers)
}

pub(crate) fn is_known(mark: &str) -> bool {
    MARKS.iter().any(|(known, _)| *known == mark)
}

/// Such as `Cost %`, or `Cost ($)` for a ledger in euros.
pub(crate) fn has_foreign_sign(header: &str, options: &Options) -> bool {
    header.matches(is_sign).any(|sign| !is_own(sign, options))
}
