//! Puts right what a check finds: the ledger first, since the view follows from it.

use std::time::Duration;

use anyhow::{Context, ensure};
use refold_api::ingest::{RerunAction, RerunsQueued};
use refold_api::relay::Subscription;
use refold_platform::ServiceName::{Consumer, Relay};
use refold_protocol::Position;
use serde_json::json;
use tokio::time::{Instant, sleep};

use super::compare::Drift;
use super::{Target, check};
use crate::client::Client;
use crate::rerun::{self, Request};
use crate::show::count;

const REASON: &str = "refold verify --repair";

/// Says in `done` what it did.
pub async fn repair(client: &Client, target: Target, timeout: Duration, done: &mut Vec<String>) -> anyhow::Result<()> {
    let ledger = check(client, Target::Ledger, timeout).await;
    if ledger.missing_history > 0 {
        done.push(
            "none: a rebuild from incomplete history would publish wrong results; restore the records first".into(),
        );
    }
    if ledger.missing_history > 0 || !ledger.errors.is_empty() {
        return Ok(());
    }
    rebuild(client, &ledger.drift, timeout, done).await?;
    if target == Target::Ledger {
        return Ok(());
    }

    let view = check(client, Target::View, timeout).await;
    let has_fault = client.get(Consumer, "/position").read::<Position>().await?.fault.is_some();
    if has_fault || !view.drift.is_empty() || view.boundary.is_none() {
        resync(client, timeout, done).await?;
        // What survives a resync is in the events themselves. A rebuild compares with those, and states it anew.
        rebuild(client, &check(client, Target::View, timeout).await.drift, timeout, done).await?;
    }
    Ok(())
}

/// From the beginning, because damage may lie before the first day on which it shows.
async fn rebuild(client: &Client, drift: &[Drift], timeout: Duration, done: &mut Vec<String>) -> anyhow::Result<()> {
    let mut queued = RerunsQueued { data: Vec::new(), count: drift.len() as i64 };
    for Drift { key, .. } in drift {
        let (item, location) = (Some(key.item.clone()), Some(key.location.clone()));
        let request = Request {
            action: RerunAction::Rebuild,
            item,
            location,
            from: None,
            movement: None,
            reason: Some(REASON.into()),
        };
        queued.data.extend(request.queue(client).await?.data);
    }
    let patience = timeout + Duration::from_millis(100) * drift.len() as u32;
    let ended = tokio::time::timeout(patience, rerun::wait(client, &queued))
        .await
        .context("the reruns have not finished")??;
    let changed: i64 = ended.iter().filter_map(|rerun| rerun.events).sum();
    done.extend(
        (!drift.is_empty())
            .then(|| format!("rebuilt {}, which restated {}", count(drift.len(), "key"), count(changed, "fact"))),
    );
    Ok(())
}

/// Waits for the new epoch for as long as it keeps moving.
async fn resync(client: &Client, timeout: Duration, done: &mut Vec<String>) -> anyhow::Result<()> {
    let started: Subscription =
        client.post(Relay, "/subscriptions/view/resync").json(&json!({ "reason": REASON })).read().await?;
    done.push(format!("resynced the view as epoch {}", started.epoch));
    let (mut reached, mut moved_at) = (0, Instant::now());
    while client.get(Consumer, "/position").read::<Position>().await?.epoch < started.epoch {
        let view: Subscription = client.get(Relay, "/subscriptions/view").read().await?;
        if view.sequence != reached {
            (reached, moved_at) = (view.sequence, Instant::now());
        }
        ensure!(moved_at.elapsed() < timeout, "the resync is stuck at sequence {reached}; `view` is {}", view.state);
        sleep(Duration::from_millis(50)).await;
    }
    Ok(())
}
