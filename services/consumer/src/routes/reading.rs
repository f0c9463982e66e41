//! How every read begins: with its ledger, once the view has reached what the reader has written.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use refold_platform::http::{CsvRequest, Path, Query, Turn};
use refold_platform::{Problem, database};
use refold_protocol::{Invalid, LedgerName, Sequence};
use serde::Deserialize;
use sqlx::{PgConnection, Postgres, Transaction};
use tokio::time::timeout;
use utoipa::IntoParams;

use crate::state::Consumer;
use crate::store::ledgers::{self, Ledger};

const LONGEST_WAIT: Duration = Duration::from_secs(10);
/// For batches that another replica applies.
const POLL: Duration = Duration::from_millis(50);

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Freshness {
    /// Waits, for up to 10 seconds, until the view has reached this `sequence` of a write's reply.
    #[param(value_type = Option<i64>, minimum = 0)]
    min_sequence: Option<Sequence>,
}

pub struct Reading {
    pub consumer: Arc<Consumer>,
    pub csv: Option<CsvRequest>,
    ledger: LedgerName,
    min_sequence: Option<Sequence>,
}

impl FromRequestParts<Arc<Consumer>> for Reading {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, consumer: &Arc<Consumer>) -> Result<Self, Problem> {
        let Path(ledger) = Path::from_request_parts(parts, consumer).await?;
        let Freshness { min_sequence } = Query::of(&parts.uri)?;
        if min_sequence < Some(0) && min_sequence.is_some() {
            return Err(Problem::parameter("min_sequence", Invalid::new("out_of_range", "must be 0 or more")));
        }
        let csv = CsvRequest::of(&parts.headers);
        Ok(Self { consumer: consumer.clone(), csv, ledger, min_sequence })
    }
}

impl Reading {
    /// Opens a connection, or a snapshot, in which the ledger is as fresh as was asked. It holds none while it waits.
    async fn open<C, F>(
        &self,
        connect: impl Fn() -> F,
        connection: fn(&mut C) -> &mut PgConnection,
    ) -> Result<(C, Ledger), Problem>
    where
        F: Future<Output = Result<C, Problem>>,
    {
        let mut reached = self.consumer.reached.subscribe();
        let started = std::time::Instant::now();
        loop {
            let mut db = connect().await?;
            let ledger = ledgers::get(connection(&mut db), &self.ledger).await?;
            let wanted = match (ledger, self.min_sequence) {
                (Some(ledger), wanted) if wanted.is_none_or(|wanted| ledger.progress.has_reached(wanted)) => {
                    return Ok((db, ledger));
                }
                (_, None) => {
                    return Err(Problem::not_found(
                        "ledger_not_found",
                        format!("the view has not met a ledger {}", self.ledger),
                    ));
                }
                (_, Some(wanted)) => wanted,
            };
            drop(db);
            if started.elapsed() >= LONGEST_WAIT || self.consumer.service.stopping.is_cancelled() {
                return Err(Problem::unavailable(
                    "view_behind",
                    format!("the view has not reached sequence {wanted} yet"),
                ));
            }
            let arrival = async {
                while reached.changed().await.is_ok() && reached.borrow().get(&self.ledger) < Some(&wanted) {}
            };
            let _ = timeout(POLL, arrival).await;
        }
    }

    /// The ledger alone.
    pub async fn ledger(&self) -> Result<Ledger, Problem> {
        let connect = || async { Ok((self.turn().await?, self.consumer.service.pool.acquire().await?)) };
        Ok(self.open(connect, |(_, db)| db).await?.1)
    }

    /// A snapshot that one page can be read from, and the turn to do so.
    pub async fn snapshot(&self) -> Result<((Turn<'_>, Transaction<'static, Postgres>), Ledger), Problem> {
        let connect = || async { Ok((self.turn().await?, database::snapshot(&self.consumer.service.pool).await?)) };
        self.open(connect, |(_, db)| db).await
    }

    async fn turn(&self) -> Result<Turn<'_>, Problem> {
        self.consumer.reads.turn(self.ledger.as_str()).await
    }

    /// A snapshot that a long reply can be written from.
    pub async fn stream(&self) -> Result<(refold_platform::http::Stream, Ledger), Problem> {
        // A stream's connection is used once, so the waiting is done on ordinary ones.
        self.ledger().await?;
        self.open(|| self.consumer.streams.open(&self.ledger), |stream| &mut stream.db).await
    }
}
