//! Finds the subscribers that a failover may have left with lost events.
//!
//! Each relay checks its [`Memory`] all the time. That finds everyone if every relay has lived through the failover,
//! so when an asynchronous server has been replaced, the relays hold a roll call. If one is missing, so is what it
//! knew, and every subscriber needs a resync.

use std::sync::Arc;
use std::time::Duration;

use refold_platform::database::Workers;
use sqlx::{Connection, PgConnection};
use uuid::Uuid;

use crate::hints::POLL;
use crate::memory::Memory;
use crate::state::Relay;
use crate::store::{leases, server};

const UNWITNESSED: &str =
    "the database failed over without a synchronous standby, and not every relay has lived to say what it had sent";

/// Looks. Checking all of the memory drops the subscriptions that are gone from it.
const CHECK_ALL_EVERY: u32 = 3_600;

struct Witness<'a> {
    relay: Uuid,
    memory: &'a Memory,
    workers: &'a Workers,
    /// Left in the database by the last check of the memory.
    token: Option<Uuid>,
    /// How long a roll call waits.
    patience: Duration,
    /// The count as this relay last saw it, once that includes its own start.
    relays_started: Option<i64>,
}

pub async fn run(relay: Arc<Relay>) {
    let patience = relay.service.options.stall_timeout * 2;
    let mut witness = Witness {
        relay: relay.id,
        memory: &relay.memory,
        workers: &relay.service.database.workers,
        token: None,
        patience,
        relays_started: None,
    };
    for looks in (0..CHECK_ALL_EVERY).cycle() {
        if looks == 0 {
            witness.token = None;
        }
        let looking = async { witness.look(&mut *relay.service.pool.acquire().await?).await };
        if let Err(error) = looking.await {
            tracing::warn!(%error, "cannot check for a failover");
        }
        tokio::time::sleep(POLL).await;
    }
}

impl Witness<'_> {
    async fn look(&mut self, db: &mut PgConnection) -> sqlx::Result<()> {
        self.memory.check(db, self.workers, self.relay, &mut self.token).await?;
        let server = server::observe(db).await?;
        if server.roll_call_seconds.is_some() {
            return self.answer(db).await;
        }
        self.relays_started = Some(match self.relays_started {
            Some(_) => server.relays_started,
            None => server::count_relay_start(db).await?,
        });
        leases::forget_dead_relays(db).await
    }

    async fn answer(&self, db: &mut PgConnection) -> sqlx::Result<()> {
        let mut transaction = db.begin().await?;
        let server = server::lock(&mut transaction).await?;
        let Some(seconds) = server.roll_call_seconds else { return transaction.rollback().await };

        // Otherwise this relay is new, or has seen one start of which the database has lost the record.
        let is_roll_whole = self.relays_started == Some(server.relays_started);
        let have_all_answered = server::answer_roll_call(&mut transaction, self.relay).await?;
        if is_roll_whole && have_all_answered {
            server::end_roll_call(&mut transaction, None).await?;
        } else if !is_roll_whole || seconds > self.patience.as_secs_f64() {
            tracing::warn!(reason = UNWITNESSED, "every subscriber needs a resync");
            server::end_roll_call(&mut transaction, Some(UNWITNESSED)).await?;
        }
        transaction.commit().await
    }
}
