//! Instants, time zones, and when a movement occurred.

use std::fmt;
use std::str::FromStr;

use jiff::Timestamp;
use jiff::civil::{DateTime, Time};
use jiff::fmt::temporal::DateTimeParser;
use jiff::tz::TimeZone;
use serde_with::{DeserializeFromStr, SerializeDisplay};
use utoipa::openapi::{ObjectBuilder, RefOr, Schema, Type};
use utoipa::{PartialSchema, ToSchema};

use crate::day::{DATE, has_shape};
use crate::{Day, Invalid};

/// A moment, to the microsecond, written as RFC 3339 in UTC.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, SerializeDisplay, DeserializeFromStr, ToSchema)]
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

    pub fn timestamp(self) -> Timestamp {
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

/// An IANA time zone, such as `Europe/Berlin`.
#[derive(Clone, Debug, SerializeDisplay, DeserializeFromStr, ToSchema)]
#[schema(value_type = String, examples("UTC"))]
pub struct Zone(TimeZone);

impl Zone {
    pub const UTC: Self = Self(TimeZone::UTC);

    pub fn name(&self) -> &str {
        self.0.iana_name().unwrap_or("UTC")
    }

    pub fn day_of(&self, instant: Instant) -> Day {
        self.local(instant).date().into()
    }

    /// What the zone's clocks show at an instant.
    pub fn local(&self, instant: Instant) -> DateTime {
        self.0.to_datetime(instant.timestamp())
    }

    /// The instant of a local time. One that occurs twice means the earlier; one that a clock change skips is read
    /// with the offset from before the change.
    pub fn instant(&self, day: Day, time: Time) -> Option<Instant> {
        self.instant_of(day.date().to_datetime(time))
    }

    fn instant_of(&self, local: DateTime) -> Option<Instant> {
        let timestamp = self.0.to_ambiguous_timestamp(local).compatible().ok()?;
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

/// When a movement occurred. A plain date stays one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, SerializeDisplay, DeserializeFromStr)]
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
        if text.len() == DATE.len() {
            return text.parse().map(Self::Date);
        }
        let forms = "is not 2026-01-31, 2026-01-31T09:30:00 or RFC 3339 with an offset";
        let instant = read_instant(text, zone);
        instant.map(Self::Instant).ok_or_else(|| Invalid::about("invalid_date", text, forms))
    }

    pub fn instant(self) -> Option<Instant> {
        match self {
            Self::Date(_) => None,
            Self::Instant(instant) => Some(instant),
        }
    }
}

fn read_instant(text: &str, zone: &Zone) -> Option<Instant> {
    let time = text.get(DATE.len()..)?;
    let offset_start = time.find(['Z', 'z', '+', '-']).unwrap_or(time.len());
    let (local, offset) = text.split_at(DATE.len() + offset_start);
    let local = read_local(local)?;
    match offset {
        "" => zone.instant_of(local),
        "Z" | "z" => Zone::UTC.instant_of(local),
        _ => read_offset(offset)?.instant_of(local),
    }
}

/// A date with `09:30`, `09:30:00` or `09:30:00.123`, cut to the microsecond. A leap second is read
/// as the second before it.
fn read_local(text: &str) -> Option<DateTime> {
    const CLOCK: &str = "00:00:00.000000";
    let clock_start = DATE.len() + 1;
    let (text, finer) = text.split_at_checked(text.len().min(clock_start + CLOCK.len()))?;
    let clock = text.get(clock_start..)?;
    let is_well_formed = has_shape(text.get(..DATE.len())?, DATE)
        && clock.len() >= "00:00".len()
        && has_shape(clock, &CLOCK[..clock.len()])
        && finer.bytes().all(|byte| byte.is_ascii_digit());
    if is_well_formed { text.parse().ok() } else { None }
}

/// `+01:00`, as a zone. RFC 3339 allows 23 hours, and jiff 25.
fn read_offset(text: &str) -> Option<Zone> {
    let unsigned = text.strip_prefix(['+', '-'])?;
    if !has_shape(unsigned, "00:00") || unsigned > "23:59" {
        return None;
    }
    DateTimeParser::new().parse_time_zone(text).ok().map(Zone)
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
            ("2026-01-01t09:30z", "2026-01-01T09:30:00Z", "2026-01-01"),
            ("2026-01-01T09:30-00:00", "2026-01-01T09:30:00Z", "2026-01-01"),
            ("2026-01-02T00:00+23:59", "2026-01-01T00:01:00Z", "2026-01-01"),
            ("2016-12-31T23:59:60.5Z", "2016-12-31T23:59:59.5Z", "2017-01-01"),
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
    }

    #[test]
    fn the_further_forms_of_iso_8601_are_refused() {
        for text in [
            "20260101T093000",
            "2026-01-01T09",
            "2026-01-01T0930",
            "2026-01-01T09:30:00,5",
            "2026-01-01T09:30+01",
            "2026-01-01T09:30+0100",
            "2026-01-01T09:30+24:00",
            "2026-01-01T09:30+01:00:30",
            "2026-01-01T09:30[Europe/Berlin]",
            "2026-01-01T09:30:00.123456[UTC]",
        ] {
            let refusal = OccurredAt::input(text, &Zone::UTC).unwrap_err();
            assert_eq!(refusal.code, "invalid_date", "{text}");
        }
    }

    #[test]
    fn only_iana_zones_are_known() {
        for text in ["Mars/Olympus", "Etc/Unknown", "+01:00"] {
            assert_eq!(text.parse::<Zone>().unwrap_err().code, "unknown_zone", "{text}");
        }
    }
}
