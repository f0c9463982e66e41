//! Sees a group through to its commit, and tells each caller the truth whatever the database does.

use std::io::ErrorKind;
use std::time::{Duration, Instant};

use refold_platform::{Problem, database};
use refold_protocol::LedgerName;
use sqlx::postgres::{PgDatabaseError, PgSeverity};
use sqlx::{Connection, PgConnection};
use tokio::time::{sleep, timeout};

use super::group::{self, Applied, Way};
use super::{Answer, Failure, Write, Writer, unpoisoned};
use crate::store::commits;
use crate::store::ledgers::{self, Head};

const ATTEMPTS: usize = 3;
/// Below this many records a group's time goes into round trips, and above it into rows.
const LARGE: usize = 512;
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
            Ok((applied, Err(lost))) => match did_commit(writer, &applied).await {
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
            applied.is_a_commit().then(|| writer.announcer.announce(ledger));
            writer.heads.note(ledger, applied.head, applied.tails);
        }
        return Ok(applied.answers);
    }
}

/// What a group did, and whether the server's word on its commit arrived.
type Attempted = Result<(Applied, sqlx::Result<()>), Failure>;

async fn attempt(writer: &Writer, db: &mut PgConnection, ledger: &LedgerName, writes: &[Write]) -> Attempted {
    if writes.iter().map(Write::len).sum::<usize>() > LARGE {
        return locked(writer, db, ledger, writes, Way::Overlapped(&writer.page_readers)).await;
    }
    if writes.iter().all(Write::is_plain)
        && let Some(head) = writer.heads.guess(ledger).filter(|head| head.blocked_keys == 0)
    {
        match unlocked(writer, db, ledger, head, writes).await {
            attempted @ (Ok(_) | Err(Failure::Database(_))) => return attempted,
            // Even a damaged page or too much work may come of reading the ledger while it moved.
            Err(_) => metrics::counter!("refold_commit_redos_total").increment(1),
        }
    }
    locked(writer, db, ledger, writes, Way::Locked).await
}

/// A dry run is the same path, rolled back.
async fn locked(
    writer: &Writer,
    db: &mut PgConnection,
    ledger: &LedgerName,
    writes: &[Write],
    way: Way<'_>,
) -> Attempted {
    let mut transaction = db.begin().await?;
    let head = ledgers::lock(&mut transaction, ledger).await?.ok_or_else(|| Failure::NoLedger(ledger.clone()))?;
    let tails = writer.heads.tails(ledger, &head);
    let applied = group::apply(&mut transaction, head, tails, writes, way).await?;
    if writes[0].dry_run {
        transaction.rollback().await?;
        return Ok((applied, Ok(())));
    }
    Ok((applied, timeout(writer.stall_timeout * 3, transaction.commit()).await.unwrap_or(Err(silence()))))
}

/// Without a transaction, an append is one round trip. If the head still has the guessed stamp at the end, nothing
/// was stored meanwhile, so every read saw what it would have seen under the lock.
async fn unlocked(
    writer: &Writer,
    db: &mut PgConnection,
    ledger: &LedgerName,
    head: Head,
    writes: &[Write],
) -> Attempted {
    let tails = writer.heads.tails(ledger, &head);
    let mut applied = group::apply(db, head, tails, writes, Way::Unlocked).await?;
    let guessed_wrong = match applied.unsent.take() {
        None => ledgers::find(db, ledger).await?.is_none_or(|head| head.stamp != applied.found),
        // The server gives up on the lock first.
        Some(closing) => match timeout(writer.stall_timeout * 4, closing.store(db)).await.unwrap_or(Err(silence())) {
            Ok(mark) => mark.is_none(),
            Err(error) if was_rolled_back(&error) => return Err(error.into()),
            Err(lost) => return Ok((applied, Err(lost))),
        },
    };
    if guessed_wrong { Err(Failure::NeedsLock) } else { Ok((applied, Ok(()))) }
}

/// The server refused the statement and carried on. One that ends the session may have committed first.
fn was_rolled_back(error: &sqlx::Error) -> bool {
    let refusal = error.as_database_error().and_then(|error| error.try_downcast_ref::<PgDatabaseError>());
    refusal.is_some_and(|refusal| refusal.severity() == PgSeverity::Error)
}

/// A lost reply to a commit is not a failure. Once the head has a new stamp, the old attempt has ended or can store
/// nothing, and its `commit_id` says which. `None` if the database stays out of reach.
async fn did_commit(writer: &Writer, applied: &Applied) -> Option<bool> {
    if !applied.is_a_commit() {
        return Some(false);
    }
    let look = async || {
        let (mut db, head) = (writer.pool.acquire().await?, &applied.head);
        ledgers::restamp(&mut db, head.id).await?;
        let standing = commits::standing(&mut db, head.id, head.commit).await?;
        Ok::<_, sqlx::Error>(standing.is_some_and(|standing| standing.commit_id == Some(head.stamp)))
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
