//! Where this process left each ledger's head. While nobody else moves it, a small group needs no transaction.

use std::collections::HashMap;
use std::sync::Mutex;

use refold_protocol::LedgerName;
use uuid::Uuid;

use super::tails::{TailCache, Tails};
use super::unpoisoned;
use crate::store::ledgers::Head;

#[derive(Default)]
pub struct Heads {
    left: Mutex<HashMap<LedgerName, Left>>,
    tails: TailCache,
}

struct Left {
    head: Head,
    run: Uuid,
    /// The last group found the head as the one before had left it. Replicas that take turns would mostly guess
    /// wrong, so they keep to the lock.
    was_undisturbed: bool,
}

impl Heads {
    /// Where the head probably is. There is one guess for each [`Self::note`].
    pub fn guess(&self, ledger: &LedgerName) -> Option<Head> {
        let mut heads = unpoisoned(&self.left);
        let left = heads.get_mut(ledger)?;
        std::mem::take(&mut left.was_undisturbed).then(|| left.head.clone())
    }

    /// The tails that hold for the ledger at `head`: none, unless that is where it was left.
    pub fn tails(&self, ledger: &LedgerName, head: &Head) -> Tails {
        let run = unpoisoned(&self.left).get(ledger).filter(|left| left.head.stamp == head.stamp).map(|left| left.run);
        Tails::new(&self.tails, run.unwrap_or_else(Uuid::new_v4))
    }

    /// A group has left the ledger at `head`, with those tails.
    pub fn note(&self, ledger: &LedgerName, head: Head, tails: Tails) {
        let Some(run) = tails.keep() else { return };
        let mut heads = unpoisoned(&self.left);
        let was_undisturbed = heads.get(ledger).is_none_or(|left| left.run == run);
        heads.insert(ledger.clone(), Left { head, run, was_undisturbed });
    }
}
