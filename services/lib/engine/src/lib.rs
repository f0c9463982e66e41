//! The ledger's rules: state and input in, a commit out. No I/O.
//!
//! A [`Decision`] takes a group of requests to a [`Prepared`] commit. It says what it [`Needs`], the caller loads
//! that, and [`Decision::decide`] goes as far as it can with it:
//!
//! 1. `admission` judges the requests one by one, and nets what they did into `work` for each key.
//! 2. `refold` takes one key's work and its [`Tail`], and gives the new pages and the changed facts.
//! 3. `valuation` does the same for each item of those keys, in a ledger that values its stock.
//!
//! [`Memory`] is the shortest caller: a whole ledger without a database.

mod account;
mod admission;
mod authority;
mod cause;
mod checkpoint;
mod damage;
mod decision;
mod diff;
mod duplicate;
mod fold;
mod held_back;
mod memory;
mod needs;
mod page;
mod refold;
mod request;
mod revert;
mod since;
mod stock;
mod tail;
#[cfg(test)]
mod tests;
mod totals;
mod valuation;
mod weight;
mod work;

pub use account::{Account, Posting, Sums, day_of_movement};
pub use admission::{NewDocument, NewItemSettings, NewRecord, NewSettings};
pub use checkpoint::{Checkpoint, CheckpointMaker, Shift};
pub use damage::{Damage, Missing};
pub use decision::{Abort, Accepted, Context, Decision, KEPT_EVENTS, Piece, Prepared, Rebuild, Rows, SETTINGS_AT_ONCE};
pub use duplicate::{Fate, Neighbour};
pub use held_back::held_back;
pub use memory::Memory;
pub use needs::{ConflictsWanted, History, HistoryWanted, ItemLog, Loaded, Mention, Needs, PagesWanted, Reversal};
pub use page::{DamagedPage, Page, PageNumber};
pub use request::{Depth, Duplicate, Input, Judged, Precondition, Refusal, Request, Rerun, Revalue, Rules};
pub use revert::{Author, Plan, Subject, Undo, Version};
pub use since::{Authority, movement_change, settings_differ};
pub use stock::Shortfall;
pub use tail::{KeyRow, Tail, audit};
pub use totals::{Effect, Leg, Moment, Span};
pub use valuation::{
    ItemHistory, ItemPage, ItemRow, ItemTail, KeyHistory, Presence, Published, ValuesWithin, held_back_value,
};
pub use weight::Weigh;
