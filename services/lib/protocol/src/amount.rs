//! Money: whole minor units, such as cents. No value ever passes through a float.

use std::fmt;
use std::ops::{Add, AddAssign, Neg, Sub};
use std::str::FromStr;

use serde_with::{DeserializeFromStr, SerializeDisplay};
use utoipa::openapi::{ObjectBuilder, RefOr, Schema, Type};
use utoipa::{PartialSchema, ToSchema};

use crate::Invalid;

/// An amount of money, written as a string with exactly the ledger's decimals.
#[derive(Clone, Copy, PartialEq, Eq, SerializeDisplay, DeserializeFromStr)]
pub struct Amount {
    minor: i128,
    decimals: u8,
}

impl Amount {
    pub const MAX_DECIMALS: u8 = 6;

    pub const fn new(minor: i128, decimals: u8) -> Self {
        Self { minor, decimals }
    }

    pub const fn zero(decimals: u8) -> Self {
        Self::new(0, decimals)
    }

    pub const fn minor(self) -> i128 {
        self.minor
    }

    pub const fn decimals(self) -> u8 {
        self.decimals
    }
}

impl PartialSchema for Amount {
    fn schema() -> RefOr<Schema> {
        let description = "An amount of money, with exactly the ledger's decimals.";
        ObjectBuilder::new().schema_type(Type::String).description(Some(description)).examples(["450.00"]).into()
    }
}

impl ToSchema for Amount {}

impl FromStr for Amount {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
        let is_sound =
            whole.ends_with(|last: char| last.is_ascii_digit()) && fraction.len() <= Self::MAX_DECIMALS.into();
        match format!("{whole}{fraction}").parse() {
            Ok(minor) if is_sound => Ok(Self::new(minor, fraction.len() as u8)),
            _ => Err(Invalid::about("not_a_number", text, "is not an amount such as 450.00")),
        }
    }
}

impl fmt::Display for Amount {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let places = usize::from(self.decimals);
        let digits = format!("{:0width$}", self.minor.unsigned_abs(), width = places + 1);
        let (whole, fraction) = digits.split_at(digits.len() - places);
        let sign = if self.minor < 0 { "-" } else { "" };
        let point = if places > 0 { "." } else { "" };
        write!(f, "{sign}{whole}{point}{fraction}")
    }
}

impl fmt::Debug for Amount {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// Both must be of one ledger.
impl Add for Amount {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        debug_assert_eq!(self.decimals, other.decimals);
        Self::new(self.minor + other.minor, self.decimals)
    }
}

impl AddAssign for Amount {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Neg for Amount {
    type Output = Self;

    fn neg(self) -> Self {
        Self::new(-self.minor, self.decimals)
    }
}

impl Sub for Amount {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self + -other
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_amount_keeps_exactly_its_decimals() {
        for (minor, decimals, text) in [(45_000, 2, "450.00"), (-5, 2, "-0.05"), (0, 0, "0"), (7, 6, "0.000007")] {
            let amount = Amount::new(minor, decimals);
            assert_eq!(amount.to_string(), text);
            assert_eq!(text.parse(), Ok(amount));
        }
    }

    #[test]
    fn other_spellings_are_refused() {
        for text in ["", ".", ".5", "-.5", "1.-5", "1e3", "1,5", "0.0000001"] {
            assert!(text.parse::<Amount>().is_err(), "{text:?}");
        }
    }
}
