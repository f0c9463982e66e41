//! How far behind each subscription is, for `/metrics`.

use std::sync::Arc;

use refold_platform::telemetry::{Gauge, Gauges};
use refold_protocol::Instant;
use sqlx::PgPool;

use crate::replies::SubscriptionState;
use crate::store::subscriptions;

pub fn of(pool: PgPool) -> Gauges {
    Arc::new(move || Box::pin(read(pool.clone())))
}

async fn read(pool: PgPool) -> sqlx::Result<Vec<Gauge>> {
    let mut gauges = Vec::new();
    for of in subscriptions::list(&mut *pool.acquire().await?, None, None, None, i64::MAX).await? {
        let labels = vec![("ledger", of.ledger.to_string()), ("subscription", of.name.to_string())];
        let age_micros = of.oldest_undelivered_at.map_or(0, |oldest| Instant::now().micros() - oldest.micros());
        let figures = [
            ("refold_subscription_lag_events", of.lag as f64),
            ("refold_subscription_oldest_undelivered_seconds", age_micros.max(0) as f64 / 1e6),
            ("refold_subscription_active", f64::from(of.state == SubscriptionState::Active)),
        ];
        gauges.extend(figures.map(|(name, value)| Gauge { name, labels: labels.clone(), value }));
    }
    Ok(gauges)
}
