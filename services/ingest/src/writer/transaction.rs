//! Sees a group through its transaction, and tells each caller the truth whatever the database does.

use std::io::ErrorKind;
use std::time::{Duration, Instant};

use refold_platform::{Problem, database};
use refold_protocol::{CommitMark, LedgerName};
use sqlx::{Connection, PgConnection};
use tokio::time::{sleep, timeout};

use super::group::{self, Applied};
use super::{Answer, Failure, Write, Writer, unpoisoned};
use crate::store::{commits, ledgers};

const ATTEMPTS: usize = 3;
/// Above the server's limit for a statement. It ends the wait on a link that has died in silence.
const LONGEST_TRANSACTION: Duration = Duration::from_secs(300);

/// An answer for each write, in order.
pub async fn run(writer: &Writer, ledger: &LedgerName, writes: &[Write]) -> Vec<Answer> {
    let failure = match commit(writer, ledger, writes).await {
        Ok(answers) => return answers,
        Err(failure) => failure,
    };
    if writes.len() == 1 || matches!(&failure, Failure::Database(error) if database::is_passing(error)) {
        return vec![Err(failure.into()); writes.len()];
    }
    // One request may be to blame, and must not harm the others.
    let mut answers = Vec::new();
    for alone in writes.chunks(1) {
        answers.extend(commit(writer, ledger, alone).await.unwrap_or_else(|failure| vec![Err(failure.into())]));
    }
    answers
}

async fn commit(writer: &Writer, ledger: &LedgerName, writes: &[Write]) -> Result<Vec<Answer>, Failure> {
    let mut attempts = 1..=ATTEMPTS;
    loop {
        let (started, may_retry) = (Instant::now(), attempts.next() < Some(ATTEMPTS));
        let mut db = writer.connection().await?;
        let attempted = timeout(LONGEST_TRANSACTION, attempt(writer, &mut db, ledger, writes)).await;
        let attempted = attempted.unwrap_or(Err(silence().into()));
        if matches!(attempted, Err(Failure::Database(_)) | Ok((_, Err(_)))) {
            db.close_on_drop();
            drop(db);
        } else {
            writer.keep(db);
        }

        let applied = match attempted {
            Ok((applied, Ok(()))) => applied,
            Ok((applied, Err(lost))) => match did_commit(writer, ledger, applied.commit.as_ref()).await {
                Some(true) => applied,
                Some(false) if may_retry => continue,
                Some(false) => return Err(lost.into()),
                None => return Ok(vec![Err(Problem::outcome_unknown()); writes.len()]),
            },
            // A failure this quick is a stale connection, not a wait that has used up the caller's patience.
            Err(Failure::Database(error))
                if may_retry && database::is_passing(&error) && started.elapsed().as_secs() < 1 =>
            {
                continue;
            }
            Err(failure) => return Err(failure),
        };
        if applied.zone_changed {
            unpoisoned(&writer.zones).remove(ledger);
        }
        if !writes[0].dry_run {
            applied.tally.record(started.elapsed());
            applied.commit.inspect(|_| writer.announcer.announce(ledger));
        }
        return Ok(applied.answers);
    }
}

/// Gives what the group did, and how COMMIT answered. A dry run is the same path, rolled back.
async fn attempt(
    writer: &Writer,
    db: &mut PgConnection,
    ledger: &LedgerName,
    writes: &[Write],
) -> Result<(Applied, sqlx::Result<()>), Failure> {
    let mut transaction = db.begin().await?;
    let head = ledgers::lock(&mut transaction, ledger).await?.ok_or_else(|| Failure::NoLedger(ledger.clone()))?;
    let applied = group::apply(&mut transaction, head, writes).await?;
    if writes[0].dry_run {
        transaction.rollback().await?;
        return Ok((applied, Ok(())));
    }
    Ok((applied, timeout(writer.stall_timeout * 3, transaction.commit()).await.unwrap_or(Err(silence()))))
}

/// A lost reply to COMMIT is not a failure. Once the head's lock is ours, the old transaction has ended one way or
/// the other, and its `commit_id` says which. `None` if the database stays out of reach.
async fn did_commit(writer: &Writer, ledger: &LedgerName, mark: Option<&CommitMark>) -> Option<bool> {
    let Some(mark) = mark else { return Some(false) };
    let look = async || {
        let mut transaction = writer.pool.begin().await?;
        let Some(head) = ledgers::lock(&mut transaction, ledger).await? else { return Ok(false) };
        let standing = commits::standing(&mut transaction, head.id, mark.commit).await?;
        Ok::<_, sqlx::Error>(standing.is_some_and(|standing| standing.commit_id == Some(mark.commit_id)))
    };
    let looking = async {
        loop {
            match look().await {
                Ok(found) => return found,
                Err(_) => sleep(Duration::from_millis(100)).await,
            }
        }
    };
    timeout(writer.stall_timeout * 2, looking).await.ok()
}

fn silence() -> sqlx::Error {
    sqlx::Error::Io(ErrorKind::TimedOut.into())
}
