//! How far behind each subscription is, for `/metrics`.

use std::sync::Arc;

use refold_api::relay::{Subscription, SubscriptionState};
use refold_platform::Service;
use refold_platform::telemetry::{Gauge, Gauges};
use refold_protocol::Instant;

use crate::store::{ledgers, subscriptions};

pub fn of(service: Service) -> Gauges {
    Arc::new(move || Box::pin(read(service.clone())))
}

async fn read(service: Service) -> sqlx::Result<Vec<Gauge>> {
    let reachable = service.database.workers.reachable();
    let mut db = service.pool.acquire().await?;
    let mut gauges = Vec::new();
    for ledger in ledgers::ids(&mut db, reachable.as_deref()).await? {
        let subscriptions = subscriptions::list(&mut db, ledger, None, None, i64::MAX).await?;
        gauges.extend(subscriptions.iter().flat_map(of_subscription));
    }
    Ok(gauges)
}

fn of_subscription(subscription: &Subscription) -> [Gauge; 4] {
    let labels = vec![("ledger", subscription.ledger.to_string()), ("subscription", subscription.name.to_string())];
    let age_micros = subscription.oldest_undelivered_at.map_or(0, |oldest| Instant::now().micros() - oldest.micros());
    let figures = [
        ("refold_subscription_lag_events", subscription.lag as f64),
        ("refold_subscription_oldest_undelivered_seconds", age_micros.max(0) as f64 / 1e6),
        ("refold_subscription_active", f64::from(subscription.state == SubscriptionState::Active)),
        ("refold_subscription_needs_resync", f64::from(subscription.needs_resync.is_some())),
    ];
    figures.map(|(name, value)| Gauge { name, labels: labels.clone(), value })
}
