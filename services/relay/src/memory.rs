//! What this process has sent to subscribers. A rollback of the database cannot take that back, so it shows exactly
//! who was sent a commit that is lost.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use refold_protocol::CommitMark;
use sqlx::PgConnection;

use crate::store::leases::Held;
use crate::store::ledgers::LedgerId;
use crate::store::marks::{self, SentCommit};

type ByLedger = HashMap<LedgerId, Vec<SentCommit>>;

/// Every batch since the last check, and one from before it for each subscription.
#[derive(Default)]
pub struct Memory(Mutex<ByLedger>);

impl Memory {
    pub fn note(&self, held: &Held, mark: CommitMark) {
        let CommitMark { commit, commit_id, .. } = mark;
        let sent = SentCommit { subscription: held.name.clone(), epoch: held.epoch, commit, commit_id };
        self.lock().entry(held.ledger).or_default().push(sent);
    }

    /// Marks each subscription that was sent something that the database has lost. Only one task may call this.
    pub async fn check(&self, db: &mut PgConnection) -> sqlx::Result<()> {
        let remembered = self.lock().clone();
        for (ledger, sent) in remembered {
            let kept = check_ledger(db, ledger, &sent).await?;
            // Couriers have only added to the end meanwhile.
            self.lock().entry(ledger).or_default().splice(..sent.len(), kept);
        }
        self.lock().retain(|_, sent| !sent.is_empty());
        Ok(())
    }

    fn lock(&self) -> MutexGuard<'_, ByLedger> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Gives what is still worth remembering: each subscription's highest commit, which vouches for those before it.
async fn check_ledger(db: &mut PgConnection, ledger: LedgerId, sent: &[SentCommit]) -> sqlx::Result<Vec<SentCommit>> {
    let mut highest = HashMap::new();
    for (sent, judgement) in sent.iter().zip(marks::judge(db, ledger, sent).await?) {
        let Some(epoch) = judgement.epoch.filter(|epoch| *epoch <= sent.epoch) else { continue };
        let reason = if judgement.is_disowned {
            format!("it was sent commit {}, which the database has lost", sent.commit)
        } else if epoch < sent.epoch {
            format!("it was sent epoch {}, which the database has lost", sent.epoch)
        } else {
            let known = highest.entry(&sent.subscription).or_insert(sent);
            if sent.commit > known.commit {
                *known = sent;
            }
            continue;
        };
        if marks::mark(db, ledger, sent, &reason).await? {
            tracing::warn!(ledger_id = ledger, subscription = %sent.subscription, reason, "a resync is needed");
        }
    }
    Ok(highest.into_values().cloned().collect())
}
