//! Writing records: movements, amendments and cancellations.

use axum::extract::State;
use refold_api::ingest::RecordsWritten;
use refold_platform::Problem;
use refold_platform::http::{Path, Query, Reply, Submission};
use refold_protocol::{Draft, Incoming, LedgerName, MissingRevision, Name, RecordInput, Revision};
use refold_tabular::Subject;
use utoipa::ToSchema;

use super::entries::Entries;
use super::options::{CsvOptions, Override, RecordOptions, WriteOptions};
use super::precondition::IfMatch;
use super::prices::read_checking_prices;
use super::submit::RecordQuery;
use crate::state::Shared;

/// One record, or up to 10,000.
#[derive(ToSchema, serde::Serialize)]
#[serde(untagged)]
#[expect(dead_code, reason = "describes a body that `Entries` reads")]
enum Records {
    Many(Vec<RecordInput>),
    One(Box<RecordInput>),
}

#[derive(ToSchema)]
#[expect(dead_code, reason = "describes a body that `Entries` reads")]
pub struct Cancellation {
    /// Required, unless the request has `revision=auto` or `If-Match`.
    revision: Option<Revision>,
    note: Option<String>,
    source: Option<String>,
    reference: Option<String>,
}

impl Cancellation {
    pub const FIELDS: [&str; 5] = ["id", "revision", "note", "source", "reference"];
}

/// Store movements
///
/// Any revision of any movement, in any order. The request is atomic.
#[utoipa::path(post, path = "/v1/ledgers/{ledger}/movements", tag = "write",
    params(WriteOptions, RecordOptions, Override, CsvOptions),
    request_body(content(
        (Records = "application/json", example = json!([
            {"id": "I1", "type": "issue", "item": "BOLT", "location": "main", "occurred_at": "2026-01-01",
                "quantity": 50},
            {"id": "I2", "type": "issue", "item": "BOLT", "location": "main", "occurred_at": "2026-01-02",
                "quantity": 20},
            {"id": "R3", "type": "receipt", "item": "BOLT", "location": "main", "occurred_at": "2026-01-03",
                "quantity": 50},
        ])),
        (String = "application/x-ndjson", example = json!(
            r#"{"id":"I1","type":"issue","item":"BOLT","location":"main","occurred_at":"2026-01-01","quantity":50}"#)),
        (String = "text/csv", example = json!("id,type,item,location,occurred_at,quantity\nI1,issue,BOLT,main,2026-01-01,50\n")),
    )),
    responses((status = OK, description = "Committed", body = RecordsWritten)))]
pub async fn post_movements(
    State(ingest): Shared,
    Path(ledger): Path<LedgerName>,
    Query(csv): Query<CsvOptions>,
    query: RecordQuery,
    submission: Submission,
) -> Result<Reply, Problem> {
    let zone = ingest.zone(&ledger).await?;
    let missing = query.records.missing_revision(MissingRevision::First);
    let table = csv.of(Subject::Movements);
    let read_body = |check_price| {
        let read = |draft: Draft| draft.into_record(&zone, missing).and_then(check_price);
        Entries::read(&submission, Some(&table), query.records.invalids(), read)
    };
    let entries = read_checking_prices(&ingest, &ledger, read_body).await?;
    query.submit(&ingest, ledger, entries, zone, submission).await
}

/// Amend a movement
///
/// A complete new revision, which replaces the lower ones. It needs `revision` or `If-Match`, and no `id`.
#[utoipa::path(post, path = "/v1/ledgers/{ledger}/movements/{id}/amendments", tag = "write",
    params(("id" = String, Path, example = "I1"), WriteOptions, RecordOptions, Override, IfMatch),
    request_body(content = RecordInput, example = json!(
        {"revision": 2, "type": "issue", "item": "BOLT", "location": "main", "occurred_at": "2026-01-01",
            "quantity": 30})),
    responses((status = OK, description = "Committed", body = RecordsWritten)))]
pub async fn amend_movement(
    State(ingest): Shared,
    Path(path): Path<(LedgerName, Name)>,
    query: RecordQuery,
    submission: Submission,
) -> Result<Reply, Problem> {
    query.submit_one::<Incoming>(&ingest, path, submission, |_| {}).await
}

/// Cancel a movement
///
/// It did not happen. A higher revision brings it back.
#[utoipa::path(post, path = "/v1/ledgers/{ledger}/movements/{id}/cancellations", tag = "write",
    params(("id" = String, Path, example = "R3"), WriteOptions, RecordOptions, Override, IfMatch),
    request_body(content = Cancellation, example = json!({"revision": 2, "note": "never arrived"})),
    responses((status = OK, description = "Committed", body = RecordsWritten)))]
pub async fn cancel_movement(
    State(ingest): Shared,
    Path(path): Path<(LedgerName, Name)>,
    query: RecordQuery,
    submission: Submission,
) -> Result<Reply, Problem> {
    query
        .submit_one::<Incoming>(&ingest, path, submission, |draft| {
            draft.allow_only(&Cancellation::FIELDS);
            draft.push("type", "cancel");
        })
        .await
}
