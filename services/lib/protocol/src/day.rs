//! Calendar days.

use std::fmt;
use std::str::FromStr;

use jiff::SignedDuration;
use jiff::civil::{Date, date};
use serde_with::{DeserializeFromStr, SerializeDisplay};
use utoipa::ToSchema;

use crate::Invalid;

const EPOCH: Date = date(1970, 1, 1);
/// A date's shape, for [`has_shape`].
pub(crate) const DATE: &str = "0000-00-00";

/// A calendar day, as `YYYY-MM-DD`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, SerializeDisplay, DeserializeFromStr, ToSchema)]
#[schema(value_type = String, format = Date, examples("2026-01-01"))]
pub struct Day(i32);

impl Day {
    /// 1900-01-01, the first day that a ledger can name.
    pub const FIRST: Self = Self(-25_567);
    /// 2199-12-31, the last.
    pub const LAST: Self = Self(84_005);

    /// Reads a day that is to be stored, and so must lie in the years 1900 to 2199.
    pub fn input(text: &str) -> Result<Self, Invalid> {
        text.parse::<Self>()?.in_range(text)
    }

    /// Checks a day that is to be stored.
    pub fn storable(self) -> Result<Self, Invalid> {
        self.in_range(&self.to_string())
    }

    pub(crate) fn in_range(self, text: &str) -> Result<Self, Invalid> {
        if (Self::FIRST..=Self::LAST).contains(&self) {
            return Ok(self);
        }
        Err(Invalid::about("out_of_range", text, "is outside the years 1900 to 2199"))
    }

    pub const fn from_number(days_since_1970: i32) -> Self {
        Self(days_since_1970)
    }

    /// Days since 1970-01-01.
    pub const fn number(self) -> i32 {
        self.0
    }

    pub const fn plus(self, days: i32) -> Self {
        Self(self.0.saturating_add(days))
    }

    pub fn date(self) -> Date {
        EPOCH.saturating_add(SignedDuration::from_hours(i64::from(self.0) * 24))
    }
}

impl From<Date> for Day {
    fn from(date: Date) -> Self {
        Self((date.duration_since(EPOCH).as_hours() / 24) as i32)
    }
}

impl FromStr for Day {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let invalid = |complaint| Invalid::about("invalid_date", text, complaint);
        if !has_shape(text, DATE) {
            return Err(invalid("is not a date such as 2026-01-31"));
        }
        let date: Date = text.parse().map_err(|_| invalid("is not a day of the calendar"))?;
        Ok(date.into())
    }
}

/// Whether `text` is `shape` with any digit for each `0`. jiff reads all of ISO 8601, and this holds
/// input to the one spelling that the API documents.
pub(crate) fn has_shape(text: &str, shape: &str) -> bool {
    let fits = |(byte, wanted): (u8, u8)| byte == wanted || (wanted == b'0' && byte.is_ascii_digit());
    text.len() == shape.len() && text.bytes().zip(shape.bytes()).all(fits)
}

impl fmt::Display for Day {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.date(), f)
    }
}

impl fmt::Debug for Day {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_range_is_the_years_1900_to_2199() {
        assert_eq!((Day::FIRST.to_string(), Day::LAST.to_string()), ("1900-01-01".into(), "2199-12-31".into()));
        assert_eq!(Day::input("1899-12-31").unwrap_err().code, "out_of_range");
        assert_eq!(Day::input("2200-01-01").unwrap_err().code, "out_of_range");
    }

    #[test]
    fn only_real_days_in_the_one_spelling_are_read() {
        assert_eq!(Day::input("2024-02-29").unwrap().plus(1).to_string(), "2024-03-01");
        for text in ["2026-02-29", "2026-1-1", "20260101", "01/02/2026", "2026-01-01-01", "2026-13-01"] {
            assert_eq!(Day::input(text).unwrap_err().code, "invalid_date", "{text}");
        }
    }
}
