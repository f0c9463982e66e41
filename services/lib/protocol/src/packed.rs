//! The envelope of every packed column: one byte for the format's version, then postcard.

use serde::Serialize;
use serde::de::DeserializeOwned;

const VERSION: u8 = 1;

/// Stored bytes that this release cannot read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Damaged {
    #[error("it has format version {0}, which this release does not know")]
    Version(u8),
    #[error("its bytes are damaged")]
    Bytes,
}

pub fn pack<T: Serialize + ?Sized>(value: &T) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(256);
    bytes.push(VERSION);
    postcard::to_extend(value, bytes).expect("packed types are plain data, and a Vec takes any length")
}

pub fn unpack<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Damaged> {
    match bytes {
        [VERSION, rest @ ..] => match postcard::take_from_bytes(rest) {
            Ok((value, [])) => Ok(value),
            _ => Err(Damaged::Bytes),
        },
        [version, ..] => Err(Damaged::Version(*version)),
        [] => Err(Damaged::Bytes),
    }
}
