//! Checks the views that have nothing to deliver. Once a minute, one request asks the consumer about a thousand of
//! them, and only one that has moved is probed by itself.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use refold_protocol::{ExpectedPosition, ExpectedPositions, LedgerName, MovedViews, Position};
use tokio::sync::{Notify, OwnedSemaphorePermit, Semaphore, oneshot};
use tokio::time::sleep;

use crate::options::View;
use crate::sender::Sender;

/// With the time to gather and to ask, a little under a minute.
const CHECK_EVERY: Duration = Duration::from_secs(55);
/// Enough for the resting couriers to wake and put their questions.
const GATHERING: Duration = Duration::from_millis(500);
/// However many views want a probe, the consumer keeps its room for batches.
const PROBES_AT_ONCE: usize = 4;

struct Question {
    expected: ExpectedPosition,
    is_confirmed: oneshot::Sender<bool>,
}

pub struct IdleViews {
    check_is_due: Notify,
    questions: Mutex<Vec<Question>>,
    probes: Arc<Semaphore>,
}

impl IdleViews {
    pub fn new() -> Self {
        Self {
            check_is_due: Notify::new(),
            questions: Mutex::default(),
            probes: Arc::new(Semaphore::new(PROBES_AT_ONCE)),
        }
    }

    /// Waits for the next check. False unless the consumer confirms the position.
    pub async fn stays_at(&self, ledger: &LedgerName, position: &Position) -> bool {
        self.check_is_due.notified().await;
        let (is_confirmed, answer) = oneshot::channel();
        let expected = ExpectedPosition { ledger: ledger.clone(), position: position.clone() };
        self.questions.lock().push(Question { expected, is_confirmed });
        answer.await.unwrap_or(false)
    }

    pub async fn turn_to_probe(&self) -> OwnedSemaphorePermit {
        self.probes.clone().acquire_owned().await.expect("the semaphore is never closed")
    }

    pub async fn keep_checking(&self, sender: &Sender, view: &View) {
        loop {
            sleep(CHECK_EVERY).await;
            self.check_is_due.notify_waiters();
            sleep(GATHERING).await;
            let mut questions = std::mem::take(&mut *self.questions.lock());
            while !questions.is_empty() {
                let some = questions.split_off(questions.len().saturating_sub(ExpectedPositions::MAX));
                answer(some, sender, view).await;
            }
        }
    }
}

/// A failure, a reply too long to be read whole, or a consumer of a release without this route confirms nothing.
async fn answer(questions: Vec<Question>, sender: &Sender, view: &View) {
    let expected = ExpectedPositions { views: questions.iter().map(|question| question.expected.clone()).collect() };
    let sent = sender.send_to_view(view, "positions", &expected).await;
    let Ok(MovedViews { moved }) = serde_json::from_slice(&sent.reply) else { return };
    let moved = HashSet::<LedgerName>::from_iter(moved);
    for Question { expected, is_confirmed } in questions {
        let _ = is_confirmed.send(!moved.contains(&expected.ledger));
    }
}
