//! The whole ledger as NDJSON: its input, and its facts.

use axum::extract::State;
use axum::response::Response;
use futures_util::TryStreamExt;
use refold_engine::{DamagedPage, Page, audit};
use refold_platform::Problem;
use refold_platform::http::{KeyFilter, NDJSON, Path, Query, Sink};
use refold_protocol::{
    Commit, Damage, FactLine, Facts, HistoryHeader, HistoryLine, Key, LedgerName, Position, SnapshotLine,
};
use serde::Deserialize;
use sqlx::PgConnection;
use utoipa::IntoParams;

use super::Shared;
use super::as_of::{self, AsOf};
use super::replies::Standing;
use crate::store::keys::StoredKey;
use crate::store::{LedgerId, keys, ledgers, movements, published, settings};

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
/// commit order; each `record` by id and revision; and last `count`, the number of lines before it.
#[utoipa::path(get, path = "/v1/ledgers/{ledger}/history", tag = "read", params(Through),
    responses((status = OK, description = "NDJSON", content_type = "application/x-ndjson", body = String)))]
pub async fn get_history(
    State(ingest): Shared,
    Path(name): Path<LedgerName>,
    Query(query): Query<Through>,
) -> Result<Response, Problem> {
    let mut stream = ingest.streams.open().await?;
    let head = ledgers::head(&mut stream.db, &name).await?;
    let Standing { commit, commit_id, sequence, records, settings, .. } =
        as_of::standing(&mut stream.db, &head, "through", query.through.unwrap_or(head.commit)).await?;
    let header = HistoryHeader { name, time_zone: head.time_zone, commit, commit_id, sequence, records, settings };
    Ok(stream.respond(NDJSON, async move |mut db, mut sink| {
        sink.line(&HistoryLine::Ledger(header)).await?;
        {
            let mut changes = settings::history(&mut db, head.id, None, commit);
            while let Some(settings) = changes.try_next().await? {
                sink.line(&HistoryLine::Settings(settings)).await?;
            }
        }
        let mut records = movements::history(&mut db, head.id, commit);
        while let Some(record) = records.try_next().await? {
            sink.line(&HistoryLine::Record(Box::new(record))).await?;
        }
        sink.end_with_count().await
    }))
}

/// Stream all facts at one commit
///
/// Each line has a `kind`: first `position`; then for each key in order its `balance`, `alert`, `recovery`,
/// `shortage` and `key` facts; and last `count`, the number of lines before it. A `damaged` line before a key's facts
/// says that its stored pages cannot be read, or disagree with themselves.
#[utoipa::path(get, path = "/v1/ledgers/{ledger}/snapshot", tag = "read", params(AsOf),
    responses((status = OK, description = "NDJSON", content_type = "application/x-ndjson", body = String)))]
pub async fn get_snapshot(
    State(ingest): Shared,
    Path(name): Path<LedgerName>,
    Query(as_of): Query<AsOf>,
) -> Result<Response, Problem> {
    let mut stream = ingest.streams.open().await?;
    let head = ledgers::head(&mut stream.db, &name).await?;
    let Standing { commit, commit_id, sequence, .. } = as_of.resolve(&mut stream.db, &head).await?;
    Ok(stream.respond(NDJSON, async move |mut db, mut sink| {
        sink.line(&SnapshotLine::Position(Position {
            commit,
            commit_id,
            sequence,
            settled: true,
            ..Position::default()
        }))
        .await?;
        if as_of.is_given() {
            write_published(&mut db, head.id, commit, &mut sink).await?;
        } else {
            write_stored(&mut db, head.id, &mut sink).await?;
        }
        sink.end_with_count().await
    }))
}

async fn write_stored(db: &mut PgConnection, ledger: LedgerId, sink: &mut Sink) -> Result<(), Problem> {
    let mut keys = keys::all(db, ledger);
    while let Some(stored) = keys.try_next().await? {
        let (facts, damage) = unpack(&stored);
        if let Some(damage) = damage {
            sink.line(&SnapshotLine::Damaged(damage)).await?;
        }
        write_facts(sink, &stored.key, facts).await?;
    }
    Ok(())
}

fn unpack(StoredKey { key, row, pages }: &StoredKey) -> (Facts, Option<Damage>) {
    let mut facts = Facts { state: Some(row.state.clone()), shortage: row.shortage, ..Facts::default() };
    let audited = Page::results(pages).and_then(|timeline| {
        facts.timeline = timeline;
        if row.state.is_blocked() { Ok(None) } else { audit(&row.state.settings, pages, &facts.timeline) }
    });
    let damage = match audited {
        Ok(day) => day.map(|day| (day, "the stored results do not follow from the stored day totals".to_owned())),
        Err(page @ DamagedPage { from, .. }) => Some((from, page.to_string())),
    };
    (facts, damage.map(|(day, detail)| Damage { key: key.clone(), day, detail }))
}

async fn write_published(
    db: &mut PgConnection,
    ledger: LedgerId,
    through: Commit,
    sink: &mut Sink,
) -> Result<(), Problem> {
    let mut after = None;
    loop {
        let keys = keys::list(db, ledger, &KeyFilter::default(), after.take().as_ref(), 1_000).await?;
        for listed in keys {
            write_facts(sink, &listed.key, published::facts(db, ledger, &listed.key, through).await?).await?;
            after = Some(listed.key);
        }
        if after.is_none() {
            return Ok(());
        }
    }
}

async fn write_facts(sink: &mut Sink, key: &Key, facts: Facts) -> Result<(), Problem> {
    for change in facts.into_changes() {
        sink.line(&FactLine::new(key.clone(), &change)).await?;
    }
    Ok(())
}
