//! What the ledger has said in the past, read back from the outbox. A read that damage would falsify says so.

use refold_engine::{Page, Tail};
use refold_platform::Problem;
use refold_protocol::{Commit, Facts, ItemFacts, Key, Name};
use sqlx::PgConnection;

use crate::problems::damaged_history;
use crate::store::ledgers::Head;
use crate::store::published::{Gaps, Trail};
use crate::store::{keys, losses, published, reruns};

/// Counting this many records takes a few milliseconds.
const CHEAP_TO_COUNT: i64 = 100_000;

/// A key's facts after a commit.
pub async fn facts_at(db: &mut PgConnection, head: &Head, key: &Key, commit: Commit) -> Result<Facts, Problem> {
    let (facts, gaps) = published::facts(db, head.id, key, commit).await?;
    require_events(db, head, key, &gaps, commit).await?;
    Ok(facts)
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
    require_events(db, head, &trail.subject, &gaps, commit).await?;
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
/// counted if that is cheap, or if the key's events don't add up to its pages.
pub async fn require_records(db: &mut PgConnection, head: &Head, key: &Key) -> Result<(), Problem> {
    if head.records <= CHEAP_TO_COUNT || !events_agree_with_pages(db, head, key).await? {
        require_all_records(db, head).await?;
    }
    Ok(())
}

pub async fn require_all_records(db: &mut PgConnection, head: &Head) -> Result<(), Problem> {
    losses::census(db, head.id).await?.check().map_err(damaged_history)
}

async fn events_agree_with_pages(db: &mut PgConnection, head: &Head, key: &Key) -> sqlx::Result<bool> {
    let (published, _) = published::facts(db, head.id, key, head.commit).await?;
    let tail = keys::tail(db, head.id, key, Tail::ALL_PAGES).await?;
    Ok(Page::results(&tail.pages) == Ok(published.timeline) && tail.row.map(|row| row.state) == published.state)
}
