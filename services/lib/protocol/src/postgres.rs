//! The value types in PostgreSQL's binary format.

use sqlx::encode::IsNull;
use sqlx::error::BoxDynError;
use sqlx::postgres::types::Oid;
use sqlx::postgres::{PgArgumentBuffer, PgHasArrayType, PgTypeInfo, PgValueRef};
use sqlx::{Decode, Encode, Postgres, Type};

use crate::{Day, Instant, LedgerName, Method, MovementType, Name, Quantity, Status, Zone, sql_words};

sql_words!(Method, MovementType, Status);

/// Maps a type to a built-in one, given the OIDs of that type and of its array.
macro_rules! column {
    ($name:ty, $oids:expr, |$this:ident, $buffer:ident| $encode:expr, |$value:ident| $decode:expr) => {
        impl Type<Postgres> for $name {
            fn type_info() -> PgTypeInfo {
                PgTypeInfo::with_oid(Oid($oids.0))
            }
        }

        impl PgHasArrayType for $name {
            fn array_type_info() -> PgTypeInfo {
                PgTypeInfo::with_oid(Oid($oids.1))
            }
        }

        impl Encode<'_, Postgres> for $name {
            fn encode_by_ref(&self, $buffer: &mut PgArgumentBuffer) -> Result<IsNull, BoxDynError> {
                let $this = self;
                $encode;
                Ok(IsNull::No)
            }
        }

        impl Decode<'_, Postgres> for $name {
            fn decode($value: PgValueRef<'_>) -> Result<Self, BoxDynError> {
                Ok($decode)
            }
        }
    };
}

const TEXT: (u32, u32) = (25, 1009);
const DATE: (u32, u32) = (1082, 1182);
const TIMESTAMPTZ: (u32, u32) = (1184, 1185);
const NUMERIC: (u32, u32) = (1700, 1231);
/// PostgreSQL counts from 2000-01-01.
const EPOCH_DAYS: i32 = 10_957;
const EPOCH_MICROS: i64 = EPOCH_DAYS as i64 * 86_400_000_000;

column!(Name, TEXT, |name, to| to.extend_from_slice(name.as_str().as_bytes()), |from| Name::stored(from.as_str()?));
column!(LedgerName, TEXT, |name, to| to.extend_from_slice(name.as_str().as_bytes()), |from| from.as_str()?.parse()?);
column!(Zone, TEXT, |zone, to| to.extend_from_slice(zone.name().as_bytes()), |from| from.as_str()?.parse()?);
column!(Day, DATE, |day, to| to.extend_from_slice(&(day.number() - EPOCH_DAYS).to_be_bytes()), |from| {
    Day::from_number(i32::from_be_bytes(from.as_bytes()?.try_into()?).saturating_add(EPOCH_DAYS))
});
column!(Instant, TIMESTAMPTZ, |at, to| to.extend_from_slice(&(at.micros() - EPOCH_MICROS).to_be_bytes()), |from| {
    Instant::from_micros(i64::from_be_bytes(from.as_bytes()?.try_into()?).saturating_add(EPOCH_MICROS))
});
column!(Quantity, NUMERIC, |quantity, to| write_numeric(*quantity, to), |from| {
    read_numeric(from.as_bytes()?).ok_or("a numeric is not a quantity of at most 9 places")?
});

/// A numeric is four 16-bit words (digit count, weight of the first digit, sign, places), then digits in base 10,000.
const NEGATIVE: u16 = 0x4000;

fn write_numeric(quantity: Quantity, to: &mut Vec<u8>) {
    let magnitude = quantity.billionths().unsigned_abs();
    let mut whole = magnitude / 1_000_000_000;
    let fraction = (magnitude - whole * 1_000_000_000) as u64;
    // Filled from the right: up to eight digits before the point, and three after it.
    let mut digits = [0u16; 11];
    digits[8..].copy_from_slice(&[fraction / 100_000, fraction / 10 % 10_000, fraction % 10 * 1000].map(|d| d as u16));
    let mut first = 8;
    while whole > 0 {
        first -= 1;
        (digits[first], whole) = ((whole % 10_000) as u16, whole / 10_000);
    }
    let places = 9 - (1..=9).take_while(|&zeros| fraction.is_multiple_of(10u64.pow(zeros))).count();
    let digits = &digits[first..8 + places.div_ceil(4)];
    let sign = if quantity.is_negative() { NEGATIVE } else { 0 };
    for word in [digits.len() as u16, (7 - first as i16) as u16, sign, places as u16].iter().chain(digits) {
        to.extend_from_slice(&word.to_be_bytes());
    }
}

fn read_numeric(bytes: &[u8]) -> Option<Quantity> {
    let mut words = bytes.as_chunks().0.iter().copied().map(u16::from_be_bytes);
    let (_count, weight, sign, _places) = (words.next()?, words.next()? as i16, words.next()?, words.next()?);
    let mut billionths = 0i128;
    for (digit, weight) in words.map(i128::from).zip((i32::MIN..=weight.into()).rev()) {
        billionths = billionths.checked_add(match u32::try_from(9 + 4 * weight) {
            Ok(power) => digit.checked_mul(10i128.checked_pow(power)?)?,
            Err(_) if weight == -3 && digit % 1000 == 0 => digit / 1000,
            Err(_) => return None,
        })?;
    }
    match sign {
        0 => Some(Quantity::from_billionths(billionths)),
        NEGATIVE => Some(Quantity::from_billionths(-billionths)),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numerics_follow_the_wire_format() {
        for (text, words) in [
            ("0", vec![0, 0xffff, 0, 0]),
            ("70", vec![1, 0, 0, 0, 70]),
            ("-12345.67", vec![3, 1, NEGATIVE, 2, 1, 2345, 6700]),
            ("0.000000001", vec![3, 0xffff, 0, 9, 0, 0, 1000]),
        ] {
            let (quantity, mut bytes) = (text.parse().unwrap(), Vec::new());
            write_numeric(quantity, &mut bytes);
            assert_eq!(bytes, words.iter().flat_map(|word: &u16| word.to_be_bytes()).collect::<Vec<_>>(), "{text}");
            assert_eq!(read_numeric(&bytes), Some(quantity));
        }
    }
}
