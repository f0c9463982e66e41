//! The whole ledger as NDJSON: its input, and its facts.

use axum::extract::State;
use axum::http::HeaderMap;
use axum::response::Response;
use futures_util::TryStreamExt;
use refold_engine::{KeyRow, Page, Tail};
use refold_platform::Problem;
use refold_platform::http::{KeyFilter, Path, Query, Sink, ndjson_type};
use refold_protocol::{
    Commit, Damage, FactLine, Facts, HistoryHeader, HistoryLine, Key, LedgerName, Position, SnapshotLine,
};
use serde::Deserialize;
use sqlx::PgConnection;
use utoipa::IntoParams;

use super::as_of::{self, AsOf};
use crate::problems::damaged_history;
use crate::state::Shared;
use crate::store::documents::{self, ContentId};
use crate::store::keys::KeyRange;
use crate::store::ledgers::Head;
use crate::store::{keys, ledgers, losses, movements, settings};
use crate::survey::survey;
use crate::{past, present};
use refold_api::ingest::Standing;

/// These bound a snapshot's memory. A key with more pages is read again by itself.
const KEYS_AT_ONCE: i64 = 64;
const PAGES_AT_ONCE: usize = 64;
const DOCUMENTS_AT_ONCE: i64 = 256;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Through {
    /// The last commit to include. The latest unless given.
    #[param(value_type = Option<i64>, minimum = 0)]
    through: Option<Commit>,
}

/// Stream all stored input
///
/// Each line has a `kind`: first `ledger`, with how many records and settings there must be; then each `settings` in
/// commit order; each `document` and then each `record`, by id and revision; and last `count`, the number of lines before it.
/// A document's lines are among the records too, with a cancel for each one that was withdrawn.
#[utoipa::path(get, path = "/v1/ledgers/{ledger}/history", tag = "read", params(Through),
    responses((status = OK, description = "NDJSON", content_type = "application/x-ndjson", body = String)))]
pub async fn get_history(
    State(ingest): Shared,
    headers: HeaderMap,
    Path(name): Path<LedgerName>,
    Query(query): Query<Through>,
) -> Result<Response, Problem> {
    let mut stream = ingest.streams.open(&name).await?;
    let head = ledgers::head(&mut stream.db, &name).await?;
    let through = as_of::standing(&mut stream.db, &head, "through", query.through.unwrap_or(head.commit)).await?;
    let commit = through.commit;
    let lost = losses::accepted_input(&mut stream.db, head.id, commit).await?;
    let header = HistoryHeader {
        name,
        time_zone: head.time_zone.clone(),
        commit,
        commit_id: through.commit_id,
        sequence: through.sequence,
        records: through.records,
        settings: through.settings,
        lost_records: lost.records,
        lost_settings: lost.settings,
    };
    Ok(stream.respond(ndjson_type(&headers), async move |mut db, mut sink| {
        sink.line(&HistoryLine::Ledger(header)).await?;
        {
            let mut changes = settings::history(&mut db, head.id, None, commit);
            while let Some(settings) = changes.try_next().await? {
                sink.line(&HistoryLine::Settings(settings)).await?;
            }
        }
        write_documents(&mut db, &head, commit, &mut sink).await?;
        let mut records = movements::history(&mut db, head.id, commit);
        while let Some(record) = records.try_next().await? {
            sink.line(&HistoryLine::Record(Box::new(record))).await?;
        }
        sink.end_with_count().await
    }))
}

async fn write_documents(db: &mut PgConnection, head: &Head, through: Commit, sink: &mut Sink) -> Result<(), Problem> {
    let mut last: Option<ContentId> = None;
    loop {
        let after = last.as_ref().map(|last| (&last.id, last.revision, last.variant));
        let mut contents = documents::following(db, head.id, None, through, after, DOCUMENTS_AT_ONCE).await?;
        contents.truncate(documents::at_once(&contents));
        for document in documents::read(db, head.id, &contents).await? {
            sink.line(&HistoryLine::Document(Box::new(document))).await?;
        }
        last = contents.pop();
        if last.is_none() {
            return Ok(());
        }
    }
}

/// Stream all facts at one commit
///
/// Each line has a `kind`: first `position`; then for each key in order its `balance`, `alert`, `recovery`,
/// `shortage` and `key` facts; and last `count`, the number of lines before it. A `damaged` line before a key's facts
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
        let mut after = None;
        loop {
            let range = KeyRange { filter: &KeyFilter::default(), after: after.as_ref(), limit: KEYS_AT_ONCE };
            let keys = keys::known(&mut db, head.id, range).await?;
            if as_of.is_given() {
                write_published(&mut db, &head, &keys, commit, &mut sink).await?;
            } else {
                write_stored(&mut db, &head, &keys, &mut sink).await?;
            }
            after = keys.last().cloned();
            if after.is_none() {
                return sink.end_with_count().await;
            }
        }
    }))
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
            write_facts(sink, &key, Facts { state: Some(state), shortage, timeline }).await?;
        }
    }
    Ok(())
}

async fn write_published(
    db: &mut PgConnection,
    head: &Head,
    keys: &[Key],
    through: Commit,
    sink: &mut Sink,
) -> Result<(), Problem> {
    for key in keys {
        write_facts(sink, key, past::facts_at(db, head, key, through).await?).await?;
    }
    Ok(())
}

async fn write_facts(sink: &mut Sink, key: &Key, facts: Facts) -> Result<(), Problem> {
    for change in facts.into_changes() {
        sink.line(&FactLine::new(key.clone(), &change)).await?;
    }
    Ok(())
}
