//! The strict check: the ledger stands still, the outbox is drained, and `view` is paused with nothing in flight.

use std::time::Duration;

use anyhow::anyhow;
use refold_api::relay::{Subscription, SubscriptionState};
use refold_platform::ServiceName::Relay;
use tokio::time::{Instant, sleep};

use super::{Report, Target, check};
use crate::client::{ApiError, Client};
use crate::serve::stop_signal;

const VIEW: &str = "/subscriptions/view";

pub async fn check_at_rest(client: &Client, target: Target, timeout: Duration) -> Report {
    let checking = async {
        let stopped = stop_signal()?;
        tokio::select! {
            report = pause_and_check(client, target, timeout) => report,
            () = stopped => Err(anyhow!("interrupted")),
        }
    };
    let mut report =
        checking.await.unwrap_or_else(|error| Report::failed(client.connection.ledger.clone(), target, &error));
    let resume = client.post(Relay, &format!("{VIEW}/resume"));
    // A relay that answered a moment ago is worth waiting for: the view must not be left paused.
    let resumed =
        if report.boundary.is_some() { resume.read_patiently::<Subscription>().await } else { resume.read().await };
    report.errors.extend(resumed.err().map(|error| format!("the view may still be paused: {error}")));
    report
}

async fn pause_and_check(client: &Client, target: Target, timeout: Duration) -> anyhow::Result<Report> {
    let (before, deadline) = (client.ledger().await?, Instant::now() + timeout);
    view_when(client, deadline, |view| view.sequence >= before.sequence).await?;
    client.post(Relay, &format!("{VIEW}/pause")).send().await?;
    let paused = view_when(client, deadline, |view| !view.in_flight).await?;

    let mut report = check(client, target, deadline.saturating_duration_since(Instant::now())).await;
    let (after, view) = (client.ledger().await?, client.get(Relay, VIEW).read::<Subscription>().await?);
    let demands = [
        (after.commit == before.commit, format!("the ledger moved from commit {} to {}", before.commit, after.commit)),
        (paused.lag == 0, format!("the outbox was not drained: `view` is {} events behind", paused.lag)),
        (!paused.in_flight, "`view` still had a batch in flight".into()),
        (
            view.state == SubscriptionState::Paused && (view.epoch, view.sequence) == (paused.epoch, paused.sequence),
            "`view` did not stay paused".into(),
        ),
    ];
    report.incomplete.extend(demands.into_iter().filter(|(met, _)| !met).map(|(_, failure)| failure));
    Ok(report)
}

/// The subscription once it meets a condition, or as it is at the deadline.
async fn view_when(
    client: &Client,
    deadline: Instant,
    condition: impl Fn(&Subscription) -> bool,
) -> Result<Subscription, ApiError> {
    loop {
        let view = client.get(Relay, VIEW).read().await?;
        if condition(&view) || Instant::now() >= deadline {
            return Ok(view);
        }
        sleep(Duration::from_millis(25)).await;
    }
}
