//! Instants, time zones, and when a movement occurred.

use std::fmt;
use std::str::FromStr;

use jiff::Timestamp;
use jiff::civil::Time;
use jiff::tz::{Offset, TimeZone};
use utoipa::openapi::{ObjectBuilder, RefOr, Schema, Type};
use utoipa::{PartialSchema, ToSchema};

use crate::day::fixed_numbers;
use crate::text::serde_as_text;
use crate::{Day, Invalid};

/// A moment, to the microsecond, written as RFC 3339 in UTC.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, ToSchema)]
#[schema(value_type = String, format = DateTime, examples("2026-01-04T10:00:00Z"))]
pub struct Instant(i64);

impl Instant {
    pub fn now() -> Self {
        Self(Timestamp::now().as_microsecond())
    }

    pub const fn from_micros(micros_since_1970: i64) -> Self {
        Self(micros_since_1970)
    }

    pub const fn micros(self) -> i64 {
        self.0
    }

    fn timestamp(self) -> Timestamp {
        Timestamp::from_microsecond(self.0).unwrap_or(Timestamp::MAX)
    }
}

impl fmt::Display for Instant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.timestamp(), f)
    }
}

impl FromStr for Instant {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        match text.parse()? {
            OccurredAt::Instant(instant) => Ok(instant),
            OccurredAt::Date(_) => Err(Invalid::about("invalid_date", text, "has no time of day")),
        }
    }
}

serde_as_text!(Instant);

/// An IANA time zone, such as `Europe/Berlin`.
#[derive(Clone, Debug, ToSchema)]
#[schema(value_type = String, examples("UTC"))]
pub struct Zone(TimeZone);

impl Zone {
    pub const UTC: Self = Self(TimeZone::UTC);

    pub fn name(&self) -> &str {
        self.0.iana_name().unwrap_or("UTC")
    }

    pub fn day_of(&self, instant: Instant) -> Day {
        self.0.to_datetime(instant.timestamp()).date().into()
    }

    /// The instant of a local time. One that occurs twice means the earlier; one that a clock change skips is read
    /// with the offset from before the change.
    pub fn instant(&self, day: Day, time: Time) -> Option<Instant> {
        let timestamp = self.0.to_ambiguous_timestamp(day.date().to_datetime(time)).compatible().ok()?;
        Some(Instant(timestamp.as_microsecond()))
    }

    /// The last instant of a day.
    pub fn end_of(&self, day: Day) -> Option<Instant> {
        self.instant(day.plus(1), Time::midnight()).map(|midnight| Instant(midnight.0 - 1))
    }
}

impl PartialEq for Zone {
    fn eq(&self, other: &Self) -> bool {
        self.name() == other.name()
    }
}

impl FromStr for Zone {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let zone = TimeZone::get(text).ok().filter(|zone| zone.iana_name().is_some());
        zone.map(Self).ok_or_else(|| Invalid::about("unknown_zone", text, "is not an IANA zone such as Europe/Berlin"))
    }
}

impl fmt::Display for Zone {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

serde_as_text!(Zone);

/// When a movement occurred. A plain date stays one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum OccurredAt {
    Date(Day),
    Instant(Instant),
}

impl OccurredAt {
    /// Reads a record's `occurred_at`, and gives its day in the ledger's zone too.
    pub fn input(text: &str, zone: &Zone) -> Result<(Self, Day), Invalid> {
        let occurred_at = Self::read(text, zone)?;
        let day = match occurred_at {
            Self::Date(day) => day,
            Self::Instant(instant) => zone.day_of(instant),
        };
        Ok((occurred_at, day.in_range(text)?))
    }

    /// Reads a date or a time of any year. A time without an offset is local to `zone`.
    pub fn read(text: &str, zone: &Zone) -> Result<Self, Invalid> {
        let text = text.trim();
        let forms = "is not 2026-01-31, 2026-01-31T09:30:00 or RFC 3339 with an offset";
        let malformed = || Invalid::about("invalid_date", text, forms);
        let (date, rest) = text.split_at_checked(10).ok_or_else(malformed)?;
        let day: Day = date.parse().map_err(|error| if rest.is_empty() { error } else { malformed() })?;
        if rest.is_empty() {
            return Ok(Self::Date(day));
        }
        let rest = rest.strip_prefix(['T', 't', ' ']).ok_or_else(malformed)?;
        let (clock, offset) = rest.split_at(rest.find(['Z', 'z', '+', '-']).unwrap_or(rest.len()));
        let time = read_clock(clock).ok_or_else(malformed)?;
        let instant = match offset {
            "" => zone.instant(day, time),
            _ => read_offset(offset).and_then(|offset| Zone(TimeZone::fixed(offset)).instant(day, time)),
        };
        instant.map(Self::Instant).ok_or_else(malformed)
    }

    pub fn instant(self) -> Option<Instant> {
        match self {
            Self::Date(_) => None,
            Self::Instant(instant) => Some(instant),
        }
    }
}

/// `09:30`, `09:30:00` or `09:30:00.123`, cut to the microsecond. A leap second is read as the second before it.
fn read_clock(text: &str) -> Option<Time> {
    if let Some([hour, minute]) = fixed_numbers(text, b':', [2, 2]) {
        return Time::new(hour as i8, minute as i8, 0, 0).ok();
    }
    let (whole, fraction) = text.split_once('.').unwrap_or((text, "0"));
    let [hour, minute, second] = fixed_numbers(whole, b':', [2, 2, 2])?;
    if fraction.is_empty() || !fraction.bytes().all(|digit| digit.is_ascii_digit()) {
        return None;
    }
    let micros = fraction.bytes().chain([b'0'; 5]).take(6).fold(0, |sum, digit| sum * 10 + i32::from(digit - b'0'));
    Time::new(hour as i8, minute as i8, if second == 60 { 59 } else { second as i8 }, micros * 1000).ok()
}

fn read_offset(text: &str) -> Option<Offset> {
    if text.eq_ignore_ascii_case("z") {
        return Some(Offset::UTC);
    }
    let [hours, minutes] = fixed_numbers(text.strip_prefix(['+', '-'])?, b':', [2, 2])?;
    let seconds = (hours < 24 && minutes < 60).then(|| i32::from(hours * 60 + minutes) * 60)?;
    Offset::from_seconds(if text.starts_with('-') { -seconds } else { seconds }).ok()
}

impl FromStr for OccurredAt {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        Self::read(text, &Zone::UTC)
    }
}

impl fmt::Display for OccurredAt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Date(day) => day.fmt(f),
            Self::Instant(instant) => instant.fmt(f),
        }
    }
}

serde_as_text!(OccurredAt);

impl PartialSchema for OccurredAt {
    fn schema() -> RefOr<Schema> {
        let forms = "`2026-01-01`, `2026-01-01T09:30:00` in the ledger's zone, or RFC 3339 with an offset.";
        ObjectBuilder::new().schema_type(Type::String).description(Some(forms)).examples(["2026-01-01"]).into()
    }
}

impl ToSchema for OccurredAt {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_form_gives_its_instant_and_its_day_in_the_zone() {
        let berlin: Zone = "Europe/Berlin".parse().unwrap();
        for (given, stored, day) in [
            ("2026-01-01", "2026-01-01", "2026-01-01"),
            ("2026-01-01 00:30:00", "2025-12-31T23:30:00Z", "2026-01-01"),
            ("2026-01-01T23:30:00Z", "2026-01-01T23:30:00Z", "2026-01-02"),
            ("2026-01-01T20:00:00-05:30", "2026-01-02T01:30:00Z", "2026-01-02"),
            ("1960-01-01T09:30:00.1234569999999Z", "1960-01-01T09:30:00.123456Z", "1960-01-01"),
            // Twice on the clock: the earlier. Skipped by the clock: the offset from before.
            ("2026-10-25T02:30:00", "2026-10-25T00:30:00Z", "2026-10-25"),
            ("2026-03-29T02:30:00", "2026-03-29T01:30:00Z", "2026-03-29"),
        ] {
            let (occurred_at, read_day) = OccurredAt::input(given, &berlin).unwrap();
            assert_eq!((occurred_at.to_string().as_str(), read_day.to_string().as_str()), (stored, day));
        }
    }

    #[test]
    fn other_spellings_are_refused() {
        for text in ["today", "2026-01-01T", "2026-01-01T24:00:00", "2026-01-01T09:30:00+25:00", "2026-01-0é"] {
            assert_eq!(OccurredAt::input(text, &Zone::UTC).unwrap_err().code, "invalid_date", "{text}");
        }
        assert!("Mars/Olympus".parse::<Zone>().is_err() && "Etc/Unknown".parse::<Zone>().is_err());
    }
}
