//! Puts right what a check finds: the ledger first, since the view follows from it. It never leaves the view worse.

use std::time::Duration;

use anyhow::{Context, bail, ensure};
use refold_api::ingest::{LossAcceptance, LossesAccepted, Rerun, RerunState, RerunsQueued};
use refold_api::relay::{Subscription, SubscriptionState};
use refold_platform::ServiceName::{Consumer, Ingest, Relay};
use refold_protocol::{Key, Position};
use serde_json::json;
use tokio::time::{Instant, sleep};

use super::compare::{Drift, keys_and_items};
use super::{Target, check};
use crate::client::Client;
use crate::rerun::{self, Request};
use crate::show::{count, or_blank};

const REASON: &str = "refold verify --repair";
const VIEW: &str = "/subscriptions/view";
const ADVICE: &str = "restore what is lost, or accept it with --accept-loss REASON";

pub struct Repair<'a> {
    client: &'a Client,
    timeout: Duration,
    /// What it has done, and what it has declined to do.
    pub log: Vec<String>,
}

impl<'a> Repair<'a> {
    pub fn new(client: &'a Client, timeout: Duration) -> Self {
        Self { client, timeout, log: Vec::new() }
    }

    /// With `accept_loss`, the reason for going on without whatever is lost.
    pub async fn run(&mut self, target: Target, accept_loss: Option<&str>) -> anyhow::Result<()> {
        let mut has_healed_events = false;
        if let Some(reason) = accept_loss {
            has_healed_events = self.accept_losses(reason).await?.events > 0;
        }

        let ledger = check(self.client, Target::Ledger, self.timeout).await;
        if ledger.missing_history > 0 {
            self.log.push(format!("none: a rebuild from incomplete history would publish wrong results; {ADVICE}"));
            return Ok(());
        }
        if !ledger.errors.is_empty() {
            return Ok(());
        }
        self.rebuild(&ledger.drift).await?;
        if !ledger.incomplete.is_empty() {
            self.log.push(format!("none for the lost events, and no resync, which would stop at them; {ADVICE}"));
            return Ok(());
        }
        if target == Target::View {
            self.repair_view(has_healed_events).await?;
        }
        Ok(())
    }

    async fn accept_losses(&mut self, reason: &str) -> anyhow::Result<LossesAccepted> {
        let acceptance = LossAcceptance { reason: reason.to_owned() };
        let accepted: LossesAccepted = self.client.post(Ingest, "/damage/accept").json(&acceptance).read().await?;
        if accepted.reruns.count > 0 {
            let records = count(accepted.records, "record");
            let settings = count(accepted.settings, "setting");
            let events = count(accepted.events, "event");
            self.log.push(format!("accepted the loss of {records}, {settings} and {events}"));
            self.see_through(&accepted.reruns).await?;
        }
        Ok(accepted)
    }

    /// The keys first, since an item's values rest on their closes.
    async fn rebuild(&mut self, drift: &[Drift]) -> anyhow::Result<()> {
        let (items, keys): (Vec<_>, Vec<_>) = drift.iter().partition(|drift| drift.is_of_item);
        self.rebuild_each(&keys).await?;
        self.rebuild_each(&items).await
    }

    /// From the beginning, because damage may lie before the first day on which it shows.
    async fn rebuild_each(&mut self, drift: &[&Drift]) -> anyhow::Result<()> {
        let mut queued = RerunsQueued::default();
        for Drift { key, .. } in drift {
            let request = Request {
                item: Some(key.item.clone()),
                location: Some(key.location.clone()),
                reason: Some(REASON.into()),
                ..Request::rebuild()
            };
            let reruns = request.queue(self.client).await?;
            queued.data.extend(reruns.data);
            queued.count += reruns.count;
        }
        self.see_through(&queued).await
    }

    /// Waits for some rebuilds, and fails unless every one is done.
    async fn see_through(&mut self, queued: &RerunsQueued) -> anyhow::Result<()> {
        let patience = self.timeout + Duration::from_millis(100) * queued.count as u32;
        let waiting = tokio::time::timeout(patience, rerun::wait(self.client, queued));
        let ended = waiting.await.context("the rebuilds have not finished")??;
        let (done, failed): (Vec<_>, Vec<_>) = ended.iter().partition(|rerun| rerun.state == RerunState::Done);
        if !done.is_empty() {
            let restated: i64 = done.iter().filter_map(|rerun| rerun.events).sum();
            self.log.push(format!("rebuilt {}, which restated {}", count_reruns(&done), count(restated, "fact")));
        }
        if let Some(first) = failed.first() {
            let subjects = count_reruns(&failed);
            let error = or_blank(first.error.as_ref());
            bail!("{subjects} could not be rebuilt; rerun {} is {}: {error}", first.id, first.state);
        }
        Ok(())
    }

    async fn repair_view(&mut self, needs_new_epoch: bool) -> anyhow::Result<()> {
        let state = self.subscription().await?.state;
        if state == SubscriptionState::Paused {
            self.log.push("none for the view, which is paused; resume it first".into());
            return Ok(());
        }
        let is_wrong = needs_new_epoch || {
            let view = check(self.client, Target::View, self.timeout).await;
            let has_fault = self.position().await?.fault.is_some();
            // A view that is only behind would be further behind for a resync.
            let has_lost_its_place = view.boundary.is_none() && self.subscription().await?.lag == 0;
            has_fault || has_lost_its_place || !view.drift.is_empty()
        };
        if is_wrong {
            self.resync().await?;
            // What survives a resync is in the events themselves. A rebuild compares with those, and states it anew.
            self.rebuild(&check(self.client, Target::View, self.timeout).await.drift).await?;
        }
        Ok(())
    }

    /// Waits for the new epoch for as long as it keeps moving.
    async fn resync(&mut self) -> anyhow::Result<()> {
        let request = self.client.post(Relay, &format!("{VIEW}/resync")).json(&json!({ "reason": REASON }));
        let started: Subscription = request.read().await?;
        let mut reached = 0;
        let mut moved_at = Instant::now();
        while self.position().await?.epoch < started.epoch {
            let view = self.subscription().await?;
            if view.sequence != reached {
                reached = view.sequence;
                moved_at = Instant::now();
            }
            let is_moving = moved_at.elapsed() < self.timeout;
            ensure!(is_moving, "the resync is stuck at sequence {reached}; `view` is {}", view.state);
            sleep(Duration::from_millis(50)).await;
        }
        self.log.push(format!("resynced the view as epoch {}", started.epoch));
        Ok(())
    }

    async fn subscription(&self) -> anyhow::Result<Subscription> {
        Ok(self.client.get(Relay, VIEW).read().await?)
    }

    async fn position(&self) -> anyhow::Result<Position> {
        Ok(self.client.get(Consumer, "/position").read().await?)
    }
}

fn count_reruns(reruns: &[&Rerun]) -> String {
    let items = reruns.iter().filter(|rerun| rerun.location.as_str() == Key::ALL_LOCATIONS).count() as u64;
    keys_and_items(reruns.len() as u64 - items, items)
}
