//! Marks the subscriptions that need a resync.

use std::collections::HashMap;

use refold_protocol::{Commit, LedgerName};
use sqlx::{PgConnection, query, query_file, query_file_scalar};
use uuid::Uuid;

use super::held::Held;
use super::ledgers::LedgerId;

/// The last commit of a batch that a receiver may have got.
#[derive(Clone, Debug)]
pub struct SentCommit {
    pub subscription: LedgerName,
    pub epoch: i64,
    pub commit: Commit,
    pub commit_id: Uuid,
}

/// What the database now says of a [`SentCommit`].
pub struct Judgement {
    /// The subscription's, unless that is gone.
    pub epoch: Option<i64>,
    pub is_disowned: bool,
}

/// One judgement for each, in order.
pub async fn judge(db: &mut PgConnection, ledger: LedgerId, sent: &[SentCommit]) -> sqlx::Result<Vec<Judgement>> {
    let epochs = query!("SELECT name, epoch FROM ledger.subscriptions WHERE ledger = $1", ledger);
    let epochs: HashMap<_, _> =
        epochs.map(|row| (row.name, row.epoch)).fetch_all(&mut *db).await?.into_iter().collect();
    let commits: Vec<_> = sent.iter().map(|sent| sent.commit).collect();
    let commit_ids: Vec<_> = sent.iter().map(|sent| sent.commit_id).collect();
    let disowned = query_file_scalar!("sql/rollbacks/judge_sent.sql", ledger, &commits, &commit_ids);
    let disowned = disowned.fetch_all(db).await?;
    let judgement = |(sent, is_disowned): (&SentCommit, bool)| Judgement {
        epoch: epochs.get(&sent.subscription).copied(),
        is_disowned,
    };
    Ok(sent.iter().zip(disowned).map(judgement).collect())
}

/// False if it has a mark already, or has been resynced since.
pub async fn mark(db: &mut PgConnection, ledger: LedgerId, sent: &SentCommit, reason: &str) -> sqlx::Result<bool> {
    let update = query!(
        "UPDATE ledger.subscriptions SET needs_resync = $4
         WHERE ledger = $1 AND name = $2 AND epoch <= $3 AND needs_resync IS NULL",
        ledger,
        sent.subscription.as_str(),
        sent.epoch,
        reason,
    );
    Ok(update.execute(db).await?.rows_affected() > 0)
}

/// Marks every subscriber, unless the rollback that this view shows has been dealt with. False in that case.
pub async fn mark_all(db: &mut PgConnection, view: &Held, reason: &str) -> sqlx::Result<bool> {
    let update = query_file!("sql/rollbacks/mark_all.sql", view.ledger, view.fence, reason);
    Ok(update.execute(db).await?.rows_affected() > 0)
}

/// The view's position fits the ledger, so the next one that does not is a sign of a new rollback.
pub async fn clear_doubt(db: &mut PgConnection, view: &Held) -> sqlx::Result<()> {
    query!(
        "UPDATE ledger.subscriptions SET in_doubt = false WHERE ledger = $1 AND name = 'view' AND fence = $2 AND in_doubt",
        view.ledger,
        view.fence,
    )
    .execute(db)
    .await?;
    Ok(())
}
