//! What the ledger has said about one key or one item, read back from the outbox.
//!
//! The outbox has no index by key, which every write would pay for. None is needed: only a commit that holds one of
//! the key's records, settings or reruns can have changed it, and those are indexed. A key that has been corrected
//! often is replayed from its last checkpoint.

use std::ops::Range;

use futures_util::TryStreamExt;
use itertools::Itertools;
use refold_engine::Shift;
use refold_protocol::outbox::{self, Contents};
use refold_protocol::{Change, Commit, Facts, Instant, ItemFacts, Key, KeyChanges, Name};
use sqlx::{PgConnection, query_file, query_file_scalar};

use super::ledgers::Head;
use super::{LedgerId, checkpoints, column, items, reruns};

/// How to find what was said of some keys, or of an item.
pub struct Trail {
    /// Those whose records, settings and reruns can have changed it. Sorted, and at least one.
    keys: Vec<Key>,
    /// Only what was said after this commit is wanted.
    after: Commit,
}

impl Trail {
    pub fn of_key(key: &Key, after: Commit) -> Self {
        Self { keys: vec![key.clone()], after }
    }

    pub async fn of_item(db: &mut PgConnection, head: &Head, item: &Name) -> sqlx::Result<Self> {
        let locations = items::locations(db, head.id, item).await?.into_iter().sorted();
        let mut keys = vec![reruns::of_item(item.clone())];
        keys.extend(locations.map(|location| Key { item: item.clone(), location }));
        Ok(Self { keys, after: head.unvalued_through() })
    }

    /// The key or the item, as its reruns name it.
    pub fn subject(&self) -> &Key {
        &self.keys[0]
    }

    fn covers(&self, run: &KeyChanges) -> bool {
        match reruns::is_of_item(self.subject()) {
            true => run.is_of_item() && run.key.item == self.subject().item,
            false => !run.is_of_item() && self.keys.binary_search(&run.key).is_ok(),
        }
    }
}

/// What one commit said of it.
pub struct Said {
    pub commit: Commit,
    pub committed_at: Instant,
    pub changes: Vec<KeyChanges>,
}

impl Said {
    pub fn into_changes(self) -> impl Iterator<Item = Change> {
        self.changes.into_iter().flat_map(|run| run.changes)
    }
}

/// What a replay had to do without. Its result is true only once [`Self::check`] has passed.
#[derive(Default)]
#[must_use]
pub struct Gaps {
    damage: Option<DamagedCommit>,
    /// The commits whose events an admin has accepted as lost.
    pub lost_commits: Vec<Commit>,
}

#[derive(Clone, Debug, thiserror::Error)]
#[error("the events of commit {commit} cannot be read back: {cause}")]
pub struct DamagedCommit {
    commit: Commit,
    cause: String,
}

impl Gaps {
    pub fn check(&self) -> Result<(), DamagedCommit> {
        self.damage.clone().map_or(Ok(()), Err)
    }

    pub fn is_empty(&self) -> bool {
        self.damage.is_none() && self.lost_commits.is_empty()
    }

    fn note(&mut self, commit: Commit, cause: String) {
        self.damage.get_or_insert(DamagedCommit { commit, cause });
    }
}

/// Gives `visit` each commit up to `through` that said something of it, in order.
pub async fn replay(
    db: &mut PgConnection,
    ledger: LedgerId,
    trail: &Trail,
    through: Commit,
    visit: impl FnMut(Said),
) -> sqlx::Result<Gaps> {
    Ok(replay_some(db, ledger, trail, through, usize::MAX, visit).await?.gaps)
}

pub struct Replayed {
    pub gaps: Gaps,
    /// Above the most that were allowed, if it stopped early.
    pub events: usize,
}

/// The same, but it stops before the commit with which there would be more than `max_events`.
pub async fn replay_some(
    db: &mut PgConnection,
    ledger: LedgerId,
    trail: &Trail,
    through: Commit,
    max_events: usize,
    mut visit: impl FnMut(Said),
) -> sqlx::Result<Replayed> {
    let mut gaps = Gaps::default();
    let mut events = 0;
    let items = column(&trail.keys, |key| key.item.as_str());
    let locations = column(&trail.keys, |key| key.location.as_str());
    let mut commits = query_file!(
        "sql/published/commits.sql",
        ledger,
        &items as _,
        locations as _,
        trail.after,
        through,
        items[0],
        items[items.len() - 1],
    )
    .fetch(db);
    while let Some(found) = commits.try_next().await? {
        let commit = found.commit;
        let Some(committed_at) = found.committed_at else {
            gaps.note(commit, "the commit's own row is missing".into());
            continue;
        };
        if found.missing_events != Some(0) {
            gaps.note(commit, "an outbox row is missing".into());
        }
        if found.is_lost {
            gaps.lost_commits.push(commit);
        }
        let mut changes = Vec::new();
        for row in found.rows.unwrap_or_default() {
            let earlier_runs = changes.len();
            match outbox::read(&row) {
                Ok(Contents::Events(of_keys)) => changes.extend(of_keys.into_iter().filter(|run| trail.covers(run))),
                Ok(Contents::Lost) => {}
                Err(cause) => gaps.note(commit, format!("an outbox row cannot be read, as {cause}")),
            }
            events += changes[earlier_runs..].iter().map(|run| run.changes.len()).sum::<usize>();
            if events > max_events {
                return Ok(Replayed { gaps, events });
            }
        }
        if !changes.is_empty() {
            visit(Said { commit, committed_at, changes });
        }
    }
    Ok(Replayed { gaps, events })
}

/// The key's facts as they stood after a commit.
pub async fn facts(db: &mut PgConnection, ledger: LedgerId, key: &Key, through: Commit) -> sqlx::Result<(Facts, Gaps)> {
    let (after, mut facts) = checkpoints::last(db, ledger, key, through).await?;
    let trail = Trail::of_key(key, after);
    let gaps = replay(db, ledger, &trail, through, |said| facts.apply_all(said.into_changes())).await?;
    Ok((facts, gaps))
}

/// Gives `visit` the shift of each commit up to the head that said something of the key, in order.
pub async fn shifts(db: &mut PgConnection, head: &Head, key: &Key, mut visit: impl FnMut(Shift)) -> sqlx::Result<Gaps> {
    let reached = checkpoints::shifts(db, head.id, key, &mut visit).await?;
    let (after, mut facts) = checkpoints::last(db, head.id, key, reached).await?;
    let hear = |Said { commit, committed_at, changes }| {
        let shift = Shift::apply(&mut facts, commit, committed_at, changes);
        if commit > reached {
            visit(shift);
        }
    };
    replay(db, head.id, &Trail::of_key(key, after), head.commit, hear).await
}

/// The facts of each of some sorted keys. It reads each outbox row once for all of them, and no checkpoint.
pub async fn facts_together(
    db: &mut PgConnection,
    ledger: LedgerId,
    keys: &[Key],
    through: Commit,
    max_events: usize,
) -> sqlx::Result<(Vec<Facts>, Replayed)> {
    let mut facts = vec![Facts::default(); keys.len()];
    let hear = |said: Said| {
        for run in said.changes {
            facts[keys.partition_point(|key| *key < run.key)].apply_all(run.changes);
        }
    };
    let replayed = replay_some(db, ledger, &Trail { keys: keys.to_vec(), after: 0 }, through, max_events, hear).await?;
    Ok((facts, replayed))
}

pub async fn item_facts(
    db: &mut PgConnection,
    ledger: LedgerId,
    trail: &Trail,
    through: Commit,
) -> sqlx::Result<(ItemFacts, Gaps)> {
    let mut facts = ItemFacts::default();
    let gaps = replay(db, ledger, trail, through, |said| facts.apply_all(said.into_changes())).await?;
    Ok((facts, gaps))
}

/// The commits after which a replay of a key, or of a trail's subject, is not true: from its first lost events up to
/// the rerun that made up for them, or for ever.
pub async fn untrue_commits(
    db: &mut PgConnection,
    ledger: LedgerId,
    key: &Key,
    gaps: &Gaps,
) -> sqlx::Result<Range<Commit>> {
    let Some(&first_lost) = gaps.lost_commits.first() else { return Ok(Range::default()) };
    let healed_at = query_file_scalar!(
        "sql/published/healed_at.sql",
        ledger,
        key.item.as_str(),
        key.location.as_str(),
        &gaps.lost_commits,
    );
    Ok(first_lost..healed_at.fetch_one(db).await?.unwrap_or(Commit::MAX))
}
