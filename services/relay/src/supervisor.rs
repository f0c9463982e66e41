//! Holds this relay's share of the subscriptions: renews its lease, takes free ones, and sheds a surplus.
//!
//! It also polls for all of its couriers at once, so that one with nothing to deliver runs no statement.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use sqlx::PgConnection;
use tokio::task::JoinHandle;
use tokio::time::{sleep, timeout};
use uuid::Uuid;

use crate::courier::{Contact, Courier};
use crate::hints::{self, POLL};
use crate::state::Relay;
use crate::store::held::Fence;
use crate::store::leases::{self, Roster};
use crate::store::{ledgers, server, subscriptions};

/// Each new courier runs a statement, so they start in groups.
const CLAIMED_AT_ONCE: usize = 1_000;
/// However many hints come, it rests for this many times as long as it has worked.
const REST: u32 = 4;
/// Without a hint, it waits this many times as long as the last survey took. With few ledgers that is no wait at all.
const SURVEY_GAP: u32 = 100;
const LONGEST_SURVEY_GAP: Duration = Duration::from_secs(10);
const PROMPTLY: Duration = Duration::from_millis(100);

struct Supervisor {
    relay: Arc<Relay>,
    couriers: HashMap<Fence, (Arc<Contact>, JoinHandle<()>)>,
    /// The other living relays, at the last survey.
    others: Vec<Uuid>,
    survey_due: Instant,
}

pub async fn run(relay: Arc<Relay>) {
    let stopping = &relay.service.stopping;
    let mut supervisor =
        Supervisor { relay: relay.clone(), couriers: HashMap::new(), others: Vec::new(), survey_due: Instant::now() };
    stopping.run_until_cancelled(supervisor.keep_tending()).await;

    // Those that wait for a slow receiver must not keep the others' subscriptions from the other relays.
    if timeout(PROMPTLY, supervisor.until_couriers_end()).await.is_err() {
        let _ = timeout(POLL, supervisor.release_finished()).await;
        supervisor.until_couriers_end().await;
    }
    let resigning = async {
        let mut db = relay.service.pool.acquire().await?;
        server::observe(&mut db).await?;
        leases::resign(&mut db, relay.id).await?;
        hints::subscriptions_changed(&mut db).await
    };
    let _ = timeout(POLL, resigning).await;
}

impl Supervisor {
    async fn keep_tending(&mut self) {
        let pause = POLL.min(self.relay.service.options.stall_timeout / 3);
        loop {
            let started = Instant::now();
            if let Err(error) = self.tend().await {
                tracing::warn!(%error, "cannot renew the leases");
                self.survey_due = started;
            }
            let rest = pause.min(started.elapsed() * REST);
            sleep(rest).await;
            if timeout(pause - rest, self.relay.hints.subscriptions.notified()).await.is_ok() {
                self.survey_due = started;
            }
        }
    }

    async fn tend(&mut self) -> sqlx::Result<()> {
        let mut db = self.relay.service.pool.acquire().await?;
        let others = leases::report_alive(&mut db, self.relay.id, self.relay.service.options.stall_timeout).await?;
        let has_finished_courier = self.couriers.values().any(|(_, task)| task.is_finished());
        let started = Instant::now();
        if others != self.others || has_finished_courier || started >= self.survey_due {
            self.others = others;
            self.survey(&mut db).await?;
            self.survey_due = started + LONGEST_SURVEY_GAP.min(started.elapsed() * SURVEY_GAP);
        }
        Ok(())
    }

    /// Looks at every subscription and every ledger's head.
    async fn survey(&mut self, db: &mut PgConnection) -> sqlx::Result<()> {
        self.couriers.retain(|_, (_, task)| !task.is_finished());
        let roster = leases::roster(db, self.relay.id, &self.others).await?;
        let workers = self.relay.service.database.workers.clone();
        let heads = ledgers::sequences(db, workers.reachable().as_deref()).await?;

        let kept = self.shed(&roster);
        for (fence, (contact, _)) in &self.couriers {
            contact.set_in_doubt(roster.in_doubt.contains(fence));
            let rests_elsewhere = contact.rests_elsewhere(roster.cursors.get(fence), heads.get(&contact.ledger));
            if rests_elsewhere && !workers.is_unreachable(contact.ledger) {
                self.relay.hints.wake(&contact.ledger_name);
            }
        }

        let held = roster.cursors.keys().chain(&roster.inactive);
        let unserved = Vec::from_iter(held.copied().filter(|fence| !self.couriers.contains_key(fence)));
        if !unserved.is_empty() {
            leases::release(db, self.relay.id, &unserved).await?;
            // They were a surplus, which is another relay's to take.
            if kept == roster.share {
                hints::subscriptions_changed(db).await?;
            }
        }
        let viewless = Vec::from_iter(heads.into_keys().filter(|id| !roster.ledgers_with_views.contains(id)));
        if !viewless.is_empty() {
            subscriptions::ensure_views(db, &viewless).await?;
            self.relay.hints.subscriptions.notify_one();
        }
        self.claim(db, (roster.share - kept).min(roster.free + unserved.len())).await
    }

    /// Stops the couriers whose subscriptions are no longer ours and active, or are more than our share. Gives how
    /// many go on.
    fn shed(&self, roster: &Roster) -> usize {
        let mut kept = 0;
        for (fence, (contact, _)) in &self.couriers {
            if kept < roster.share && roster.cursors.contains_key(fence) && !contact.stop.is_cancelled() {
                kept += 1;
            } else {
                contact.stop.cancel();
            }
        }
        kept
    }

    async fn until_couriers_end(&mut self) {
        for (_, task) in self.couriers.values_mut().filter(|(_, task)| !task.is_finished()) {
            let _ = task.await;
        }
    }

    async fn release_finished(&self) -> sqlx::Result<()> {
        let finished = self.couriers.iter().filter(|(_, (_, task))| task.is_finished());
        let mut db = self.relay.service.pool.acquire().await?;
        leases::release(&mut db, self.relay.id, &Vec::from_iter(finished.map(|(fence, _)| *fence))).await?;
        hints::subscriptions_changed(&mut db).await
    }

    async fn claim(&mut self, db: &mut PgConnection, most: usize) -> sqlx::Result<()> {
        if most == 0 {
            return Ok(());
        }
        let claimed = leases::claim(db, self.relay.id, most.min(CLAIMED_AT_ONCE)).await?;
        if claimed.len() == CLAIMED_AT_ONCE {
            self.relay.hints.subscriptions.notify_one();
        }
        for held in claimed {
            let fence = held.fence;
            let contact = Arc::new(Contact::new(&held, self.relay.service.stopping.child_token()));
            let task = tokio::spawn(Courier::new(self.relay.clone(), held, contact.clone()).run());
            // Only a restored database gives out a number twice.
            if let Some((old, _)) = self.couriers.insert(fence, (contact, task)) {
                old.stop.cancel();
            }
        }
        Ok(())
    }
}
