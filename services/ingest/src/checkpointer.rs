//! Makes checkpoints for the keys that corrections restate, in the background and at no cost to the write.
//!
//! It keeps no count for each key, which a restart or another replica would spoil. Instead it samples the events of
//! deep corrections, so a key is looked at about as often as it is due.

use std::collections::BTreeSet;

use refold_engine::{Checkpoint, CheckpointMaker};
use refold_platform::Problem;
use refold_protocol::outbox::{self, Contents};
use refold_protocol::{Key, LedgerName, Sequence};
use sqlx::{PgConnection, PgPool};

use crate::past;
use crate::store::ledgers::Head;
use crate::store::published::{self, Said, Trail};
use crate::store::{self, checkpoints, ledgers};
use crate::writer::Samples;

/// A key with a shorter run in the sampled row was not corrected deeply.
const LONG_RUN: usize = 64;
/// Bounds the time and the memory for one key. Its next turn goes on from there.
const MAX_EVENTS: usize = 2_000_000;

pub async fn run(pool: PgPool, samples: &Samples) {
    loop {
        for (ledger, events) in samples.take().await {
            if let Err(problem) = look_at(&pool, &ledger, &events).await {
                tracing::debug!(%ledger, error = problem.detail, "no checkpoints were made this time");
            }
        }
    }
}

/// It reads and stores in one transaction, so that a restore cannot come between the two.
async fn look_at(pool: &PgPool, ledger: &LedgerName, events: &[Sequence]) -> Result<(), Problem> {
    let mut db = pool.begin_with("BEGIN ISOLATION LEVEL REPEATABLE READ").await?;
    let head = ledgers::head(&mut db, ledger).await?;
    let mut has_stored = false;
    for key in corrected_keys(&mut db, &head, events).await? {
        for checkpoint in next_checkpoints(&mut db, &head, &key).await? {
            checkpoints::store(&mut db, head.id, &key, &checkpoint).await?;
            has_stored = true;
        }
    }
    // A replay passes over the commit of a lost record. A checkpoint would do so even once the record is back.
    if has_stored {
        past::require_all_records(&mut db, &head).await?;
    }
    Ok(db.commit().await?)
}

async fn corrected_keys(db: &mut PgConnection, head: &Head, events: &[Sequence]) -> sqlx::Result<BTreeSet<Key>> {
    let mut keys = BTreeSet::new();
    for event in events {
        let row = store::outbox::holding(db, head.id, *event).await?;
        if let Ok(Contents::Events(runs)) = outbox::read(&row.unwrap_or_default()) {
            let long_runs = runs.into_iter().filter(|run| run.changes.len() >= LONG_RUN && !run.is_of_item());
            keys.extend(long_runs.map(|run| run.key));
        }
    }
    Ok(keys)
}

/// None, if any of the key's events since its last checkpoint are damaged or lost.
async fn next_checkpoints(db: &mut PgConnection, head: &Head, key: &Key) -> sqlx::Result<Vec<Checkpoint>> {
    let (after, facts) = checkpoints::last(db, head.id, key, head.commit).await?;
    let mut maker = CheckpointMaker::new(key.clone(), after, facts);
    let mut made = Vec::new();
    let hear = |Said { commit, committed_at, changes }| made.extend(maker.hear(commit, committed_at, changes));
    let replayed =
        published::replay_some(db, head.id, &Trail::of_key(key, after), head.commit, MAX_EVENTS, hear).await?;
    Ok(if replayed.gaps.is_empty() { made } else { Vec::new() })
}
