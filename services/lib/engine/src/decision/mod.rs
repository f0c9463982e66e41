//! Deciding a commit: requests and loaded state in, a [`Prepared`] commit out.
//!
//! It goes in rounds, because what must be loaded next depends on what was loaded before:
//!
//! ```text
//! let mut decision = Decision::new(&requests, context);
//! while let Some(needs) = decision.needs() {
//!     let loaded = load(needs);
//!     decision = decision.decide(loaded)?;
//! }
//! store(decision.into_prepared());
//! ```

mod admit;
mod blocked;
mod items;
mod keys;
mod patches;
mod piece;
mod prepared;
mod results;
mod watch;

use self::blocked::BlockedKeys;
use self::items::Items;
use self::keys::{Keys, Outputs};
use self::patches::Patches;
pub use self::patches::SETTINGS_AT_ONCE;
pub use self::piece::{KEPT_EVENTS, Piece};
pub use self::prepared::{Abort, Accepted, Prepared, Rebuild, Rows};
use self::results::Results;
use self::watch::Watch;
use crate::needs::{Loaded, Needs};
use crate::request::Request;

/// Where the ledger stands, and what this commit may do.
#[derive(Clone, Copy, Debug)]
pub struct Context {
    pub sequence: refold_protocol::Sequence,
    pub blocked_keys: i64,
    pub valuation: Option<refold_protocol::Valuation>,
    /// The most facts of keys that the requests may restate. Unblocking keys has as much room again, and so have values.
    pub max_facts: usize,
    /// The store can check [`Prepared::assumed_new_ids`] as it commits, which spares an append its one read.
    pub may_assume_new_ids: bool,
}

pub struct Decision<'a> {
    requests: &'a [Request<'a>],
    stage: Stage,
    needs: Needs<'a>,
    max_facts: usize,
    /// What the first round loaded, while the stocks are being read.
    stored: Loaded,
    watch: Watch,
    patches: Patches<'a>,
    keys: Keys,
    items: Items,
    results: Results,
    blocked: BlockedKeys,
    prepared: Prepared,
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Admit,
    /// Between `Admit` and the admission itself, in a group with a guard.
    Watch,
    /// In place of `Admit`, before each slice of a large request of settings.
    Patch,
    Refold,
    Revalue,
    Conclude,
    Decided,
}

impl<'a> Decision<'a> {
    pub fn new(requests: &'a [Request<'a>], context: Context) -> Self {
        let mut prepared = Prepared::at(context.sequence, context.blocked_keys);
        let patches = Patches::of(requests);
        let (stage, mut needs) = match patches.needs() {
            Some(needs) => {
                prepared.verdicts.push(Ok(Accepted::default()));
                (Stage::Patch, needs)
            }
            None => (Stage::Admit, admit::needs(requests)),
        };
        if context.may_assume_new_ids && admit::are_first_revisions(requests) {
            prepared.assumed_new_ids = needs.revisions.drain(..).map(|(id, _)| id.clone()).collect();
        }
        let keys = Keys::new(context.max_facts);
        Self {
            requests,
            stage,
            needs,
            max_facts: context.max_facts,
            stored: Loaded::default(),
            watch: Watch::default(),
            patches,
            keys,
            items: Items::new(context.valuation, context.max_facts),
            results: Results::default(),
            blocked: BlockedKeys::default(),
            prepared,
        }
    }

    /// What to load for the next round. `None` once the commit is decided.
    pub fn needs(&self) -> Option<&Needs<'a>> {
        (self.stage != Stage::Decided).then_some(&self.needs)
    }

    /// Goes as far as it can with what has been loaded.
    pub fn decide(mut self, loaded: Loaded) -> Result<Self, Abort> {
        match self.stage {
            Stage::Admit => {
                self.blocked.note(&loaded.tails);
                self.blocked.note_documents(&loaded.documents);
                self.watch = Watch::of(self.requests, &loaded.revisions, self.max_facts);
                self.stored = loaded;
                self.admit()?;
            }
            Stage::Watch => {
                self.watch.learn(loaded)?;
                self.admit()?;
            }
            Stage::Patch => {
                self.blocked.note(&loaded.tails);
                let work = self.patches.admit(&loaded.tails, &mut self.prepared)?;
                self.keys.add_loaded(work, loaded.tails);
                self.refold()?;
            }
            Stage::Refold => {
                self.keys.learn(loaded);
                self.refold()?;
            }
            Stage::Revalue => {
                self.items.learn(loaded);
                self.revalue()?;
            }
            Stage::Conclude | Stage::Decided => {
                loaded.census.check()?;
                self.blocked.list(self.requests, loaded.mentions, &self.keys.statuses, &mut self.prepared);
                self.stage = Stage::Decided;
            }
        }
        Ok(self)
    }

    fn admit(&mut self) -> Result<(), Abort> {
        if let Some(needs) = self.watch.needs() {
            self.stage = Stage::Watch;
            self.needs = needs;
            return Ok(());
        }
        let Watch { stocks, tails, .. } = std::mem::take(&mut self.watch);
        let stored = std::mem::take(&mut self.stored);
        let work = admit::admit(self.requests, stored, stocks, &mut self.items, &mut self.prepared);
        self.keys.add(work, tails);
        self.refold()
    }

    fn refold(&mut self) -> Result<(), Abort> {
        let mut outputs = Outputs { prepared: &mut self.prepared, results: &mut self.results, items: &mut self.items };
        if let Some(needs) = self.keys.refold(&mut outputs)? {
            self.stage = Stage::Refold;
            self.needs = needs;
        } else if let Some(needs) = self.patches.needs() {
            self.stage = Stage::Patch;
            self.needs = needs;
        } else {
            self.revalue()?;
        }
        Ok(())
    }

    fn revalue(&mut self) -> Result<(), Abort> {
        if let Some(needs) = self.items.revalue(&mut self.results, &mut self.prepared)? {
            self.stage = Stage::Revalue;
            self.needs = needs;
        } else {
            self.results.pack(&mut self.prepared);
            self.stage = Stage::Conclude;
            let mentions = blocked::ids_to_look_up(self.requests, &self.prepared);
            self.needs = Needs { mentions, census: self.results.doubts_records, ..Needs::default() };
        }
        Ok(())
    }

    /// The bytes of the results so far, taken or not.
    pub fn weight(&self) -> usize {
        self.results.weight
    }

    /// Some of what is final so far. A caller inside a transaction may store it while the rest is decided.
    pub fn take_piece(&mut self) -> Option<Piece> {
        piece::take(&mut self.prepared, &self.patches.keeping_changes)
    }

    pub fn into_prepared(self) -> Prepared {
        self.prepared
    }
}
