//! What the ledger has said in the past, read back from the outbox. A read that damage would falsify says so.

use refold_engine::{Page, Tail};
use refold_platform::Problem;
use refold_protocol::{Commit, Facts, ItemFacts, Key, Name};
use sqlx::PgConnection;

use crate::problems::damaged_history;
use crate::store::ledgers::Head;
use crate::store::published::{Gaps, Trail};
use crate::store::{checkpoints, keys, losses, published, reruns};

/// Counting this many records takes a few milliseconds.
const CHEAP_TO_COUNT: i64 = 100_000;

/// A key's facts after a commit.
pub async fn facts_at(db: &mut PgConnection, head: &Head, key: &Key, commit: Commit) -> Result<Facts, Problem> {
    let (facts, gaps) = published::facts(db, head.id, key, commit).await?;
    require_events(db, head, key, &gaps, commit).await?;
    Ok(facts)
}

/// Reads the past of many keys, in slices that grow and shrink with the keys' events.
pub struct Slices {
    size: usize,
}

impl Slices {
    pub const MAX_KEYS: usize = 1_024;
    /// Bounds a slice's memory.
    const MAX_EVENTS: usize = 200_000;

    pub fn new() -> Self {
        Self { size: 64 }
    }

    /// The facts of the first few of some sorted keys, after a commit.
    pub async fn next(
        &mut self,
        db: &mut PgConnection,
        head: &Head,
        keys: &[Key],
        commit: Commit,
    ) -> Result<Vec<Facts>, Problem> {
        // A key with checkpoints is quicker by itself.
        let checkpointed = checkpoints::first_key_from(db, head.id, &keys[0]).await?;
        let plain = checkpointed.map_or(keys.len(), |checkpointed| keys.partition_point(|key| *key < checkpointed));
        while self.size.min(plain) > 1 {
            let slice = &keys[..self.size.min(plain)];
            let (facts, replayed) = published::facts_together(db, head.id, slice, commit, Self::MAX_EVENTS).await?;
            // Whether a gap matters differs from key to key.
            if !replayed.gaps.is_empty() {
                self.size = 1;
                break;
            }
            let half_full = slice.len() * Self::MAX_EVENTS / (2 * replayed.events).max(1);
            self.size = half_full.clamp(1, Self::MAX_KEYS.min(self.size * 4));
            if replayed.events <= Self::MAX_EVENTS {
                return Ok(facts);
            }
        }
        self.size = self.size.max(2);
        Ok(vec![facts_at(db, head, &keys[0], commit).await?])
    }
}

/// An item's facts after a commit.
pub async fn item_facts_at(
    db: &mut PgConnection,
    head: &Head,
    item: &Name,
    commit: Commit,
) -> Result<ItemFacts, Problem> {
    let trail = Trail::of_item(db, head, item).await?;
    let (facts, gaps) = published::item_facts(db, head.id, &trail, commit).await?;
    require_events(db, head, trail.subject(), &gaps, commit).await?;
    Ok(facts)
}

/// Refuses a replay up to `commit` that had to do without events, unless they have been made up for by then.
pub async fn require_events(
    db: &mut PgConnection,
    head: &Head,
    key: &Key,
    gaps: &Gaps,
    commit: Commit,
) -> Result<(), Problem> {
    gaps.check().map_err(damaged_history)?;
    let untrue = published::untrue_commits(db, head.id, key, gaps).await?;
    if untrue.contains(&commit) {
        let lost = untrue.start;
        let key = reruns::shown(key.clone());
        return Err(damaged_history(format!(
            "events of commit {lost} are lost, and no rebuild had restated {key} by commit {commit}"
        )));
    }
    Ok(())
}

/// A replay finds a key's commits by its records, and so would pass over one whose record is lost. The records are
/// counted if that is cheap, or if the key's events don't add up to its pages. `published` is the key at the head.
pub async fn require_records(db: &mut PgConnection, head: &Head, key: &Key, published: &Facts) -> Result<(), Problem> {
    if head.records <= CHEAP_TO_COUNT || !agrees_with_pages(db, head, key, published).await? {
        require_all_records(db, head).await?;
    }
    Ok(())
}

/// The same, for a caller that has no use for the key's present facts.
pub async fn require_records_of(db: &mut PgConnection, head: &Head, key: &Key) -> Result<(), Problem> {
    if head.records <= CHEAP_TO_COUNT {
        return require_all_records(db, head).await;
    }
    let (published, _) = published::facts(db, head.id, key, head.commit).await?;
    require_records(db, head, key, &published).await
}

pub async fn require_all_records(db: &mut PgConnection, head: &Head) -> Result<(), Problem> {
    losses::census(db, head.id).await?.check().map_err(damaged_history)
}

async fn agrees_with_pages(db: &mut PgConnection, head: &Head, key: &Key, published: &Facts) -> sqlx::Result<bool> {
    let tail = keys::tail(db, head.id, key, Tail::ALL_PAGES).await?;
    let has_same_state = tail.row.map(|row| row.state) == published.state;
    Ok(has_same_state && Page::results(&tail.pages).as_ref() == Ok(&published.timeline))
}
