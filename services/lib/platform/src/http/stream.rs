//! Replies of any length in constant memory, read from one snapshot of the database.

use std::sync::Arc;
use std::time::Duration;

use axum::http::header;
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use refold_protocol::LedgerName;
use serde::Serialize;
use sqlx::pool::PoolConnection;
use sqlx::{PgPool, Postgres};
use tokio::sync::mpsc;
use tokio::task::JoinHandle;
use tokio::time::Instant;
use tracing::Instrument;

use super::connection::Connection;
use super::ending;
use crate::budget::{Budget, Share};
use crate::{Problem, Service};

const CHUNK_BYTES: usize = 64 << 10;
/// A stream that has not been read for this long gives way to a waiting one.
const UNREAD_WHEN_WANTED: Duration = Duration::from_secs(5);
const UNREAD_AT_MOST: Duration = Duration::from_secs(120);

/// Streams may have three quarters of a pool, and one ledger's half of it, so that slow readers starve nobody.
#[derive(Clone)]
pub struct Streams {
    pool: PgPool,
    places: Arc<Budget>,
}

/// Where a streamed reply is written.
pub struct Sink {
    buffer: Vec<u8>,
    lines: u64,
    place: Share,
    connection: Connection,
    chunks: mpsc::Sender<Bytes>,
}

/// A reply that has not begun, and so can still be refused.
pub struct Stream {
    /// In a read-only snapshot. It is closed afterwards, since a reader that leaves would leave it mid-result.
    pub db: PoolConnection<Postgres>,
    place: Share,
}

impl Streams {
    pub fn new(service: &Service) -> Self {
        let connections = service.options.connections as usize;
        Self { pool: service.pool.clone(), places: Arc::new(Budget::new(connections * 3 / 4, connections / 2)) }
    }

    pub async fn open(&self, ledger: &LedgerName) -> Result<Stream, Problem> {
        let place = self.places.request(ledger.as_str(), 1).await?;
        let mut db = self.pool.acquire().await?;
        db.close_on_drop();
        // Not `SET LOCAL`, for which Citus would send this whole text to the worker.
        let begin = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY;
                     SELECT set_config('statement_timeout', '0', true),
                            set_config('idle_in_transaction_session_timeout', '10min', true)";
        sqlx::raw_sql(begin).execute(&mut *db).await?;
        Ok(Stream { db, place })
    }
}

impl Stream {
    /// Answers 200 at once. If `write` fails later, the connection is cut, so that the reader can tell.
    pub fn respond<F>(
        self,
        content_type: &'static str,
        write: impl FnOnce(PoolConnection<Postgres>, Sink) -> F,
    ) -> Response
    where
        F: Future<Output = Result<Sink, Problem>> + Send + 'static,
    {
        let (chunks, writer) = self.spawn(write);
        ([(header::CONTENT_TYPE, content_type)], ending::body(None, chunks, writer)).into_response()
    }

    /// Answers once `write` has filled a chunk or ended, so that an early failure is still a refusal with its cause.
    pub async fn respond_once_begun<F>(
        self,
        content_type: &'static str,
        write: impl FnOnce(PoolConnection<Postgres>, Sink) -> F,
    ) -> Result<Response, Problem>
    where
        F: Future<Output = Result<Sink, Problem>> + Send + 'static,
    {
        let (mut chunks, writer) = self.spawn(write);
        let Some(first) = chunks.recv().await else {
            writer.await.map_err(Problem::internal)??;
            return Err(Problem::internal("a stream ended without its last chunk"));
        };
        Ok(([(header::CONTENT_TYPE, content_type)], ending::body(Some(first), chunks, writer)).into_response())
    }

    fn spawn<F>(
        self,
        write: impl FnOnce(PoolConnection<Postgres>, Sink) -> F,
    ) -> (mpsc::Receiver<Bytes>, JoinHandle<Result<(), Problem>>)
    where
        F: Future<Output = Result<Sink, Problem>> + Send + 'static,
    {
        let (chunks, received) = mpsc::channel(4);
        let sink = Sink {
            buffer: Vec::new(),
            lines: 0,
            place: self.place,
            connection: Connection::current(),
            chunks: chunks.clone(),
        };
        let writing = write(self.db, sink);
        let task = async move {
            let written = tokio::select! {
                written = async { writing.await?.flush().await } => written,
                () = chunks.closed() => Ok(()),
            };
            written.inspect_err(|problem| tracing::warn!(%problem, "a stream was cut short"))
        };
        (received, tokio::spawn(task.in_current_span()))
    }
}

impl Sink {
    /// Writes one line of NDJSON.
    pub async fn line(&mut self, line: &(impl Serialize + Sync)) -> Result<(), Problem> {
        serde_json::to_writer(&mut self.buffer, line).map_err(Problem::internal)?;
        self.lines += 1;
        self.write(b"\n").await
    }

    /// Ends an NDJSON stream with the number of its lines.
    pub async fn end_with_count(mut self) -> Result<Self, Problem> {
        self.line(&serde_json::json!({ "kind": "count", "count": self.lines })).await?;
        Ok(self)
    }

    pub async fn write(&mut self, bytes: &[u8]) -> Result<(), Problem> {
        self.buffer.extend_from_slice(bytes);
        if self.buffer.len() < CHUNK_BYTES { Ok(()) } else { self.flush().await }
    }

    async fn flush(&mut self) -> Result<(), Problem> {
        let chunk = std::mem::replace(&mut self.buffer, Vec::with_capacity(CHUNK_BYTES + 1024));
        let now = Instant::now();
        let is_sent = tokio::select! {
            biased;
            sent = self.chunks.send_timeout(chunk.into(), UNREAD_AT_MOST) => sent.is_ok(),
            () = self.place.wanted_after(now + UNREAD_WHEN_WANTED) => false,
        };
        if !is_sent {
            self.connection.close();
            return Err(Problem::unavailable("reader_gone", "the client stopped reading"));
        }
        // Neither rows that are ready nor a quick reader suspend a stream, and other requests need the thread too.
        tokio::task::yield_now().await;
        Ok(())
    }
}
