//! Whether the view's figures are the ledger's. The view cannot tell by itself, so ingest and the relay are asked.

use std::time::Duration;

use maud::{Markup, html};
use refold_api::ApiError;
use refold_api::ingest::Ledger;
use refold_protocol::{Instant, Position};

use super::show::count;
use crate::progress::Progress;
use crate::upstream::Api;

/// Every page waits for this, so a hung service must not cost it much.
const PATIENCE: Duration = Duration::from_secs(2);
/// A commit that the view still lacks after this long is worth a warning.
const LATE_MICROS: i64 = 5_000_000;

pub struct Status {
    /// As ingest has it, if ingest has said.
    pub ledger: Option<Ledger>,
    pub is_ingest_down: bool,
    is_relay_down: bool,
}

impl Status {
    pub async fn ask(ingest: Option<&Api>, relay: Option<&Api>) -> Self {
        let asking_ingest = async { Some(ingest?.get("").timeout(PATIENCE).read::<Ledger>().await) };
        let asking_relay = async { Some(relay?.readiness().timeout(PATIENCE).send().await) };
        let (ledger, relay) = tokio::join!(asking_ingest, asking_relay);
        Self {
            is_ingest_down: ledger.as_ref().is_some_and(|ledger| ledger.as_ref().is_err_and(ApiError::is_transient)),
            is_relay_down: relay.is_some_and(|answer| answer.is_err()),
            ledger: ledger.and_then(Result::ok),
        }
    }

    /// Changes whenever a page of the view could.
    pub fn pulse(&self, progress: Option<&Progress>) -> String {
        let Position { epoch, sequence, settled, .. } = progress.map(Progress::served).unwrap_or_default();
        let troubles = self.ledger.as_ref().map(|ledger| ledger.quarantined + ledger.dead_reruns);
        format!("{epoch}.{sequence}.{settled}.{}.{}", self.is_ingest_down, troubles.unwrap_or(0))
    }

    /// The events that the view lacks, if ingest has said.
    fn lag(&self, position: &Position) -> Option<i64> {
        self.ledger.as_ref().map(|ledger| (ledger.sequence - position.sequence).max(0))
    }

    pub fn line(&self, progress: Option<&Progress>) -> Markup {
        let position = progress.map(Progress::served).unwrap_or_default();
        let lag = self.lag(&position);
        let is_behind = lag > Some(0) || progress.is_some() && !position.settled;
        let is_sound = !self.is_relay_down && !self.is_ingest_down && position.fault.is_none();
        let is_current = is_sound && !is_behind && lag.is_some();
        html! {
            span.dot.current[is_current].doubtful[is_behind || !is_sound] {}
            @if is_current { "Settled at commit " } @else if is_behind { "Behind, at commit " } @else { "As of commit " }
            (position.commit)
            @if progress.is_some_and(Progress::is_building) { " · being rebuilt" }
        }
    }

    pub fn warnings(&self, progress: Option<&Progress>) -> Markup {
        let position = progress.map(Progress::served).unwrap_or_default();
        let lag = self.lag(&position).unwrap_or(0);
        let last_commit = self.ledger.as_ref().and_then(|ledger| ledger.committed_at);
        let is_late = lag > 0 && last_commit.is_some_and(|at| Instant::now().micros() - at.micros() > LATE_MICROS);
        html! {
            @if let Some(fault) = &position.fault {
                p.banner.bad { b { "The view has a fault, so these figures may be wrong: " } (fault) "." }
            }
            @if self.is_relay_down {
                p.banner.bad { b { "The relay is not answering. " } "New writes do not reach the stock figures." }
            } @else if is_late {
                p.banner.warn { b { "The stock figures are behind the ledger" } " by " (count(lag, "event")) "." }
            }
            @if self.is_ingest_down {
                p.banner.bad { b { "Ingest is not answering. " } "Stock can be read, but movements and reports cannot." }
            }
        }
    }
}
