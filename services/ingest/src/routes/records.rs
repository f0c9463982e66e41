//! Writing records: movements, amendments and cancellations.

use axum::extract::{FromRequestParts, State};
use axum::http::request::Parts;
use refold_engine::Input;
use refold_platform::Problem;
use refold_platform::access::Caller;
use refold_platform::http::{Path, Query, Reply, Submission};
use refold_protocol::{Draft, Incoming, Invalid, LedgerName, MissingRevision, Name, RecordInput, Revision, Zone};
use refold_tabular::Subject;
use serde_json::json;
use utoipa::ToSchema;

use super::entries::Entries;
use super::options::{CsvOptions, Override, RecordOptions, WriteOptions};
use crate::state::Ingest;
use crate::state::Shared;
use crate::store::rows::Origin;
use crate::writer::Write;
use refold_api::ingest::RecordsWritten;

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
struct Cancellation {
    /// Required, unless the query has `revision=auto`.
    revision: Option<Revision>,
    note: Option<String>,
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
    let read = |draft: Draft| draft.into_record(&zone, missing);
    let entries = Entries::read(&submission, &csv.of(Subject::Movements), query.records.invalids(), read)?;
    let write = query.write(&ledger, entries, zone, submission)?;
    ingest.writer.submit(ledger, write).await
}

/// Amend a movement
///
/// A complete new revision, which replaces the lower ones. It needs `revision`, and no `id`.
#[utoipa::path(post, path = "/v1/ledgers/{ledger}/movements/{id}/amendments", tag = "write",
    params(("id" = String, Path, example = "I1"), WriteOptions, RecordOptions, Override),
    request_body(content = RecordInput, example = json!(
        {"revision": 2, "type": "issue", "item": "BOLT", "location": "main", "occurred_at": "2026-01-01",
            "quantity": 30})),
    responses((status = OK, description = "Committed", body = RecordsWritten)))]
pub async fn amend_movement(
    State(ingest): Shared,
    Path((ledger, id)): Path<(LedgerName, Name)>,
    query: RecordQuery,
    submission: Submission,
) -> Result<Reply, Problem> {
    write_one(&ingest, ledger, &id, query, submission, |_| {}).await
}

/// Cancel a movement
///
/// It did not happen. A higher revision brings it back.
#[utoipa::path(post, path = "/v1/ledgers/{ledger}/movements/{id}/cancellations", tag = "write",
    params(("id" = String, Path, example = "R3"), WriteOptions, RecordOptions, Override),
    request_body(content = Cancellation, example = json!({"revision": 2, "note": "never arrived"})),
    responses((status = OK, description = "Committed", body = RecordsWritten)))]
pub async fn cancel_movement(
    State(ingest): Shared,
    Path((ledger, id)): Path<(LedgerName, Name)>,
    query: RecordQuery,
    submission: Submission,
) -> Result<Reply, Problem> {
    write_one(&ingest, ledger, &id, query, submission, |draft| {
        draft.allow_only(&["id", "revision", "note", "source", "reference"]);
        draft.push("type", "cancel");
    })
    .await
}

/// Writes the one record of a body whose path names its id. `complete` adds what else the route says about it.
async fn write_one(
    ingest: &Ingest,
    ledger: LedgerName,
    id: &Name,
    query: RecordQuery,
    submission: Submission,
    complete: fn(&mut Draft),
) -> Result<Reply, Problem> {
    let zone = ingest.zone(&ledger).await?;
    let missing = query.records.missing_revision(MissingRevision::Refused);
    let mut entries = Entries::read_one(&submission, query.records.invalids(), |mut draft: Draft| {
        draft.default_to("id", id.to_string());
        complete(&mut draft);
        let incoming = draft.into_record(&zone, missing)?;
        let differs =
            || vec![Invalid::new("id_mismatch", "differs from the id in the path; leave it out").in_field("id")];
        if incoming.record.id == *id { Ok(incoming) } else { Err(differs()) }
    })?;
    for invalid in &mut entries.set_aside {
        // The id must be part of the raw content, or the same slip on two movements would be kept once.
        if invalid.id.replace(id.clone()).is_none() {
            invalid.raw = with_id(&invalid.raw, id);
        }
    }
    let write = query.write(&ledger, entries, zone, submission)?;
    ingest.writer.submit(ledger, write).await
}

/// Puts an id in front of an object's fields. They stay as they were sent, which parsing them would not ensure.
fn with_id(object: &str, id: &Name) -> String {
    let fields = object.trim_ascii().trim_start_matches('{').trim_ascii_start();
    let separator = if fields == "}" { "" } else { "," };
    format!(r#"{{"id":{}{separator}{fields}"#, json!(id))
}

/// All that a query says about how to write records.
pub struct RecordQuery {
    write: WriteOptions,
    records: RecordOptions,
    origin: Origin,
}

impl<S: Sync> FromRequestParts<S> for RecordQuery {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Problem> {
        let origin = Query::<Override>::of(&parts.uri)?.origin(&Caller::from_request_parts(parts, state).await?)?;
        Ok(Self { write: Query::of(&parts.uri)?, records: Query::of(&parts.uri)?, origin })
    }
}

impl RecordQuery {
    /// Takes the submission, so that its bytes are freed while the write waits.
    fn write(
        self,
        ledger: &LedgerName,
        entries: Entries<Incoming>,
        zone: Zone,
        mut submission: Submission,
    ) -> Result<Write, Problem> {
        let claim = submission.claim.take();
        Ok(Write {
            zone: Some(zone),
            set_aside: entries.set_aside,
            reject_conflicts: self.records.rejects_conflicts(),
            _share: submission.into_share(ledger, entries.bytes)?,
            ..self.write.write(Input::Records(entries.valid), self.origin, claim)
        })
    }
}
