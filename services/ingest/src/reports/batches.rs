//! A ledger's keys in order, a batch at a time.

use refold_platform::http::KeyFilter;
use refold_protocol::{Key, Name};
use sqlx::PgConnection;

use super::report::Vantage;
use crate::store::accounts::{self, AccountKey};

/// Bounds the accounts that are open at once.
pub const MAX_KEYS: usize = 4_096;
/// For a report that cannot tell how many keys its next row takes.
pub const MIN_KEYS: usize = 256;

pub struct Batches {
    after: Option<Key>,
    has_ended: bool,
}

impl Batches {
    pub fn after(key: Option<Key>) -> Self {
        Self { after: key, has_ended: false }
    }

    /// From an item's first key on.
    pub fn from_item(item: Option<Name>) -> Self {
        // No name is empty, so every location comes after that one.
        Self::after(item.map(|item| Key { item, location: Name::stored("") }))
    }

    pub async fn next(
        &mut self,
        db: &mut PgConnection,
        at: &Vantage,
        filter: &KeyFilter,
        wanted: usize,
    ) -> sqlx::Result<Option<Vec<AccountKey>>> {
        if self.has_ended {
            return Ok(None);
        }
        let limit = wanted.min(MAX_KEYS);
        let keys = accounts::keys(db, at.head.id, filter, self.after.as_ref(), limit).await?;
        self.has_ended = keys.len() < limit;
        self.after = keys.last().map(|last| last.key.clone());
        Ok(Some(keys))
    }
}
