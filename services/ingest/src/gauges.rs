//! What needs attention in each ledger, for `/metrics`.

use std::sync::Arc;

use refold_platform::Service;
use refold_platform::telemetry::{Gauge, Gauges};

use crate::store::ledgers;

pub fn of(service: Service) -> Gauges {
    Arc::new(move || Box::pin(read(service.clone())))
}

async fn read(service: Service) -> sqlx::Result<Vec<Gauge>> {
    let reachable = service.database.workers.reachable();
    let mut db = service.pool.acquire().await?;
    let mut gauges = Vec::new();
    for ledger in ledgers::list_among(&mut db, reachable.as_deref(), None, i64::MAX).await? {
        let mut add = |name, state: Option<&str>, value: i64| {
            let labels =
                [("ledger", ledger.name.to_string())].into_iter().chain(state.map(|state| ("state", state.into())));
            gauges.push(Gauge { name, labels: labels.collect(), value: value as f64 });
        };
        add("refold_ledger_commit", None, ledger.commit);
        add("refold_ledger_sequence", None, ledger.sequence);
        add("refold_blocked_keys", None, ledger.blocked_keys);
        add("refold_quarantined_records", None, ledger.quarantined);
        add("refold_reruns", Some("pending"), ledger.pending_reruns);
        add("refold_reruns", Some("running"), ledger.running_reruns);
        add("refold_reruns", Some("dead"), ledger.dead_reruns);
    }
    Ok(gauges)
}
