//! Writing and reading documents.

use axum::extract::State;
use axum::response::Response;
use futures_util::TryStreamExt;
use refold_api::ingest::{DocumentHistory, DocumentSummary, MovementState, RecordsWritten};
use refold_platform::http::{DayFilter, Paging, Path, Query, Reply, Submission};
use refold_platform::{Problem, database, list};
use refold_protocol::{
    DocumentInput, Draft, IncomingDocument, LedgerName, MAX_RECORDS, MissingRevision, Name, Revision,
};

use super::entries::Entries;
use super::movements::{RevisionPaging, SourceFilter};
use super::options::{Override, RecordOptions, WriteOptions};
use super::precondition::{IfMatch, tagged};
use super::prices::read_checking_prices;
use super::records::Cancellation;
use super::submit::RecordQuery;
use crate::state::Shared;
use crate::store::documents::{self, ContentId, Selection};
use crate::store::ledgers;

list!(DocumentList of DocumentSummary);

/// Store a document
///
/// The highest revision replaces the document completely, in any order of arrival: a line that it lacks is withdrawn.
/// `results` has one entry, for the document.
#[utoipa::path(put, path = "/v1/ledgers/{ledger}/documents/{id}", tag = "documents",
    params(("id" = String, Path, example = "DN-1"), WriteOptions, RecordOptions, Override, IfMatch),
    request_body(content = DocumentInput, example = json!({"revision": 1, "occurred_at": "2026-01-05", "lines": [
        {"line": "1", "type": "receipt", "item": "NUT", "location": "main", "quantity": 200},
        {"line": "2", "type": "receipt", "item": "WASHER", "location": "main", "quantity": 500},
    ]})),
    responses((status = OK, description = "Committed", body = RecordsWritten)))]
pub async fn put_document(
    State(ingest): Shared,
    Path(path): Path<(LedgerName, Name)>,
    query: RecordQuery,
    submission: Submission,
) -> Result<Reply, Problem> {
    query.submit_one::<IncomingDocument>(&ingest, path, submission, |_| {}).await
}

/// Cancel a document
///
/// All its lines are withdrawn. A higher revision brings it back.
#[utoipa::path(post, path = "/v1/ledgers/{ledger}/documents/{id}/cancellations", tag = "documents",
    params(("id" = String, Path, example = "DN-1"), WriteOptions, RecordOptions, Override, IfMatch),
    request_body(content = Cancellation, example = json!({"revision": 2, "note": "never arrived"})),
    responses((status = OK, description = "Committed", body = RecordsWritten)))]
pub async fn cancel_document(
    State(ingest): Shared,
    Path(path): Path<(LedgerName, Name)>,
    query: RecordQuery,
    submission: Submission,
) -> Result<Reply, Problem> {
    let without_lines = |draft: &mut Draft| {
        draft.allow_only(&Cancellation::FIELDS);
        draft.push_json("lines", "[]");
    };
    query.submit_one::<IncomingDocument>(&ingest, path, submission, without_lines).await
}

/// Store several documents
///
/// Each has its `id`, and together they have up to 10,000 lines. The request is atomic.
#[utoipa::path(post, path = "/v1/ledgers/{ledger}/documents", tag = "documents",
    params(WriteOptions, RecordOptions, Override),
    request_body(content = Vec<DocumentInput>, example = json!([{"id": "DN-2", "revision": 1, "occurred_at": "2026-01-06",
        "lines": [{"line": "1", "type": "receipt", "item": "NUT", "location": "main", "quantity": 50}]}])),
    responses((status = OK, description = "Committed", body = RecordsWritten)))]
pub async fn post_documents(
    State(ingest): Shared,
    Path(ledger): Path<LedgerName>,
    query: RecordQuery,
    submission: Submission,
) -> Result<Reply, Problem> {
    let zone = ingest.zone(&ledger).await?;
    let missing = query.records.missing_revision(MissingRevision::Refused);
    let read_body = |check_price| {
        let read = |draft: Draft| draft.into_document(&zone, missing).and_then(check_price);
        Entries::read(&submission, None, query.records.invalids(), read)
    };
    let entries = read_checking_prices(&ingest, &ledger, read_body).await?;
    if entries.valid.iter().map(|incoming| incoming.document.lines.len()).sum::<usize>() > MAX_RECORDS {
        return Err(Problem::too_large("a request's documents have at most 10,000 lines"));
    }
    query.submit(&ingest, ledger, entries, zone, submission).await
}

/// List documents
///
/// Each one's highest revision, by id. `state` tells the cancelled ones apart.
#[utoipa::path(get, path = "/v1/ledgers/{ledger}/documents", tag = "documents", params(DayFilter, SourceFilter, Paging),
    responses((status = OK, description = "A page", body = DocumentList)))]
pub async fn list_documents(
    State(ingest): Shared,
    Path(ledger): Path<LedgerName>,
    Query(days): Query<DayFilter>,
    Query(SourceFilter { source, reference }): Query<SourceFilter>,
    Query(paging): Query<Paging>,
) -> Result<Reply, Problem> {
    let after = paging.after()?;
    let selection = Selection { id: None, source: source.as_deref(), reference: reference.as_deref(), days, after };
    let mut db = ingest.pool.acquire().await?;
    let head = ledgers::head(&mut db, &ledger).await?;
    let summaries = documents::list(&mut db, head.id, selection, paging.fetch()?);
    let (data, next) = paging.read(summaries, |last| last.header.id.clone()).await?;
    Ok(Reply::ok(&DocumentList { data, next }))
}

/// Read one document with its revisions
///
/// `revision`, `state`, `lines` and the `ETag` are about the highest revision, on every page. A page of revisions ends
/// before it has 10,000 lines.
#[utoipa::path(get, path = "/v1/ledgers/{ledger}/documents/{id}", tag = "documents",
    params(("id" = String, Path, example = "DN-1"), RevisionPaging),
    responses((status = OK, description = "The document", body = DocumentHistory,
        headers(("ETag" = String, description = "The highest revision, for `If-Match`")))))]
pub async fn get_document(
    State(ingest): Shared,
    Path((ledger, id)): Path<(LedgerName, Name)>,
    Query(paging): Query<RevisionPaging>,
) -> Result<Response, Problem> {
    let paging = Paging::from(paging);
    let mut db = database::snapshot(&ingest.pool).await?;
    let head = ledgers::head(&mut db, &ledger).await?;
    let only = Selection { id: Some(&id), ..Selection::default() };
    let found: Vec<_> = documents::list(&mut db, head.id, only, 1).try_collect().await?;
    let Some(DocumentSummary { header, state, line_count, .. }) = found.into_iter().next() else {
        return Err(Problem::not_found("document_not_found", format!("no document has the id {id:?}")));
    };
    let revision = header.revision;

    let mut lines = Vec::new();
    if state == MovementState::Applied {
        let applying = ContentId { id: id.clone(), revision, variant: 0, lines: line_count };
        lines.extend(documents::read(&mut db, head.id, &[applying]).await?.into_iter().flat_map(|it| it.lines));
    }

    let after = paging.after::<(Revision, i32)>()?.map(|(revision, variant)| (&id, revision, variant));
    let fetch = paging.fetch()?;
    let following = documents::following(&mut db, head.id, Some(&id), head.commit, after, fetch).await?;
    let page = &following[..documents::at_once(&following).min(fetch as usize - 1)];
    let last = page.last().filter(|_| page.len() < following.len());
    let next = last.map(|last| Paging::cursor(&(last.revision, last.variant)));
    let revisions = documents::read(&mut db, head.id, page).await?;
    Ok(tagged(revision, Reply::ok(&DocumentHistory { id, revision, state, lines, revisions, next })))
}
