//! What this process has sent to subscribers. A rollback of the database cannot take that back, so it shows exactly
//! who was sent a commit that is lost.

use std::collections::HashMap;

use parking_lot::Mutex;
use refold_platform::database::Workers;
use refold_protocol::CommitMark;
use sqlx::PgConnection;
use uuid::Uuid;

use crate::store::held::Held;
use crate::store::leases;
use crate::store::ledgers::LedgerId;
use crate::store::marks::{self, SentCommit};

type ByLedger = HashMap<LedgerId, Vec<SentCommit>>;

#[derive(Default)]
pub struct Memory {
    /// Every batch since the last check.
    unchecked: Mutex<ByLedger>,
    /// For each subscription, the highest commit that the database still had when it was checked.
    checked: Mutex<ByLedger>,
}

impl Memory {
    pub fn note(&self, held: &Held, mark: CommitMark) {
        let CommitMark { commit, commit_id, .. } = mark;
        let sent = SentCommit { subscription: held.name.clone(), epoch: held.epoch, commit, commit_id };
        self.unchecked.lock().entry(held.ledger).or_default().push(sent);
    }

    /// Marks each subscription that was sent something that the database has lost. Only one task may call this.
    ///
    /// `token` is what the last check left in the database. While that is still there, so is all that was sent before
    /// it, and only the ledgers with later batches are looked at.
    pub async fn check(
        &self,
        db: &mut PgConnection,
        workers: &Workers,
        relay: Uuid,
        token: &mut Option<Uuid>,
    ) -> sqlx::Result<()> {
        // The token is on the coordinator. A worker that comes back may be a standby that has lost commits.
        for (ledger, sent) in self.checked.lock().extract_if(|ledger, _| workers.is_unreachable(*ledger)) {
            self.unchecked.lock().entry(ledger).or_default().extend(sent);
        }
        let mut fresh = self.unchecked.lock().clone();
        fresh.retain(|ledger, _| !workers.is_unreachable(*ledger));
        if fresh.is_empty() && self.checked.lock().is_empty() {
            return Ok(());
        }
        let new_token = Uuid::new_v4();
        if !leases::swap_token(db, relay, token.take(), new_token).await? {
            for ledger in self.checked.lock().keys() {
                fresh.entry(*ledger).or_default();
            }
        }
        for (ledger, fresh) in fresh {
            let earlier = self.checked.lock().get(&ledger).cloned().unwrap_or_default();
            let kept = check_ledger(db, ledger, &[earlier.as_slice(), &fresh].concat()).await?;
            self.checked.lock().insert(ledger, kept);
            // Couriers have only added to the end meanwhile.
            self.unchecked.lock().entry(ledger).or_default().drain(..fresh.len());
        }
        for remembered in [&self.unchecked, &self.checked] {
            remembered.lock().retain(|_, sent| !sent.is_empty());
        }
        *token = Some(new_token);
        Ok(())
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
