//! Picks events of deep corrections at random, for the checkpointer.

use std::collections::HashMap;
use std::time::Duration;

use parking_lot::Mutex;
use refold_engine::Checkpoint;
use refold_protocol::{LedgerName, Sequence};
use tokio::sync::Notify;
use tokio::time::{sleep, timeout};

use crate::store::ledgers::Head;

/// A commit is a deep correction if it has this many events for each of its records and settings.
const DEEP: i64 = 16;
/// Samples are handed over once corrections have paused for this long, or have gone on for the longest wait.
const PAUSE: Duration = Duration::from_secs(1);
const LONGEST_WAIT: Duration = Duration::from_secs(60);

#[derive(Default)]
pub struct Samples {
    events: Mutex<HashMap<LedgerName, Vec<Sequence>>>,
    added: Notify,
}

impl Samples {
    pub(super) fn offer(&self, ledger: &LedgerName, before: &Head, after: &Head) {
        let inputs = after.records - before.records + after.settings - before.settings;
        if after.sequence - before.sequence < DEEP * inputs.max(1) {
            return;
        }
        let first = before.sequence + 1 + i64::from(rand::random_range(0..Checkpoint::MIN_EVENTS as u32));
        for event in (first..=after.sequence).step_by(Checkpoint::MIN_EVENTS) {
            self.events.lock().entry(ledger.clone()).or_default().push(event);
            self.added.notify_one();
        }
    }

    /// Waits for some.
    pub async fn take(&self) -> HashMap<LedgerName, Vec<Sequence>> {
        self.added.notified().await;
        tokio::select! {
            () = async { while timeout(PAUSE, self.added.notified()).await.is_ok() {} } => {}
            () = sleep(LONGEST_WAIT) => {}
        }
        std::mem::take(&mut self.events.lock())
    }
}
