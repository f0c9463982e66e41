//! All of a ledger's facts, as NDJSON.

use axum::extract::State;
use axum::http::HeaderMap;
use axum::response::Response;
use futures_util::TryStreamExt;
use refold_api::ingest::Standing;
use refold_engine::{KeyRow, Page, Span, Tail};
use refold_platform::Problem;
use refold_platform::http::{KeyFilter, Path, Query, Sink, ndjson_type};
use refold_protocol::{Change, Commit, Damage, FactLine, Facts, Key, LedgerName, Name, Position, SnapshotLine};
use sqlx::PgConnection;

use super::as_of::AsOf;
use crate::past::Slices;
use crate::problems::damaged_history;
use crate::state::Shared;
use crate::store::keys::KeyRange;
use crate::store::ledgers::Head;
use crate::store::{items, keys, ledgers, losses};
use crate::survey::survey;
use crate::{past, present};

/// These bound a snapshot's memory. A key with more pages is read again by itself.
const KEYS_AT_ONCE: i64 = 64;
const PAGES_AT_ONCE: usize = 64;

/// Stream all facts at one commit
///
/// Each line has a `kind`: first `position`; then for each key in order its `balance`, `alert`, `recovery`,
/// `shortage` and `key` facts; with valuation, for each item in order its `value` and `item` facts; and last `count`,
/// the number of lines before it. A `damaged` line before a key's facts, or a `damaged_item` line before an item's,
/// says that its row or its pages are missing, cannot be read, or disagree with themselves.
#[utoipa::path(get, path = "/v1/ledgers/{ledger}/snapshot", tag = "read", params(AsOf),
    responses((status = OK, description = "NDJSON", content_type = "application/x-ndjson", body = String)))]
pub async fn get_snapshot(
    State(ingest): Shared,
    headers: HeaderMap,
    Path(name): Path<LedgerName>,
    Query(as_of): Query<AsOf>,
) -> Result<Response, Problem> {
    let mut stream = ingest.streams.open(&name).await?;
    let head = ledgers::head(&mut stream.db, &name).await?;
    let Standing { commit, commit_id, sequence, .. } = as_of.resolve(&mut stream.db, &head).await?;
    if as_of.is_given() {
        require_whole(&mut stream.db, &head, commit).await?;
    }
    let position = Position { commit, commit_id, sequence, settled: true, ..Position::default() };
    Ok(stream.respond(ndjson_type(&headers), async move |mut db, mut sink| {
        sink.line(&SnapshotLine::Position(position)).await?;
        let past = as_of.is_given().then_some(commit);
        write_keys(&mut db, &head, past, &mut sink).await?;
        if head.valuation_at(commit).is_some() {
            write_items(&mut db, &head, past, &mut sink).await?;
        }
        sink.end_with_count().await
    }))
}

async fn write_keys(db: &mut PgConnection, head: &Head, past: Option<Commit>, sink: &mut Sink) -> Result<(), Problem> {
    let limit = if past.is_some() { Slices::MAX_KEYS as i64 } else { KEYS_AT_ONCE };
    let mut slices = Slices::new();
    let mut after = None;
    loop {
        let range = KeyRange { filter: &KeyFilter::default(), after: after.as_ref(), limit };
        let mut keys = keys::known(db, head.id, range).await?;
        match past {
            Some(commit) => write_published(db, head, &keys, commit, &mut slices, sink).await?,
            None => write_stored(db, head, &keys, sink).await?,
        }
        after = keys.pop();
        if after.is_none() {
            return Ok(());
        }
    }
}

async fn write_items(db: &mut PgConnection, head: &Head, past: Option<Commit>, sink: &mut Sink) -> Result<(), Problem> {
    let mut after = None;
    loop {
        let mut items = items::known(db, head.id, None, after.as_ref(), KEYS_AT_ONCE).await?;
        match past {
            Some(commit) => write_published_items(db, head, &items, commit, sink).await?,
            None => write_stored_items(db, head, &items, sink).await?,
        }
        after = items.pop();
        if after.is_none() {
            return Ok(());
        }
    }
}

/// Refuses a snapshot of the past, while it still can, if something up to that commit is lost.
async fn require_whole(db: &mut PgConnection, head: &Head, through: Commit) -> Result<(), Problem> {
    let survey = survey(db, head).await?;
    if survey.missing_commits > 0 {
        return Err(damaged_history("rows of ledger.commits are missing"));
    }
    if let Some((commit, damage)) = survey.commits.range(..=through).next() {
        return Err(damaged_history(damage.loss(*commit).detail));
    }
    match losses::events_accepted_since(db, head.id, through).await? {
        Some(lost) => Err(damaged_history(format!("events of commit {lost} are lost, and were restated only later"))),
        None => Ok(()),
    }
}

async fn write_stored(db: &mut PgConnection, head: &Head, keys: &[Key], sink: &mut Sink) -> Result<(), Problem> {
    let wanted: Vec<_> = keys.iter().map(|key| (key.clone(), PAGES_AT_ONCE)).collect();
    for (key, mut tail) in keys::tails(db, head.id, &wanted).await? {
        if !tail.is_whole {
            tail = keys::tail(db, head.id, &key, Tail::ALL_PAGES).await?;
        }
        let timeline = Page::results(&tail.pages);
        let damage = match &timeline {
            Ok(_) => present::find_damage(db, head.id, &key, &tail).await?,
            Err(page) => Some(page.clone().into()),
        };
        if let Some(damage) = damage {
            let line = Damage { key: key.clone(), day: damage.day(), detail: damage.to_string() };
            sink.line(&SnapshotLine::Damaged(line)).await?;
        }
        if let Some(KeyRow { state, shortage }) = tail.row {
            let timeline = timeline.unwrap_or_default();
            write_facts(sink, &key, Facts { state: Some(state), shortage, timeline }.into_changes()).await?;
        }
    }
    Ok(())
}

async fn write_published(
    db: &mut PgConnection,
    head: &Head,
    mut keys: &[Key],
    through: Commit,
    slices: &mut Slices,
    sink: &mut Sink,
) -> Result<(), Problem> {
    while !keys.is_empty() {
        let slice = slices.next(db, head, keys, through).await?;
        let rest = &keys[slice.len()..];
        for (key, facts) in keys.iter().zip(slice) {
            write_facts(sink, key, facts.into_changes()).await?;
        }
        keys = rest;
    }
    Ok(())
}

async fn write_stored_items(
    db: &mut PgConnection,
    head: &Head,
    items: &[Name],
    sink: &mut Sink,
) -> Result<(), Problem> {
    let mut tails = items::within(db, head.id, items, Span::ALL);
    while let Some((item, tail)) = tails.try_next().await? {
        let key = Key::whole_item(item);
        if let Err(damage) = tail.audit() {
            let line = Damage { key: key.clone(), day: damage.day(), detail: damage.to_string() };
            sink.line(&SnapshotLine::DamagedItem(line)).await?;
        }
        write_facts(sink, &key, tail.facts().unwrap_or_default().into_changes()).await?;
    }
    Ok(())
}

async fn write_published_items(
    db: &mut PgConnection,
    head: &Head,
    items: &[Name],
    through: Commit,
    sink: &mut Sink,
) -> Result<(), Problem> {
    for item in items {
        let facts = past::item_facts_at(db, head, item, through).await?;
        write_facts(sink, &Key::whole_item(item.clone()), facts.into_changes()).await?;
    }
    Ok(())
}

async fn write_facts(sink: &mut Sink, key: &Key, facts: impl Iterator<Item = Change>) -> Result<(), Problem> {
    for change in facts {
        sink.line(&FactLine::new(key.clone(), &change)).await?;
    }
    Ok(())
}
