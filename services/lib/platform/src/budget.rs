//! A scarce thing, such as memory or connections, shared fairly among ledgers.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use tokio::sync::Semaphore;
use tokio::time::{Instant, sleep, sleep_until, timeout_at};

use crate::Problem;

/// How long a request waits for its share before it is refused.
const PATIENCE: Duration = Duration::from_secs(10);
const POLL: Duration = Duration::from_millis(100);

/// A taker queues first within its ledger's allowance, and only then for the total. So however many of one ledger's
/// requests wait, no more than its allowance stands ahead of another ledger.
pub struct Budget {
    total: Arc<Room>,
    allowance: usize,
    ledgers: Mutex<HashMap<String, Weak<Room>>>,
}

/// Some of a budget. Dropping it gives it back.
#[derive(Debug)]
pub struct Share {
    of_allowance: Part,
    of_total: Part,
}

#[derive(Debug)]
struct Room {
    free: Semaphore,
    /// Whoever waits holds a clone.
    waiters: Arc<()>,
}

#[derive(Debug)]
struct Part {
    room: Arc<Room>,
    amount: usize,
}

impl Budget {
    /// `allowance` is the most that one ledger may hold. Whoever asks for more than that gets all of it.
    pub fn new(total: usize, allowance: usize) -> Self {
        Self { total: Room::new(total), allowance, ledgers: Mutex::default() }
    }

    /// Waits for as long as it takes.
    pub async fn take(&self, ledger: &str, amount: usize) -> Share {
        let amount = amount.min(self.allowance);
        let of_allowance = self.room_of(ledger).take(amount).await;
        let of_total = self.total.take(amount).await;
        Share { of_allowance, of_total }
    }

    /// Waits briefly. Then it answers 429 if the ledger's own requests are in the way, and 503 if others' are.
    pub async fn request(&self, ledger: &str, amount: usize) -> Result<Share, Problem> {
        let amount = amount.min(self.allowance);
        let deadline = Instant::now() + PATIENCE;
        let of_allowance = timeout_at(deadline, self.room_of(ledger).take(amount)).await;
        let of_allowance = of_allowance.map_err(|_| Problem::ledger_busy())?;
        let of_total = timeout_at(deadline, self.total.take(amount)).await;
        let of_total = of_total.map_err(|_| Problem::overloaded())?;
        Ok(Share { of_allowance, of_total })
    }

    /// The same without waiting, for whoever already holds the memory that it asks for.
    pub fn request_now(&self, ledger: &str, amount: usize) -> Result<Share, Problem> {
        let amount = amount.min(self.allowance);
        let of_allowance = self.room_of(ledger).try_take(amount).ok_or_else(Problem::ledger_busy)?;
        let of_total = self.total.try_take(amount).ok_or_else(Problem::overloaded)?;
        Ok(Share { of_allowance, of_total })
    }

    fn room_of(&self, ledger: &str) -> Arc<Room> {
        let mut ledgers = self.ledgers.lock().expect("nothing panics under this lock");
        if let Some(room) = ledgers.get(ledger).and_then(Weak::upgrade) {
            return room;
        }
        ledgers.retain(|_, room| room.strong_count() > 0);
        let room = Room::new(self.allowance);
        ledgers.insert(ledger.to_owned(), Arc::downgrade(&room));
        room
    }
}

impl Share {
    pub fn amount(&self) -> usize {
        self.of_total.amount
    }

    /// Gives back whatever it holds above `amount`.
    pub fn shrink_to(&mut self, amount: usize) {
        self.of_allowance.shrink_to(amount);
        self.of_total.shrink_to(amount);
    }

    /// Ends once `grace` is over and somebody is waiting for what this share holds.
    pub async fn wanted_after(&self, grace: Instant) {
        sleep_until(grace).await;
        while !self.of_allowance.room.has_waiters() && !self.of_total.room.has_waiters() {
            sleep(POLL).await;
        }
    }
}

impl Room {
    fn new(size: usize) -> Arc<Self> {
        Arc::new(Self { free: Semaphore::new(size), waiters: Arc::default() })
    }

    async fn take(self: &Arc<Self>, amount: usize) -> Part {
        let _waiter = self.waiters.clone();
        self.free.acquire_many(amount as u32).await.expect("a room is never closed").forget();
        Part { room: self.clone(), amount }
    }

    fn try_take(self: &Arc<Self>, amount: usize) -> Option<Part> {
        self.free.try_acquire_many(amount as u32).ok()?.forget();
        Some(Part { room: self.clone(), amount })
    }

    fn has_waiters(&self) -> bool {
        Arc::strong_count(&self.waiters) > 1
    }
}

impl Part {
    fn shrink_to(&mut self, amount: usize) {
        let surplus = self.amount.saturating_sub(amount);
        self.amount -= surplus;
        self.room.free.add_permits(surplus);
    }
}

impl Drop for Part {
    fn drop(&mut self) {
        self.shrink_to(0);
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    #[test]
    fn a_ledger_is_refused_past_its_allowance_and_any_past_the_total() {
        let budget = Budget::new(10, 6);
        let _first = budget.request_now("a", 6).unwrap();
        assert_eq!(budget.request_now("a", 1).unwrap_err().code, "ledger_busy");
        let _second = budget.request_now("b", 4).unwrap();
        assert_eq!(budget.request_now("c", 1).unwrap_err().code, "overloaded");
    }

    #[test]
    fn what_is_given_back_can_be_taken_again() {
        let budget = Budget::new(6, 6);
        let mut share = budget.request_now("a", 6).unwrap();
        share.shrink_to(4);
        assert!(budget.request_now("b", 3).is_err());
        assert!(budget.request_now("b", 2).is_ok());
        drop(share);
        assert!(budget.request_now("a", 6).is_ok());
    }

    #[test]
    fn a_ledgers_queue_stands_in_no_other_ledgers_way() {
        let budget = Budget::new(10, 6);
        let _held = budget.request_now("a", 6).unwrap();
        let mut waiting = Box::pin(budget.take("a", 6));
        assert!((&mut waiting).now_or_never().is_none());
        assert!(budget.take("b", 4).now_or_never().is_some());
    }
}
