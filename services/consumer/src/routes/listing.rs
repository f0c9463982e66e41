//! Answers a list: one page of JSON with the position that it is true of, or all of it as CSV.

use axum::response::{IntoResponse, Response};
use futures_util::TryStreamExt;
use futures_util::stream::BoxStream;
use refold_api::stream::{PREFER_COUNT_LINE, count_line};
use refold_platform::Problem;
use refold_platform::http::{Paging, Reply};
use refold_protocol::Position;
use refold_tabular::CsvWriter;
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
    mut selection: Selection,
    rows: impl for<'a> Fn(&'a mut PgConnection, &Ledger, &Selection) -> BoxStream<'a, sqlx::Result<R>> + Send + 'static,
) -> Result<Response, Problem> {
    selection.after = paging.after()?;
    selection.limit = Some(paging.fetch()?);
    if !reading.wants_csv {
        let ((turn, mut db), ledger) = reading.snapshot().await?;
        let (data, next) = paging.read(rows(&mut db, &ledger, &selection), R::cursor).await?;
        drop(db);
        return Ok(turn.send(R::page(data, next, ledger.progress.served())).await.into_response());
    }

    selection.limit = paging.limit;
    let (stream, ledger) = reading.stream().await?;
    let columns = R::COLUMNS.iter().copied().chain(selection.withdrawn_too.then_some("withdrawn")).collect();
    let wants_count_line = reading.wants_count_line;
    let response = stream.respond("text/csv; charset=utf-8", async move |mut db, mut sink| {
        let mut csv = CsvWriter::new(columns);
        sink.write(csv.header()).await?;
        let mut lines = 1;
        let mut rows = rows(&mut db, &ledger, &selection);
        while let Some(row) = rows.try_next().await? {
            sink.write(csv.row(&row)).await?;
            lines += 1;
        }
        if wants_count_line {
            sink.write(count_line(lines).as_bytes()).await?;
        }
        Ok(sink)
    });
    let applied = wants_count_line.then_some([("preference-applied", PREFER_COUNT_LINE)]);
    Ok((applied, response).into_response())
}
