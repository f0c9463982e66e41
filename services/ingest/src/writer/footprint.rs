//! What a commit has read or changed. Replicas whose commits have footprints apart need not wait for each other's
//! decisions: `ledger.store_commit` rebases the later commit onto the earlier.

use refold_engine::{Input, Prepared};
use refold_protocol::{Key, Record};
use ring::digest::{Context, SHA256};

use super::write::Write;
use crate::store::ledgers::Head;

/// More are unlikely to be apart from anything, and would be slow to compare.
const MAX_KEYS: usize = 256;

/// A hash of each key, or of each item if its keys share a value. `None` unless the commit is of a few movements
/// alone, and leaves the number of blocked keys as it was.
pub fn footprint(writes: &[&Write], prepared: &Prepared, before: &Head) -> Option<Vec<i32>> {
    let is_of_movements = writes.iter().all(|write| matches!(write.input, Input::Records(_)));
    let is_small = writes.iter().map(|write| write.len()).sum::<usize>() <= MAX_KEYS && !prepared.lacks_tails;
    if !is_of_movements || !is_small || prepared.blocked_keys != before.blocked_keys {
        return None;
    }
    // A refusal rests on the keys that its request names. An amendment also changes those of the revision before.
    let mut keys = Vec::from_iter(writes.iter().flat_map(|write| write.input.records()).flat_map(Record::keys));
    keys.extend(prepared.tails.iter().map(|(key, _)| key.clone()));
    keys.sort_unstable();
    keys.dedup();
    let by_item = before.valuation().is_some();
    Some(keys.iter().map(|key| hash(key, by_item)).collect())
}

/// Replicas compare these, so it must be the same in every build.
fn hash(key: &Key, by_item: bool) -> i32 {
    let mut hash = Context::new(&SHA256);
    hash.update(key.item.as_str().as_bytes());
    if !by_item {
        hash.update(b"\0");
        hash.update(key.location.as_str().as_bytes());
    }
    i32::from_be_bytes(*hash.finish().as_ref().first_chunk().expect("SHA-256 has 32 bytes"))
}

#[cfg(test)]
mod tests {
    use refold_protocol::Name;

    use super::*;

    /// The expected values start `printf 'BOLT\0main' | sha256sum` and `printf BOLT | sha256sum`.
    #[test]
    fn the_hash_is_the_one_that_stored_footprints_hold() {
        let key = Key { item: Name::stored("BOLT"), location: Name::stored("main") };
        assert_eq!([false, true].map(|by_item| hash(&key, by_item) as u32), [0xfd0e3614, 0x12699c94]);
    }
}
