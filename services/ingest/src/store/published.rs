//! What the ledger has said about one key or one item, read back from the outbox.
//!
//! The outbox has no index by key, which every write would pay for. None is needed: only a commit that holds one of
//! the key's records, settings or reruns can have changed it, and those are indexed.

use std::ops::Range;

use futures_util::TryStreamExt;
use refold_protocol::outbox::{self, Contents};
use refold_protocol::{Change, Commit, Facts, Instant, ItemFacts, Key, KeyChanges, Name};
use sqlx::{PgConnection, query_file, query_file_scalar};

use super::ledgers::Head;
use super::{LedgerId, items, reruns};

/// How to find what was said of a key, or of an item.
pub struct Trail {
    /// As its reruns name it.
    pub subject: Key,
    /// Those whose records, settings and reruns can have changed it.
    locations: Vec<Name>,
    /// Nothing was said up to this commit.
    after: Commit,
}

impl Trail {
    pub fn of_key(key: &Key) -> Self {
        Self { subject: key.clone(), locations: vec![key.location.clone()], after: 0 }
    }

    pub async fn of_item(db: &mut PgConnection, head: &Head, item: &Name) -> sqlx::Result<Self> {
        let subject = reruns::of_item(item.clone());
        let mut locations = items::locations(db, head.id, item).await?;
        locations.push(subject.location.clone());
        Ok(Self { subject, locations, after: head.unvalued_through() })
    }

    fn covers(&self, run: &KeyChanges) -> bool {
        match run.is_of_item() {
            true => reruns::is_of_item(&self.subject) && run.key.item == self.subject.item,
            false => run.key == self.subject,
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
    mut visit: impl FnMut(Said),
) -> sqlx::Result<Gaps> {
    let mut gaps = Gaps::default();
    let Trail { subject, locations, after } = trail;
    let mut commits =
        query_file!("sql/published/commits.sql", ledger, subject.item.as_str(), locations as _, after, through)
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
            match outbox::read(&row) {
                Ok(Contents::Events(of_keys)) => changes.extend(of_keys.into_iter().filter(|run| trail.covers(run))),
                Ok(Contents::Lost) => {}
                Err(cause) => gaps.note(commit, format!("an outbox row cannot be read, as {cause}")),
            }
        }
        if !changes.is_empty() {
            visit(Said { commit, committed_at, changes });
        }
    }
    Ok(gaps)
}

/// The key's facts as they stood after a commit.
pub async fn facts(db: &mut PgConnection, ledger: LedgerId, key: &Key, through: Commit) -> sqlx::Result<(Facts, Gaps)> {
    let mut facts = Facts::default();
    let gaps = replay(db, ledger, &Trail::of_key(key), through, |said| facts.apply_all(said.into_changes())).await?;
    Ok((facts, gaps))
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

/// The commits after which a replay of a key, or of a trail's subject, is not true: from its first lost events up to the rerun that made up
/// for them, or for ever.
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
