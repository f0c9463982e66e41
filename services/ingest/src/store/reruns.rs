//! The rerun queue, as people use it: enqueue, list, retry, dismiss.

use refold_api::ingest::{MergedRerun, Rerun, RerunAction, RerunState, RerunsQueued, Serial};
use refold_platform::http::KeyFilter;
use refold_protocol::{Commit, Day, Instant, Key, LedgerName, Name};
use sqlx::types::Json;
use sqlx::{PgConnection, query, query_file_as, query_file_scalar};

use super::json::MergedRequest;
use super::keys::{self, KeyRange};
use super::ledgers::Head;
use super::{LedgerId, column, items, next_ids};

/// A reply lists no more.
const MAX_LISTED: usize = 10_000;
const AT_ONCE: i64 = 10_000;

#[derive(Clone, Copy)]
pub struct NewRerun<'a> {
    pub action: RerunAction,
    pub from: Option<Day>,
    pub movement: Option<&'a Name>,
    pub reason: Option<&'a str>,
    pub sender: Option<&'a LedgerName>,
}

impl<'a> NewRerun<'a> {
    /// A rebuild from the beginning.
    pub fn rebuild(reason: &'a str, sender: Option<&'a LedgerName>) -> Self {
        Self { action: RerunAction::Rebuild, from: None, movement: None, reason: Some(reason), sender }
    }
}

/// The key under which an item's own reruns are stored. Its location is shown as `*`, but a real one may be named so.
pub fn of_item(item: Name) -> Key {
    Key { item, location: Name::stored("") }
}

pub fn is_of_item(key: &Key) -> bool {
    key.location.as_str().is_empty()
}

/// As people see it.
pub fn shown(key: Key) -> Key {
    if is_of_item(&key) { Key::whole_item(key.item) } else { key }
}

struct RerunRow {
    id: Serial,
    state: RerunState,
    action: RerunAction,
    item: Name,
    location: Name,
    from_day: Option<Day>,
    movement: Option<Name>,
    reason: Option<String>,
    sender: Option<String>,
    requested_at: Instant,
    merged: Json<Vec<MergedRequest>>,
    attempts: i32,
    error: Option<String>,
    finished_at: Option<Instant>,
    commit: Option<Commit>,
    events: Option<i64>,
    locked_day_changed: Option<Day>,
    dismissed_by: Option<String>,
    dismissed_reason: Option<String>,
}

impl RerunRow {
    fn read(self) -> sqlx::Result<Rerun> {
        let merged = self.merged.0.into_iter().map(MergedRerun::try_from).collect::<Result<_, _>>();
        let Key { item, location } = shown(Key { item: self.item, location: self.location });
        Ok(Rerun {
            id: self.id,
            state: self.state,
            action: self.action,
            item,
            location,
            from: self.from_day,
            movement: self.movement,
            reason: self.reason,
            sender: self.sender,
            requested_at: self.requested_at,
            merged: merged.map_err(|invalid| sqlx::Error::Decode(invalid.into()))?,
            attempts: self.attempts,
            error: self.error,
            finished_at: self.finished_at,
            commit: self.commit,
            events: self.events,
            locked_day_changed: self.locked_day_changed,
            dismissed_by: self.dismissed_by,
            dismissed_reason: self.dismissed_reason,
        })
    }
}

/// Queues a rerun for each of the sorted keys, or merges it into the one that waits unclaimed. Gives their ids.
pub async fn enqueue(
    db: &mut PgConnection,
    ledger: LedgerId,
    keys: &[Key],
    new: NewRerun<'_>,
) -> sqlx::Result<Vec<i64>> {
    if keys.is_empty() {
        return Ok(Vec::new());
    }
    let request = MergedRequest {
        action: new.action.to_string(),
        from: new.from,
        movement: new.movement.map(Name::to_string),
        reason: new.reason.map(String::from),
        sender: new.sender.map(LedgerName::to_string),
        requested_at: Instant::now(),
    };
    let ids = next_ids(db, "ledger.reruns", keys.len()).await?;
    query_file_scalar!(
        "sql/reruns/enqueue.sql",
        ledger,
        column(keys, |key| &key.item) as _,
        column(keys, |key| &key.location) as _,
        new.action.as_str(),
        new.from,
        new.movement.map(Name::as_str),
        new.reason,
        new.sender.map(LedgerName::as_str),
        Json([request]) as _,
        &ids,
    )
    .fetch_all(db)
    .await
}

/// The same, for every key that matches a filter, and then for every item that does.
pub async fn enqueue_matching(
    db: &mut PgConnection,
    head: &Head,
    filter: &KeyFilter,
    new: NewRerun<'_>,
) -> sqlx::Result<RerunsQueued> {
    let mut ids = enqueue_keys(db, head.id, filter, new).await?;
    if head.valuation().is_some() && filter.takes_whole_items() {
        ids.extend(enqueue_items(db, head.id, filter.item.as_ref(), new).await?);
    }
    queued(db, head.id, &ids).await
}

async fn enqueue_keys(
    db: &mut PgConnection,
    ledger: LedgerId,
    filter: &KeyFilter,
    new: NewRerun<'_>,
) -> sqlx::Result<Vec<i64>> {
    let mut ids = Vec::new();
    let mut after = None;
    loop {
        let mut keys = keys::known(db, ledger, KeyRange { filter, after: after.as_ref(), limit: AT_ONCE }).await?;
        ids.extend(enqueue(db, ledger, &keys, new).await?);
        after = keys.pop();
        if after.is_none() {
            return Ok(ids);
        }
    }
}

pub async fn enqueue_items(
    db: &mut PgConnection,
    ledger: LedgerId,
    only: Option<&Name>,
    new: NewRerun<'_>,
) -> sqlx::Result<Vec<i64>> {
    let mut ids = Vec::new();
    let mut after = None;
    loop {
        let items = items::known(db, ledger, only, after.as_ref(), AT_ONCE).await?;
        let mut keys: Vec<_> = items.into_iter().map(of_item).collect();
        ids.extend(enqueue(db, ledger, &keys, new).await?);
        after = keys.pop().map(|last| last.item);
        if after.is_none() {
            return Ok(ids);
        }
    }
}

pub async fn queued(db: &mut PgConnection, ledger: LedgerId, ids: &[i64]) -> sqlx::Result<RerunsQueued> {
    let data = by_ids(db, ledger, &ids[..ids.len().min(MAX_LISTED)]).await?;
    Ok(RerunsQueued { data, count: ids.len() as i64 })
}

async fn by_ids(db: &mut PgConnection, ledger: LedgerId, ids: &[i64]) -> sqlx::Result<Vec<Rerun>> {
    let rows = query_file_as!(RerunRow, "sql/reruns/by_ids.sql", ledger, ids).fetch_all(db).await?;
    rows.into_iter().map(RerunRow::read).collect()
}

pub async fn get(db: &mut PgConnection, ledger: LedgerId, id: i64) -> sqlx::Result<Option<Rerun>> {
    Ok(by_ids(db, ledger, &[id]).await?.pop())
}

pub async fn list(
    db: &mut PgConnection,
    ledger: LedgerId,
    keys: &KeyFilter,
    state: Option<RerunState>,
    after: i64,
    limit: i64,
) -> sqlx::Result<Vec<Rerun>> {
    let item = keys.item.as_ref().map(Name::as_str);
    let location = keys.location.as_ref().map(Name::as_str);
    let state = state.map(RerunState::as_str);
    let rows = query_file_as!(RerunRow, "sql/reruns/list.sql", ledger, item, location, state, after, limit);
    rows.fetch_all(db).await?.into_iter().map(RerunRow::read).collect()
}

/// False unless it was dead.
pub async fn retry(db: &mut PgConnection, ledger: LedgerId, id: i64) -> sqlx::Result<bool> {
    let update = query!(
        "UPDATE ledger.reruns SET state = 'pending', attempts = 0, due_at = now(), finished_at = NULL
         WHERE ledger = $1 AND id = $2 AND state = 'dead'",
        ledger,
        id,
    );
    Ok(update.execute(db).await?.rows_affected() > 0)
}

/// False unless it was dead or pending.
pub async fn dismiss(
    db: &mut PgConnection,
    ledger: LedgerId,
    id: i64,
    by: Option<&LedgerName>,
    reason: Option<&str>,
) -> sqlx::Result<bool> {
    let update = query!(
        "UPDATE ledger.reruns SET state = 'dismissed', finished_at = now(), dismissed_by = $3, dismissed_reason = $4
         WHERE ledger = $1 AND id = $2 AND state IN ('dead', 'pending')",
        ledger,
        id,
        by.map(LedgerName::as_str),
        reason,
    );
    Ok(update.execute(db).await?.rows_affected() > 0)
}
