//! Items that still wait for the rerun that first values them, after valuation was turned on.

use std::collections::BTreeMap;
use std::time::Duration;

use refold_api::ingest::{Rerun, RerunState};
use refold_platform::ServiceName::Ingest;
use refold_protocol::{Commit, Key, Name};
use tokio::time::{Instant, sleep};

use super::compare::Drift;
use crate::client::{ApiError, Call, Client};

fn item_reruns(client: &Client) -> Call {
    client.get(Ingest, "/reruns").query("location", Key::ALL_LOCATIONS)
}

/// Returns once no item's rerun is left to do, or after the timeout.
pub async fn wait(client: &Client, timeout: Duration) -> Result<(), ApiError> {
    let deadline = Instant::now() + timeout;
    let has_any = async |state: RerunState| -> Result<bool, ApiError> {
        let reruns: Vec<Rerun> = item_reruns(client).query("state", state).first(1).await?;
        Ok(!reruns.is_empty())
    };
    while Instant::now() < deadline && (has_any(RerunState::Pending).await? || has_any(RerunState::Running).await?) {
        sleep(Duration::from_millis(100)).await;
    }
    Ok(())
}

/// Given the items that a snapshot at `commit` lacks, takes out those whose rerun had not finished by then.
pub async fn take_waiting(
    client: &Client,
    commit: Commit,
    absent: &mut BTreeMap<Name, Drift>,
) -> Result<Vec<Name>, ApiError> {
    let mut waiting = Vec::new();
    if absent.is_empty() {
        return Ok(waiting);
    }
    let visit = |rerun: Rerun| -> Result<(), ApiError> {
        let was_open = match rerun.state {
            RerunState::Pending | RerunState::Running => true,
            RerunState::Done => rerun.commit > Some(commit) && rerun.events > Some(0),
            RerunState::Dead | RerunState::Dismissed => false,
        };
        if was_open && absent.remove(&rerun.item).is_some() {
            waiting.push(rerun.item);
        }
        Ok(())
    };
    item_reruns(client).each(visit).await?;
    waiting.sort();
    Ok(waiting)
}
