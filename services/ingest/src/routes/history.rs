//! All of a ledger's input, as NDJSON.

use axum::extract::State;
use axum::http::HeaderMap;
use axum::response::Response;
use futures_util::TryStreamExt;
use refold_platform::Problem;
use refold_platform::http::{Path, Query, Sink, ndjson_type};
use refold_protocol::{Commit, HistoryHeader, HistoryLine, LedgerName};
use serde::Deserialize;
use sqlx::PgConnection;
use utoipa::IntoParams;

use super::as_of;
use crate::state::Shared;
use crate::store::documents::{self, ContentId};
use crate::store::ledgers::Head;
use crate::store::{item_settings, ledgers, losses, movements, settings};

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
/// Each line has a `kind`: first `ledger`, with how many records and settings there must be; then each `settings` and
/// each `item_settings`, in commit order; each `document` and then each `record`, by id and revision; and last `count`,
/// the number of lines before it. A document's lines are among the records too, with a cancel for each one that was withdrawn.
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
        valuation: head.valuation_at(commit),
    };
    Ok(stream.respond(ndjson_type(&headers), async move |mut db, mut sink| {
        sink.line(&HistoryLine::Ledger(header)).await?;
        write_settings(&mut db, &head, commit, &mut sink).await?;
        write_item_settings(&mut db, &head, commit, &mut sink).await?;
        write_documents(&mut db, &head, commit, &mut sink).await?;
        let mut records = movements::history(&mut db, head.id, commit);
        while let Some(record) = records.try_next().await? {
            sink.line(&HistoryLine::Record(Box::new(record))).await?;
        }
        sink.end_with_count().await
    }))
}

async fn write_settings(db: &mut PgConnection, head: &Head, through: Commit, sink: &mut Sink) -> Result<(), Problem> {
    let mut changes = settings::history(db, head.id, None, through);
    while let Some(settings) = changes.try_next().await? {
        sink.line(&HistoryLine::Settings(settings)).await?;
    }
    Ok(())
}

async fn write_item_settings(
    db: &mut PgConnection,
    head: &Head,
    through: Commit,
    sink: &mut Sink,
) -> Result<(), Problem> {
    let mut changes = item_settings::history(db, head.id, through);
    while let Some(settings) = changes.try_next().await? {
        sink.line(&HistoryLine::ItemSettings(settings)).await?;
    }
    Ok(())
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
