//! A rerun worker: claim, work, settle. The work is a write like any other.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use refold_api::ingest::{RerunAction, RerunState};
use refold_engine::{Depth, Input, Rerun, Revalue};
use refold_platform::Service;
use refold_protocol::Day;
use tokio::time::{sleep, timeout};

use crate::state::Ingest;
use crate::store::jobs::{self, Job, Lease};
use crate::store::reruns;
use crate::writer::{Options, Write};

const POLL: Duration = Duration::from_millis(500);

pub async fn run(ingest: Arc<Ingest>, service: Service, max_attempts: i32) {
    let term = service.options.stall_timeout;
    while !service.stopping.is_cancelled() {
        if !matches!(take_one(&ingest, term, max_attempts).await, Ok(true)) {
            service.stopping.run_until_cancelled(timeout(POLL, ingest.reruns_queued.notified())).await;
        }
    }
}

/// False when nothing is due.
async fn take_one(ingest: &Ingest, term: Duration, max_attempts: i32) -> sqlx::Result<bool> {
    let reachable = ingest.workers.reachable();
    let claimed = jobs::claim(&mut *ingest.writer.pool().acquire().await?, reachable.as_deref(), term).await?;
    let Some(job) = claimed else { return Ok(false) };
    let outcome = if job.attempts > max_attempts {
        Err("its last worker stopped without finishing".to_owned())
    } else {
        tokio::select! {
            answer = ingest.writer.submit(job.ledger_name.clone(), write(&job)) => answer.map_err(|problem| problem.detail),
            never = keep_lease(ingest, job.lease, term) => match never {},
        }
    };
    let Err(error) = outcome else {
        count_finished(RerunState::Done);
        return Ok(true);
    };

    tracing::warn!(ledger = %job.ledger_name, rerun = job.lease.id, attempt = job.attempts, %error, "a rerun failed");
    let mut db = ingest.pool.acquire().await?;
    if job.attempts < max_attempts {
        job.lease.postpone(&mut db, &error, Duration::from_millis(250 << job.attempts.min(10))).await?;
    } else {
        job.lease.give_up(&mut db, &error).await?;
        count_finished(RerunState::Dead);
    }
    Ok(true)
}

/// Its commit holds the results, the events and the rerun's `done`.
fn write(job: &Job) -> Write {
    let id = job.lease.id;
    let input = if reruns::is_of_item(&job.key) {
        Input::Revalue(Revalue { id, item: job.key.item.clone() })
    } else {
        let depth = if job.action == RerunAction::Recompute { Depth::Totals } else { Depth::Records };
        Input::Rerun(Rerun { id, key: job.key.clone(), from: job.from.unwrap_or(Day::FIRST), depth })
    };
    Write { lease: Some(job.lease), ..Write::new(input, Options::default()) }
}

async fn keep_lease(ingest: &Ingest, lease: Lease, term: Duration) -> Infallible {
    loop {
        sleep(term / 3).await;
        if let Ok(mut db) = ingest.pool.acquire().await {
            let _ = lease.extend(&mut db, term).await;
        }
    }
}

fn count_finished(state: RerunState) {
    metrics::counter!("refold_reruns_finished_total", "state" => state.as_str()).increment(1);
}
