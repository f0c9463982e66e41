//! Exact decimals. No value ever passes through a float.

use std::fmt;
use std::iter::Sum;
use std::ops::{Add, AddAssign, Neg, Sub};
use std::str::FromStr;

use serde_with::{DeserializeFromStr, SerializeDisplay};
use utoipa::ToSchema;

use crate::Invalid;

const PLACES: i64 = 9;
pub(crate) const ONE: i128 = 1_000_000_000;
const INPUT_LIMIT: i128 = 1_000_000_000_000_000 * ONE;
/// Far beyond any sum that a ledger can reach, and small enough that the packed form has room for its flag.
pub(crate) const SUM_LIMIT: i128 = i128::MAX >> 2;

/// An exact decimal with at most 9 places, written as a string without exponent or trailing zeros.
#[derive(
    Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, SerializeDisplay, DeserializeFromStr, ToSchema,
)]
#[schema(value_type = String, examples("70"))]
pub struct Quantity(i128);

impl Quantity {
    pub const ZERO: Self = Self(0);

    /// Reads one quantity of a request, whose magnitude must be below 10^15. Sums are read with `parse`.
    pub fn input(text: &str) -> Result<Self, Invalid> {
        let quantity: Self = text.parse()?;
        if quantity.0.abs() < INPUT_LIMIT { Ok(quantity) } else { Err(too_large(text)) }
    }

    pub const fn from_billionths(billionths: i128) -> Self {
        Self(billionths)
    }

    pub const fn billionths(self) -> i128 {
        self.0
    }

    /// Whole units, and billionths. Dividing 128 bits is slow, and seldom needed.
    #[inline]
    pub(crate) fn split(self) -> (i128, i128) {
        match i64::try_from(self.0) {
            Ok(small) => ((small / ONE as i64).into(), (small % ONE as i64).into()),
            Err(_) => (self.0 / ONE, self.0 % ONE),
        }
    }

    /// Whether the product is below the limit for input.
    pub(crate) fn may_multiply(self, other: Self) -> bool {
        self.0.checked_mul(other.0).is_some_and(|product| product < INPUT_LIMIT * ONE)
    }

    pub const fn is_negative(self) -> bool {
        self.0 < 0
    }
}

fn too_large(text: &str) -> Invalid {
    Invalid::about("too_large", text, "is too large: the magnitude must be below 10^15")
}

impl FromStr for Quantity {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let malformed = || Invalid::about("not_a_number", text, "is not a decimal number such as 12 or 0.25");
        let (negative, unsigned) = split_sign(text.trim());
        let (mantissa, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let (shrinks, exponent) = split_sign(exponent);
        let all_digits = [whole, fraction, exponent].iter().all(|part| part.bytes().all(|b| b.is_ascii_digit()));
        if !all_digits || exponent.is_empty() || whole.len() + fraction.len() == 0 {
            return Err(malformed());
        }

        // The value is `digits` times ten to the power `shift`, in billionths. Trailing zeros are not places.
        let digits = || whole.bytes().chain(fraction.bytes());
        let zeros = digits().rev().take_while(|&digit| digit == b'0').count();
        let significant = whole.len() + fraction.len() - zeros;
        if significant == 0 {
            return Ok(Self::ZERO);
        }
        let exponent = i64::from(exponent.parse::<u32>().unwrap_or(u32::MAX));
        let exponent = if shrinks { -exponent } else { exponent };
        let shift = PLACES + zeros as i64 - fraction.len() as i64 + exponent;
        if shift < 0 {
            return Err(Invalid::about("too_many_places", text, "has more than 9 decimal places, and is not rounded"));
        }
        digits()
            .take(significant)
            .try_fold(0i128, |sum, digit| sum.checked_mul(10)?.checked_add(i128::from(digit - b'0')))
            .and_then(|value| value.checked_mul(10i128.checked_pow(u32::try_from(shift).ok()?)?))
            .filter(|&value| value < SUM_LIMIT)
            .map(|value| Self(if negative { -value } else { value }))
            .ok_or_else(|| too_large(text))
    }
}

fn split_sign(text: &str) -> (bool, &str) {
    match text.strip_prefix('-') {
        Some(rest) => (true, rest),
        None => (false, text.strip_prefix('+').unwrap_or(text)),
    }
}

impl fmt::Display for Quantity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (whole, fraction) = self.split();
        let mut fraction = fraction.unsigned_abs();
        if fraction == 0 {
            return write!(f, "{whole}");
        }
        let mut places = PLACES as usize;
        while fraction % 10 == 0 {
            fraction /= 10;
            places -= 1;
        }
        let sign = if self.is_negative() { "-" } else { "" };
        write!(f, "{sign}{}.{fraction:0places$}", whole.unsigned_abs())
    }
}

impl fmt::Debug for Quantity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl From<i64> for Quantity {
    fn from(units: i64) -> Self {
        Self(i128::from(units) * ONE)
    }
}

impl Add for Quantity {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0 + other.0)
    }
}

impl AddAssign for Quantity {
    fn add_assign(&mut self, other: Self) {
        self.0 += other.0;
    }
}

impl Sub for Quantity {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(self.0 - other.0)
    }
}

impl Neg for Quantity {
    type Output = Self;

    fn neg(self) -> Self {
        Self(-self.0)
    }
}

impl Sum for Quantity {
    fn sum<I: Iterator<Item = Self>>(quantities: I) -> Self {
        quantities.fold(Self::ZERO, Add::add)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quantities_are_read_by_value_and_written_plainly() {
        for (given, written) in [
            ("70", "70"),
            ("0.250", "0.25"),
            ("-0.000000001", "-0.000000001"),
            ("-0", "0"),
            ("0e99999999999999999999", "0"),
            ("+.5", "0.5"),
            ("1e3", "1000"),
            ("1500E-3", "1.5"),
            ("1.0000000000000000000000000000000000000000000", "1"),
            ("999999999999999.999999999", "999999999999999.999999999"),
        ] {
            assert_eq!(Quantity::input(given).unwrap().to_string(), written);
        }
    }

    #[test]
    fn what_cannot_be_held_exactly_is_refused() {
        for (given, code) in [
            ("0.0000000001", "too_many_places"),
            ("1e-10", "too_many_places"),
            ("1e15", "too_large"),
            ("-1000000000000000", "too_large"),
            ("1e99999999999999999999", "too_large"),
            ("", "not_a_number"),
            (".", "not_a_number"),
            ("1e", "not_a_number"),
            ("--1", "not_a_number"),
            ("1,5", "not_a_number"),
            ("NaN", "not_a_number"),
        ] {
            assert_eq!(Quantity::input(given).unwrap_err().code, code, "{given:?}");
        }
    }

    #[test]
    fn sums_beyond_the_input_limit_survive_json() {
        for text in ["123456789012345678901.000000001", "-123456789012345678901", "-0.5"] {
            let sum: Quantity = text.parse().unwrap();
            assert_eq!(serde_json::to_string(&sum).unwrap(), format!("\"{text}\""));
            assert_eq!(serde_json::from_str::<Quantity>(&format!("\"{text}\"")).unwrap(), sum);
        }
    }
}
