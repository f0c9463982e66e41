//! Answers with a report: one page of JSON, or all of it as CSV.

use std::sync::Arc;

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use refold_platform::http::{CsvRequest, Filling, Paging, Path, Query};
use refold_platform::{Problem, database};
use refold_protocol::{Commit, Invalid, LedgerName};
use sqlx::PgConnection;

use super::as_of::{self, AsOf};
use crate::reports::{Output, Report, Vantage};
use crate::state::Ingest;
use crate::store::ledgers;

/// What every request for a report says.
pub struct Reporting {
    ingest: Arc<Ingest>,
    ledger: LedgerName,
    as_of: AsOf,
    since: Option<String>,
    paging: Paging,
    csv: Option<CsvRequest>,
}

impl FromRequestParts<Arc<Ingest>> for Reporting {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, ingest: &Arc<Ingest>) -> Result<Self, Problem> {
        let Path(ledger) = Path::from_request_parts(parts, ingest).await?;
        let as_of = Query::of(&parts.uri)?;
        let paging = Query::of(&parts.uri)?;
        Ok(Self { ingest: ingest.clone(), ledger, as_of, since: None, paging, csv: CsvRequest::of(&parts.headers) })
    }
}

impl Reporting {
    pub fn since(self, since: Option<String>) -> Self {
        Self { since, ..self }
    }

    /// For a report that is of little use in part.
    pub fn in_long_pages(mut self) -> Self {
        if self.csv.is_none() {
            self.paging.limit.get_or_insert(10_000);
        }
        self
    }

    pub async fn answer<R: Report>(self, report: R) -> Result<Response, Problem> {
        match self.csv {
            Some(request) => self.stream(report, request).await,
            None => self.page(report).await,
        }
    }

    async fn page<R: Report>(self, mut report: R) -> Result<Response, Problem> {
        let limit = self.limit()?;
        let (kept, after) = self.after::<R>()?;
        let mut db = database::snapshot(&self.ingest.pool).await?;
        let at = self.vantage(&mut db, kept).await?;

        let mut page = Filling::default();
        let mut out = Output::page(&mut page, limit);
        report.write(&mut db, &at, after, &mut out).await?;
        let has_more = out.is_full();
        let next = page.rows.last().filter(|_| has_more).map(|last| Paging::cursor(&(at.commit, R::cursor(last))));
        Ok(report.page(page.rows, next, at.commit).into_response())
    }

    async fn stream<R: Report>(self, mut report: R, request: CsvRequest) -> Result<Response, Problem> {
        let limit = self.paging.limit.and(Some(self.limit()?));
        let (kept, after) = self.after::<R>()?;
        let mut stream = self.ingest.streams.open(&self.ledger).await?;
        let at = self.vantage(&mut stream.db, kept).await?;
        let commit = [("refold-commit", at.commit.to_string())];

        let response = stream.respond_once_begun(CsvRequest::CONTENT_TYPE, move |mut db, sink| async move {
            let mut csv = request.begin(sink, report.columns(&at)).await?;
            report.write(&mut db, &at, after, &mut Output::csv(&mut csv, limit)).await?;
            csv.end().await
        });
        Ok((commit, request.acknowledge(response.await?)).into_response())
    }

    fn limit(&self) -> Result<usize, Problem> {
        Ok(self.paging.fetch()? as usize - 1)
    }

    /// What the cursor says: the commit that the report keeps to, and the last row given.
    fn after<R: Report>(&self) -> Result<(Option<Commit>, Option<R::Cursor>), Problem> {
        let (commit, after) = self.paging.after()?.unzip();
        Ok((commit.filter(|_| R::KEEPS_ITS_COMMIT), after))
    }

    async fn vantage(&self, db: &mut PgConnection, kept: Option<Commit>) -> Result<Vantage, Problem> {
        let head = ledgers::head(db, &self.ledger).await?;
        let commit = match kept {
            Some(commit) => as_of::standing(db, &head, "cursor", commit).await?.commit,
            None => self.as_of.resolve(db, &head).await?.commit,
        };
        let since = match &self.since {
            Some(since) => Some(as_of::resolve(db, &head, "since", since).await?.commit),
            None => None,
        };
        if let Some(since) = since.filter(|since| *since > commit) {
            let detail = format!("names commit {since}, which is after `as_of`, commit {commit}");
            return Err(Problem::parameter("since", Invalid::new("out_of_range", detail)));
        }
        let time = self.as_of.time(&head);
        Ok(Vantage { head, since, commit, time })
    }
}
