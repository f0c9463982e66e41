//! A page of a list, and the cursor that leads to the next.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// What the replies of all lists have in common.
#[derive(Debug, Deserialize)]
pub struct ListPage<T> {
    pub data: Vec<T>,
    /// The `cursor` of the next page, or `None` after the last.
    pub next: Option<String>,
}

/// The cursor of the page that follows the row with this sort key.
pub fn encode_cursor(sort_key: &impl Serialize) -> String {
    let json = serde_json::to_vec(sort_key).expect("a sort key is plain data");
    BASE64_URL_SAFE_NO_PAD.encode(json)
}

/// The sort key in a cursor, or `None` if the cursor is not of a list with such keys.
pub fn decode_cursor<K: DeserializeOwned>(cursor: &str) -> Option<K> {
    let json = BASE64_URL_SAFE_NO_PAD.decode(cursor).ok()?;
    serde_json::from_slice(&json).ok()
}
