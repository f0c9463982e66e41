//! Answers a list: one page of JSON with the position that it is true of, or all of it as CSV.

use axum::response::{IntoResponse, Response};
use futures_util::TryStreamExt;
use futures_util::stream::BoxStream;
use refold_platform::Problem;
use refold_platform::http::{CsvRequest, Paging, Reply};
use refold_protocol::Position;
use serde::Serialize;
use sqlx::PgConnection;

use super::reading::Reading;
use crate::store::ledgers::Ledger;
use crate::store::lists::{Cursor, Selection};

pub trait Row: Serialize + Send + Sync + 'static {
    const COLUMNS: &[&str];

    fn cursor(&self) -> Cursor;

    fn page(data: Vec<Self>, next: Option<String>, position: Position) -> Reply
    where
        Self: Sized;
}

pub async fn list<R: Row>(
    reading: Reading,
    paging: Paging,
    selection: Selection,
    rows: impl for<'a> Fn(&'a mut PgConnection, &Ledger, &Selection) -> BoxStream<'a, sqlx::Result<R>> + Send + 'static,
) -> Result<Response, Problem> {
    let selection = paged(selection, &paging)?;
    if let Some(request) = reading.csv {
        let selection = Selection { limit: paging.limit, ..selection };
        let columns = R::COLUMNS.iter().copied().chain(selection.withdrawn_too.then_some("withdrawn")).collect();
        return whole_as_csv(reading, request, columns, move |db, ledger| rows(db, ledger, &selection)).await;
    }

    let ((turn, mut db), ledger) = reading.snapshot().await?;
    let (data, next) = paging.read(rows(&mut db, &ledger, &selection), R::cursor).await?;
    drop(db);
    Ok(turn.send(R::page(data, next, ledger.progress.served())).await.into_response())
}

/// Narrows a selection to the rows that one page fetches.
pub fn paged(selection: Selection, paging: &Paging) -> Result<Selection, Problem> {
    Ok(Selection { after: paging.after()?, limit: Some(paging.fetch()?), ..selection })
}

pub async fn whole_as_csv<R: Serialize + Send + Sync + 'static>(
    reading: Reading,
    request: CsvRequest,
    columns: Vec<&'static str>,
    rows: impl for<'a> FnOnce(&'a mut PgConnection, &Ledger) -> BoxStream<'a, sqlx::Result<R>> + Send + 'static,
) -> Result<Response, Problem> {
    let (stream, ledger) = reading.stream().await?;
    let response = stream.respond(CsvRequest::CONTENT_TYPE, async move |mut db, sink| {
        let mut csv = request.begin(sink, columns).await?;
        let mut rows = rows(&mut db, &ledger);
        while let Some(row) = rows.try_next().await? {
            csv.row(&row).await?;
        }
        csv.end().await
    });
    Ok(request.acknowledge(response))
}
