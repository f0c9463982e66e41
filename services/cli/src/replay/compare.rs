//! Walks the two ledgers' snapshots in order, and notes where each key and each item first differs.

use std::collections::BTreeMap;

use anyhow::bail;
use refold_protocol::{Facts, ItemFacts, Key, Quantity, Status};

use super::report::Report;
use crate::client::Client;
use crate::streams::{KeyFacts, Snapshot};
use crate::verify::{Drift, drift, item_drift, take_waiting};

pub async fn compare_keys(original: &mut Snapshot, replayed: &mut Snapshot, report: &mut Report) -> anyhow::Result<()> {
    walk(original, replayed, Snapshot::next, |old, new| {
        report.counts.keys += 1;
        report.counts.balances += new.timeline.balances.len() as u64;
        report.counts.blocked_keys += u64::from(new.is_blocked());
        if let Some(drift) = first_difference(old, new) {
            report.note(drift);
        }
    })
    .await
}

/// `client` is the original's.
pub async fn compare_items(
    client: &Client,
    original: &mut Snapshot,
    replayed: &mut Snapshot,
    report: &mut Report,
) -> anyhow::Result<()> {
    let mut absent = BTreeMap::new();
    walk(original, replayed, Snapshot::next_item, |old, new| {
        let is_absent = old.facts == ItemFacts::default() && old.damage.is_none();
        if !is_absent {
            let counts = report.counts.valued.get_or_insert_default();
            counts.items += 1;
            counts.values += new.values.len() as u64;
        }
        match first_item_difference(old, new) {
            Some(drift) if is_absent => _ = absent.insert(drift.key.item.clone(), drift),
            Some(drift) => report.note(drift),
            None => {}
        }
    })
    .await?;

    let waiting = take_waiting(client, original.position.commit, &mut absent).await?;
    if let Some(counts) = &mut report.counts.valued {
        counts.unvalued_items = waiting.len() as u64;
    }
    absent.into_values().for_each(|drift| report.note(drift));
    Ok(())
}

/// Visits whatever either snapshot has next, with the original's side and the new ledger's.
async fn walk<F: Default>(
    original: &mut Snapshot,
    replayed: &mut Snapshot,
    next: impl AsyncFn(&mut Snapshot) -> anyhow::Result<Option<KeyFacts<F>>>,
    mut visit: impl FnMut(KeyFacts<F>, F),
) -> anyhow::Result<()> {
    // What a snapshot says of a key: nothing, unless that key is its next.
    let take = async |key: &Key, ahead: &mut Option<KeyFacts<F>>, snapshot: &mut Snapshot| {
        let Some(found) = ahead.take_if(|ahead| ahead.key == *key) else { return Ok(KeyFacts::empty(key.clone())) };
        *ahead = next(snapshot).await?;
        anyhow::Ok(found)
    };
    let mut next_original = next(original).await?;
    let mut next_replayed = next(replayed).await?;
    while let Some(key) = next_original.iter().chain(&next_replayed).map(|next| next.key.clone()).min() {
        let old = take(&key, &mut next_original, original).await?;
        let new = take(&key, &mut next_replayed, replayed).await?;
        if let Some(damage) = new.damage {
            bail!("the new ledger is damaged at {key}: {}", damage.detail);
        }
        visit(old, new.facts);
    }
    Ok(())
}

fn first_difference(original: KeyFacts, replayed: Facts) -> Option<Drift> {
    let KeyFacts { key, facts: original, damage } = original;
    let difference = drift(&key, &replayed, &original, damage);
    if difference.is_some() || !replayed.is_blocked() {
        return difference;
    }
    // `drift` passes over a blocked key's frozen results, which the oracle cannot know. A replay reproduces them.
    drift(&key, &Facts { state: None, ..replayed }, &Facts { state: None, ..original }, None)
}

fn first_item_difference(original: KeyFacts<ItemFacts>, mut replayed: ItemFacts) -> Option<Drift> {
    let KeyFacts { key, facts: mut original, damage } = original;
    let difference = item_drift(&key, &replayed, &original, damage);
    if difference.is_some() || !replayed.is_blocked() {
        return difference;
    }
    // An item that was blocked before the original first valued it has nothing frozen. The copy valued it all along.
    let has_opening = original.state.as_ref().is_some_and(|state| state.opening != Quantity::ZERO);
    if !has_opening && original.values.is_empty() {
        return None;
    }
    // Otherwise a replay reproduces the frozen figures, which `item_drift` compares only for a ready item.
    for state in original.state.iter_mut().chain(&mut replayed.state) {
        state.status = Status::Ready;
    }
    item_drift(&key, &replayed, &original, None)
}
