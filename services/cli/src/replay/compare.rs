//! Walks the two ledgers' snapshots in key order, and notes where each key first differs.

use anyhow::bail;
use refold_protocol::{Facts, Key};

use super::report::{Difference, Report};
use crate::streams::{KeyFacts, Snapshot};
use crate::verify::{Drift, drift};

pub async fn compare(mut original: Snapshot, mut replayed: Snapshot, report: &mut Report) -> anyhow::Result<()> {
    let mut next_original = original.next().await?;
    let mut next_replayed = replayed.next().await?;
    while let Some(key) = next_original.iter().chain(&next_replayed).map(|next| next.key.clone()).min() {
        let old = take(&key, &mut next_original, &mut original).await?;
        let new = take(&key, &mut next_replayed, &mut replayed).await?;
        if let Some(damage) = new.damage {
            bail!("the new ledger is damaged at {key}: {}", damage.detail);
        }
        report.counts.keys += 1;
        report.counts.balances += new.facts.timeline.balances.len() as u64;
        report.counts.blocked_keys += u64::from(new.facts.is_blocked());
        if let Some(Drift { key, fact, day, expected, actual }) = first_difference(old, new.facts) {
            report.note(Difference { key, fact, day, original: actual, replayed: expected });
        }
    }
    Ok(())
}

/// What a snapshot says of a key: nothing, unless that key is its next.
async fn take(key: &Key, next: &mut Option<KeyFacts>, snapshot: &mut Snapshot) -> anyhow::Result<KeyFacts> {
    let Some(found) = next.take_if(|next| next.key == *key) else {
        return Ok(KeyFacts { key: key.clone(), facts: Facts::default(), damage: None });
    };
    *next = snapshot.next().await?;
    Ok(found)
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
