//! Dates and times as people type them.

use refold_protocol::Day;

use super::serials::serial_date;
use crate::DateOrder;

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
const WEEKDAYS: [&str; 7] = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];

/// The ledger's spelling of a date or a time under one order, if it is one. A year of four digits in front, or a
/// month's name, means the same under every order.
pub(crate) fn read(text: &str, order: DateOrder) -> Option<String> {
    let text = text.trim();
    let Some(colon) = text.find(':') else { return date(text, order) };
    let (day, time) = text.split_at(text[..colon].trim_end_matches(|c: char| c.is_ascii_digit()).len());
    Some(format!("{}T{}", date(day.strip_suffix(['T', 't', ' ', '\u{a0}'])?, order)?, clock(time)?))
}

/// The ledger's spelling of a text under a strftime pattern, or under `serial`. A `%Z` at the end passes over a zone's
/// abbreviation, which leaves the time in the ledger's own zone.
pub(crate) fn read_by_pattern(text: &str, pattern: &str) -> Option<String> {
    if pattern == "serial" {
        return serial(text);
    }
    let (text, pattern) = match pattern.strip_suffix("%Z") {
        Some(pattern) => (split_zone(text).map_or(text, |(time, _)| time), pattern),
        None => (text, pattern),
    };
    let parsed = jiff::fmt::strtime::parse(pattern.trim(), text.trim()).ok()?;
    if let Ok(instant) = parsed.to_timestamp() {
        return Some(instant.to_string());
    }
    Some(if parsed.hour().is_some() {
        parsed.to_datetime().ok()?.to_string()
    } else {
        parsed.to_date().ok()?.to_string()
    })
}

/// A spreadsheet's count of days, with the time as its fraction.
pub(crate) fn serial(text: &str) -> Option<String> {
    serial_date(text.trim().replace(',', ".").parse().ok()?, false)
}

/// A time, and the abbreviation of a zone that follows it.
pub(crate) fn split_zone(text: &str) -> Option<(&str, &str)> {
    let (time, zone) = text.trim().rsplit_once(' ')?;
    let is_abbreviation = (3..=5).contains(&zone.len()) && zone.bytes().all(|byte| byte.is_ascii_uppercase());
    (is_abbreviation && time.contains(':') && offset(zone).is_none()).then_some((time, zone))
}

/// Whether a date reads the same under every order.
pub(crate) fn has_one_reading(text: &str) -> bool {
    read(text, DateOrder::Dmy) == read(text, DateOrder::Mdy) && read(text, DateOrder::Dmy) == read(text, DateOrder::Ymd)
}

/// A date in the ledger's spelling with its day and its month exchanged, if that is a date.
pub(crate) fn swapped(text: &str) -> Option<String> {
    let (date, time) = text.split_at_checked(10)?;
    let date = date.parse::<Day>().ok()?.date();
    (date.day() <= 12).then(|| format!("{:04}-{:02}-{:02}{time}", date.year(), date.day(), date.month()))
}

/// `1-Mar` or `Mar-01`: how a spreadsheet shows `3-1` once it has taken that for a date.
pub(crate) fn is_month_and_number(text: &str) -> bool {
    let is_month =
        |word: &str| word.len() == 3 && place_in(&MONTHS, word).is_some() && word[1..] == word[1..].to_lowercase();
    let fits = |month, number| is_month(month) && digits(number, 2).is_some();
    text.split_once('-').is_some_and(|(one, other)| fits(one, other) || fits(other, one))
}

/// Whether a date could begin with a year of two digits. That is rare, so it is believed only with dashes.
pub(crate) fn may_start_with_year(text: &str) -> bool {
    let text = text.trim_start();
    text.bytes().take_while(u8::is_ascii_digit).count() != 2 || !matches!(text.as_bytes().get(2), Some(b'/' | b'.'))
}

fn date(text: &str, order: DateOrder) -> Option<String> {
    let words = text.split(['/', '-', '.', ',', ' ', '\u{a0}']).filter(|word| !word.is_empty());
    let parts: Vec<_> = words.skip_while(|word| place_in(&WEEKDAYS, word).is_some()).take(4).collect();
    let is_name = |word: &str| place_in(&MONTHS, word).is_some();
    let (year, month, day) = match *parts.as_slice() {
        [packed] if packed.len() == 8 && packed.is_ascii() => (&packed[..4], &packed[4..6], &packed[6..]),
        [year, month, day] if year.len() == 4 && year.parse::<u16>().is_ok() => (year, month, day),
        [day, month, year] if is_name(month) => (year, month, day),
        [month, day, year] if is_name(month) => (year, month, day),
        [first, second, third] => match order {
            DateOrder::Dmy => (third, second, first),
            DateOrder::Mdy => (third, first, second),
            DateOrder::Ymd => (first, second, third),
        },
        _ => return None,
    };
    let year = match (year.len(), digits(year, 4)?) {
        (2, short @ 0..70) => 2000 + short,
        (2, short) => 1900 + short,
        (4, year) => year,
        _ => return None,
    };
    let month = place_in(&MONTHS, month).or_else(|| digits(month, 2))?;
    let day = digits(["st", "nd", "rd", "th"].iter().find_map(|ending| day.strip_suffix(ending)).unwrap_or(day), 2)?;
    Some(format!("{year:04}-{month:02}-{day:02}")).filter(|date| date.parse::<Day>().is_ok())
}

/// The place, from 1, of the name that a word of three letters or more begins.
fn place_in(names: &[&str], word: &str) -> Option<u32> {
    let begins =
        |name: &&str| word.len() >= 3 && name.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word));
    names.iter().position(begins).map(|place| place as u32 + 1)
}

fn digits(text: &str, most: usize) -> Option<u32> {
    text.parse().ok().filter(|_| text.len() <= most && text.bytes().all(|byte| byte.is_ascii_digit()))
}

/// `9:30`, `09:30:00.5`, `9:30 PM`, and any of them with `Z`, `UTC` or an offset.
fn clock(text: &str) -> Option<String> {
    let (time, rest) =
        text.split_at(text.find(|c: char| !c.is_ascii_digit() && !":.,".contains(c)).unwrap_or(text.len()));
    let (time, fraction) = time.split_once(['.', ',']).map_or((time, None), |(time, fraction)| (time, Some(fraction)));
    let (hour, minute, second) = match *time.split(':').collect::<Vec<_>>() {
        [hour, minute] if fraction.is_none() => (digits(hour, 2)?, minute, "00"),
        [hour, minute, second] => (digits(hour, 2)?, minute, second),
        _ => return None,
    };
    let rest: String =
        rest.chars().filter(|c| !c.is_whitespace() && *c != '.').map(|c| c.to_ascii_uppercase()).collect();
    let (hour, zone) = match rest.split_at_checked(2) {
        Some((half @ ("AM" | "PM"), zone)) if (1..=12).contains(&hour) => {
            (hour % 12 + if half == "PM" { 12 } else { 0 }, zone)
        }
        _ => (hour, rest.as_str()),
    };
    let fraction = fraction.map(|fraction| format!(".{fraction}")).unwrap_or_default();
    Some(format!("{hour:02}:{minute}:{second}{fraction}{}", offset(zone)?))
}

fn offset(zone: &str) -> Option<String> {
    let (sign, amount) = match zone {
        "" => return Some(String::new()),
        "Z" | "UTC" | "GMT" => return Some("Z".into()),
        _ => zone.trim_start_matches("UTC").trim_start_matches("GMT").split_at_checked(1)?,
    };
    let (hours, minutes) =
        amount.split_once(':').or(amount.split_at_checked(2).filter(|_| amount.len() == 4)).unwrap_or((amount, "00"));
    ["+", "-"].contains(&sign).then_some(format!("{sign}{:02}:{minutes}", digits(hours, 2)?))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn readings(text: &str) -> [String; 3] {
        [DateOrder::Dmy, DateOrder::Mdy, DateOrder::Ymd].map(|order| read(text, order).unwrap_or_default())
    }

    #[test]
    fn some_spellings_mean_one_thing() {
        let cases = [
            ("2026-01-02", "2026-01-02"),
            ("2026/1/2", "2026-01-02"),
            ("20260102", "2026-01-02"),
            ("2-Jan-26", "2026-01-02"),
            ("Friday, January 2nd, 2026", "2026-01-02"),
            ("Sept 22nd 2026", "2026-09-22"),
            ("2026-01-02 9:30", "2026-01-02T09:30:00"),
            ("2026-01-02T09:30:00.25Z", "2026-01-02T09:30:00.25Z"),
            ("2026-01-02 12:05 a.m.", "2026-01-02T00:05:00"),
            ("2 Jan 2026 1:05:09 PM UTC", "2026-01-02T13:05:09Z"),
            ("2026-01-02 09:30:00 +0100", "2026-01-02T09:30:00+01:00"),
            ("2026-01-02 09:30:00-05", "2026-01-02T09:30:00-05:00"),
        ];
        cases.into_iter().for_each(|(text, read)| assert_eq!(readings(text), [read; 3], "{text}"));
    }

    #[test]
    fn others_depend_on_the_order() {
        assert_eq!(readings("01/02/2026"), ["2026-02-01", "2026-01-02", ""]);
        assert_eq!(readings("13.2.2026 08:00"), ["2026-02-13T08:00:00", "", ""]);
        assert_eq!(readings("01-02-03"), ["2003-02-01", "2003-01-02", "2001-02-03"]);
    }

    #[test]
    fn the_rest_is_refused() {
        for text in [
            "",
            "46023",
            "2026-02-30",
            "2026-01",
            "31/31/2026",
            "2026-01-02 09:30 CET",
            "2026-01-02 13:00 PM",
            "09:30",
            "é:é",
        ] {
            assert_eq!(readings(text), [""; 3], "{text}");
        }
    }
}
