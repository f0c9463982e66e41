//! The envelope of every packed column: one byte for the version of its format, then postcard.
//!
//! Postcard stores fields and variants by their place. Each stored thing therefore has frozen types of its own, and
//! the domain's types are never packed. The values here are what those types are made of, and are frozen too.

mod values;

use serde::{Deserialize, Serialize};

pub use self::values::{PackedAmount, PackedItemState, PackedValue};
use crate::quantity::{ONE, SUM_LIMIT};
use crate::{Day, Quantity};

/// Stored bytes that this release cannot read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Damaged {
    #[error("it has format version {0}, which this release does not know")]
    Version(u8),
    #[error("its bytes are damaged")]
    Bytes,
}

pub fn pack<T: Serialize + ?Sized>(version: u8, value: &T) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(256);
    bytes.push(version);
    postcard::to_extend(value, bytes).expect("packed types are plain data, and a Vec takes any length")
}

/// Splits a column into its version and its body.
pub fn open(bytes: &[u8]) -> Result<(u8, &[u8]), Damaged> {
    let (version, body) = bytes.split_first().ok_or(Damaged::Bytes)?;
    Ok((*version, body))
}

/// Reads a body as the frozen type of its version.
pub fn unpack<'a, T: Deserialize<'a>>(body: &'a [u8]) -> Result<T, Damaged> {
    match postcard::take_from_bytes(body) {
        Ok((value, [])) => Ok(value),
        _ => Err(Damaged::Bytes),
    }
}

/// A day, as days since 1970-01-01.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(into = "i32", from = "i32")]
pub struct PackedDay(pub Day);

impl From<PackedDay> for i32 {
    fn from(PackedDay(day): PackedDay) -> Self {
        day.number()
    }
}

impl From<i32> for PackedDay {
    fn from(number: i32) -> Self {
        Self(Day::from_number(number))
    }
}

/// A quantity, as one varint whose low bit says whether it counts units or billionths. Everyday whole numbers then
/// take a byte or two.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(into = "i128", try_from = "i128")]
pub struct PackedQuantity(pub Quantity);

impl From<PackedQuantity> for i128 {
    #[inline]
    fn from(PackedQuantity(quantity): PackedQuantity) -> Self {
        match quantity.split() {
            (units, 0) => units * 2,
            _ => quantity.billionths() * 2 + 1,
        }
    }
}

impl TryFrom<i128> for PackedQuantity {
    type Error = Damaged;

    #[inline]
    fn try_from(packed: i128) -> Result<Self, Damaged> {
        let scale = if packed & 1 == 0 { ONE } else { 1 };
        let billionths = (packed >> 1).saturating_mul(scale);
        if !(-SUM_LIMIT..SUM_LIMIT).contains(&billionths) {
            return Err(Damaged::Bytes);
        }
        Ok(Self(Quantity::from_billionths(billionths)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sums_beyond_the_input_limit_survive_packing() {
        for text in ["123456789012345678901.000000001", "-123456789012345678901", "-0.5"] {
            let sum: Quantity = text.parse().unwrap();
            let bytes = pack(7, &PackedQuantity(sum));
            let (version, body) = open(&bytes).unwrap();
            assert_eq!(version, 7);
            assert_eq!(unpack::<PackedQuantity>(body).unwrap().0, sum);
        }
    }

    #[test]
    fn a_quantity_that_no_ledger_can_reach_is_damage() {
        let bytes = pack(1, &(i128::MAX - 1));
        assert!(unpack::<PackedQuantity>(&bytes[1..]).is_err());
    }

    #[test]
    fn bytes_left_over_are_damage() {
        assert_eq!(unpack::<u8>(&[1, 2]), Err(Damaged::Bytes));
    }
}
