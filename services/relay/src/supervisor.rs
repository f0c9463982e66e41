//! Holds this relay's share of the subscriptions: renews its leases, takes free ones, and sheds a surplus.

use std::collections::HashMap;
use std::sync::Arc;

use tokio::task::JoinHandle;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use crate::courier::Courier;
use crate::hints::{self, POLL};
use crate::state::Relay;
use crate::store::{leases, ledgers, server, subscriptions};

/// The running couriers, by the fence of their lease.
type Couriers = HashMap<i64, (CancellationToken, JoinHandle<()>)>;

pub async fn run(relay: Arc<Relay>) {
    let id = relay.id;
    let stopping = &relay.service.stopping;
    let mut couriers = Couriers::new();
    while let Some(tended) = stopping.run_until_cancelled(tend(&relay, id, &mut couriers)).await {
        if let Err(error) = tended {
            tracing::warn!(%error, "cannot renew the leases");
        }
        let pause = POLL.min(relay.service.options.stall_timeout / 3);
        stopping.run_until_cancelled(timeout(pause, relay.hints.subscriptions.notified())).await;
    }
    for (_, courier) in couriers.into_values() {
        let _ = courier.await;
    }
    let resigning = async {
        let mut db = relay.service.pool.acquire().await?;
        server::observe(&mut db).await?;
        leases::resign(&mut db, id).await?;
        hints::subscriptions_changed(&mut db).await
    };
    let _ = timeout(POLL, resigning).await;
}

async fn tend(relay: &Arc<Relay>, id: Uuid, couriers: &mut Couriers) -> sqlx::Result<()> {
    let lease = relay.service.options.stall_timeout;
    let mut db = relay.service.pool.acquire().await?;
    couriers.retain(|_, (_, task)| !task.is_finished());
    let ledgers = ledgers::ids(&mut db).await?;
    subscriptions::ensure_views(&mut db, &ledgers).await?;
    let share = leases::report_alive(&mut db, id, lease).await?;

    let mut active = leases::renew(&mut db, id, &Vec::from_iter(couriers.keys().copied()), lease).await?;
    active.sort();
    active.truncate(share);
    for (fence, (stop, _)) in couriers.iter() {
        if active.binary_search(fence).is_err() {
            stop.cancel();
        }
    }

    for held in leases::claim(&mut db, id, share - active.len(), lease).await? {
        let fence = held.fence;
        let stop = relay.service.stopping.child_token();
        let task = tokio::spawn(Courier::new(relay.clone(), held, stop.clone()).run());
        // Only a restored database gives out a number twice.
        if let Some((old, _)) = couriers.insert(fence, (stop, task)) {
            old.cancel();
        }
    }
    Ok(())
}
