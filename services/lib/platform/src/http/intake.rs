//! Reads a body within the process's budget of memory.
//!
//! A body takes its share before it is read, so a request that waits costs nothing. Small bodies have a budget of their
//! own, so that they never wait behind large ones.

use std::error::Error;
use std::sync::LazyLock;
use std::time::Duration;

use axum::body::{Body, BodyDataStream};
use axum::http::StatusCode;
use bytes::Bytes;
use futures_util::StreamExt;
use refold_protocol::MAX_BODY_BYTES;
use tokio::time::Instant;
use tower_http::timeout::TimeoutError;

use crate::Problem;
use crate::budget::{Budget, Share};

/// A body of up to this size takes no share. Such bodies are bounded by their number.
const TINY_BODY_BYTES: usize = 1 << 10;
const SMALL_BODY_BYTES: usize = 64 << 10;
/// The most that a body may grow to when it is parsed.
pub const MAX_PARSED_BYTES: usize = 48 << 20;

static SMALL_BODIES: LazyLock<Budget> = LazyLock::new(|| Budget::new(12 << 20, 8 << 20));
static LARGE_BODIES: LazyLock<Budget> = LazyLock::new(|| Budget::new(64 << 20, MAX_PARSED_BYTES));

/// An upload gives way to a waiting request unless it brings this many bytes in each lap.
const LAP_BYTES: usize = 512 << 10;
const LAP: Duration = Duration::from_secs(2);

/// Room for a body and for what it is parsed into: a small one grows up to 16 times, and a large one by half.
fn footprint(length: usize) -> usize {
    (length * 16).min(length + length / 2 + (8 << 20))
}

fn budget_for(footprint_bytes: usize) -> Option<&'static Budget> {
    if footprint_bytes <= footprint(TINY_BODY_BYTES) {
        None
    } else if footprint_bytes <= footprint(SMALL_BODY_BYTES) {
        Some(&SMALL_BODIES)
    } else {
        Some(&LARGE_BODIES)
    }
}

/// A share that covers a parsed body. Nearly always it is the one under which the body was read.
pub(super) fn cover(mut share: Option<Share>, ledger: &str, parsed_bytes: usize) -> Result<Option<Share>, Problem> {
    if let Some(held) = &mut share
        && parsed_bytes <= held.amount()
    {
        // Deciding and storing copy the records.
        held.shrink_to(2 * parsed_bytes);
        return Ok(share);
    }
    drop(share);
    budget_for(parsed_bytes).map(|budget| budget.request_now(ledger, parsed_bytes)).transpose()
}

pub(super) struct Intake<'a> {
    ledger: &'a str,
    chunks: BodyDataStream,
    bytes: Vec<u8>,
    share: Option<Share>,
    /// When the upload must have reached `lap_length`. There are no laps without a share.
    lap_end: Option<Instant>,
    lap_length: usize,
}

/// Why a body was not read to its end.
enum Stop {
    /// The client may still be sending.
    Refused(Problem),
    /// It is too slow to wait for, or gone.
    Failed(Problem),
}

impl<'a> Intake<'a> {
    pub fn new(ledger: &'a str, body: Body) -> Self {
        let chunks = body.into_data_stream();
        Self { ledger, chunks, bytes: Vec::new(), share: None, lap_end: None, lap_length: 0 }
    }

    /// `length` is the announced one, if any. A client that `awaits_continue` sends nothing until the body is read.
    pub async fn read(
        mut self,
        length: Option<usize>,
        awaits_continue: bool,
    ) -> Result<(Bytes, Option<Share>), Problem> {
        match self.fill(length).await {
            Ok(()) => Ok((self.bytes.into(), self.share)),
            Err(Stop::Failed(problem)) => Err(problem),
            Err(Stop::Refused(problem)) if awaits_continue && self.bytes.is_empty() => Err(problem),
            Err(Stop::Refused(problem)) => {
                self.discard_the_rest().await;
                Err(problem)
            }
        }
    }

    async fn fill(&mut self, length: Option<usize>) -> Result<(), Stop> {
        let mut room = length.unwrap_or(TINY_BODY_BYTES);
        self.make_room(room).await.map_err(Stop::Refused)?;
        while let Some(chunk) = self.next_chunk().await.map_err(Stop::Failed)? {
            let needed = self.bytes.len() + chunk.len();
            // Only a body of unannounced length outgrows its room. It may turn out to be the largest of its kind.
            if needed > room {
                room = if needed <= SMALL_BODY_BYTES { SMALL_BODY_BYTES } else { MAX_BODY_BYTES.max(needed) };
                self.make_room(room).await.map_err(Stop::Refused)?;
            }
            self.bytes.extend_from_slice(&chunk);
        }
        self.bytes.shrink_to_fit();
        if let Some(share) = &mut self.share {
            share.shrink_to(footprint(self.bytes.len()));
        }
        Ok(())
    }

    async fn make_room(&mut self, length: usize) -> Result<(), Problem> {
        if length > MAX_BODY_BYTES {
            return Err(Problem::too_large("a body holds at most 32 MiB"));
        }
        if let Some(budget) = budget_for(footprint(length)) {
            if let Some(outgrown) = &mut self.share {
                outgrown.shrink_to(2 * SMALL_BODY_BYTES);
            }
            self.share = Some(budget.request(self.ledger, footprint(length)).await?);
            self.start_lap();
        }
        self.bytes.reserve_exact(length - self.bytes.len());
        Ok(())
    }

    fn start_lap(&mut self) {
        self.lap_end = Some(Instant::now() + LAP);
        self.lap_length = self.bytes.len() + LAP_BYTES;
    }

    async fn next_chunk(&mut self) -> Result<Option<Bytes>, Problem> {
        if self.share.is_some() && self.bytes.len() >= self.lap_length {
            self.start_lap();
        }
        let Some((share, lap_end)) = self.share.as_ref().zip(self.lap_end) else {
            return self.chunks.next().await.transpose().map_err(unreadable);
        };
        tokio::select! {
            biased;
            chunk = self.chunks.next() => chunk.transpose().map_err(unreadable),
            () = share.wanted_after(lap_end) => Err(too_slow()),
        }
    }

    /// A refused body is read on for a while, and dropped: a client that is still sending would miss the reply.
    async fn discard_the_rest(mut self) {
        drop(self.bytes);
        drop(self.share);
        let mut discarded = 0;
        while discarded <= 4 * MAX_BODY_BYTES
            && let Some(Ok(chunk)) = self.chunks.next().await
        {
            discarded += chunk.len();
        }
    }
}

fn too_slow() -> Problem {
    let detail = "the body arrived too slowly while other requests were waiting; nothing was stored";
    Problem::unavailable("overloaded", detail)
}

fn unreadable(error: axum::Error) -> Problem {
    let mut causes = std::iter::successors(error.source(), |&error| error.source());
    if causes.any(|cause| cause.is::<TimeoutError>()) {
        return Problem::new(StatusCode::REQUEST_TIMEOUT, "read_timeout", "the body stopped arriving");
    }
    malformed(error)
}

pub(super) fn malformed(cause: impl std::fmt::Display) -> Problem {
    Problem::new(StatusCode::BAD_REQUEST, "malformed_body", format!("the body cannot be read: {cause}"))
}
