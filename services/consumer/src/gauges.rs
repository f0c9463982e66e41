//! Where each ledger's view stands, for `/metrics`.

use std::sync::Arc;

use refold_platform::telemetry::{Gauge, Gauges};
use sqlx::PgPool;

use crate::store::ledgers;

pub fn of(pool: PgPool) -> Gauges {
    Arc::new(move || Box::pin(read(pool.clone())))
}

async fn read(pool: PgPool) -> sqlx::Result<Vec<Gauge>> {
    let mut gauges = Vec::new();
    for ledger in ledgers::list(&mut *pool.acquire().await?, None, None, i64::MAX).await? {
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
