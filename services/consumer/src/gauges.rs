//! Where each ledger's view stands, for `/metrics`.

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
        let position = ledger.progress.served();
        let figures = [
            ("refold_view_sequence", position.sequence as f64),
            ("refold_view_fault", f64::from(position.fault.is_some())),
            ("refold_view_rebuilding", f64::from(ledger.progress.is_building())),
        ];
        gauges.extend(figures.map(|(name, value)| Gauge {
            name,
            labels: vec![("ledger", ledger.name.to_string())],
            value,
        }));
    }
    Ok(gauges)
}
