//! A rerun worker: claim, work, settle.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use refold_engine::Depth;
use refold_platform::Service;
use tokio::time::{sleep, timeout};

use crate::Ingest;
use crate::replies::{RerunAction, RerunState};
use crate::store::ledgers;
use crate::store::reruns::{self, Claimed};
use crate::writer::Failure;
use crate::writer::results::Results;

const POLL: Duration = Duration::from_millis(500);

pub async fn run(ingest: Arc<Ingest>, service: Service, max_attempts: i32) {
    let lease = service.options.stall_timeout;
    while !service.stopping.is_cancelled() {
        if !matches!(take_one(&ingest, lease, max_attempts).await, Ok(true)) {
            service.stopping.run_until_cancelled(timeout(POLL, ingest.reruns_queued.notified())).await;
        }
    }
}

/// False when nothing is due.
async fn take_one(ingest: &Ingest, lease: Duration, max_attempts: i32) -> sqlx::Result<bool> {
    let Some(job) = reruns::claim(&mut *ingest.writer.pool.acquire().await?, lease).await? else { return Ok(false) };
    let outcome = if job.attempts > max_attempts {
        Err("its last worker stopped without finishing".to_owned())
    } else {
        tokio::select! {
            outcome = work(ingest, &job) => outcome.map_err(|failure| failure.to_string()),
            never = keep_lease(ingest, &job, lease) => match never {},
        }
    };
    if let Err(error) = outcome {
        tracing::warn!(ledger = %job.ledger_name, rerun = job.id, attempt = job.attempts, %error, "a rerun failed");
        let wait = (job.attempts < max_attempts).then(|| Duration::from_millis(250 << job.attempts.min(10)));
        job.fail(&mut *ingest.pool.acquire().await?, &error, wait).await?;
        wait.is_none().then(|| count_finished(RerunState::Dead));
    }
    Ok(true)
}

/// One transaction holds the results, the events and `done`. It takes its turn at the ledger's lock like any write.
async fn work(ingest: &Ingest, job: &Claimed) -> Result<(), Failure> {
    let mut transaction = ingest.writer.pool.begin().await?;
    let head = ledgers::lock(&mut transaction, &job.ledger_name).await?;
    let mut head = head.ok_or_else(|| Failure::NoLedger(job.ledger_name.clone()))?;

    let depth = if job.action == RerunAction::Recompute { Depth::Totals } else { Depth::Records };
    let mut results = Results::new(&head, Default::default());
    results.rerun(&mut transaction, job.id, &job.key, job.from_day, depth).await?;
    let mark = results.close(&mut head, Default::default()).store_locked(&mut transaction).await?;

    if !job.finish(&mut transaction, mark.commit, results.facts as i64).await? {
        tracing::warn!(ledger = %job.ledger_name, rerun = job.id,
            "another worker took a rerun over; this result is dropped");
        return Ok(transaction.rollback().await?);
    }
    transaction.commit().await?;
    ingest.writer.announcer.announce(&job.ledger_name);
    metrics::counter!("refold_days_refolded_total").increment(results.days_folded as u64);
    count_finished(RerunState::Done);
    Ok(())
}

async fn keep_lease(ingest: &Ingest, job: &Claimed, lease: Duration) -> Infallible {
    loop {
        sleep(lease / 3).await;
        if let Ok(mut db) = ingest.pool.acquire().await {
            let _ = job.extend(&mut db, lease).await;
        }
    }
}

fn count_finished(state: RerunState) {
    metrics::counter!("refold_reruns_finished_total", "state" => state.as_str()).increment(1);
}
