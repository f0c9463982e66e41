//! The ledger's rules: state and input in, a decision out. No I/O.
//!
//! A commit takes two steps, and the caller loads what each one asks for:
//!
//! 1. [`Admission`] judges requests one by one, and nets what they did into [`Work`] for each key.
//! 2. [`refold`] takes one key's work and the pages that it [`Needs`], and gives the new pages and the changed facts.
//!
//! [`Memory`] is the shortest caller: a whole ledger without a database.

mod admission;
mod authority;
mod diff;
mod fold;
mod memory;
mod page;
mod refold;
#[cfg(test)]
mod tests;
mod totals;
mod work;

pub use admission::{Admission, Admitted, Input, Judged, NewRecord, NewSettings, Refusal, Rules};
pub use memory::Memory;
pub use page::{DamagedPage, Page, PageNumber};
pub use refold::{KeyRow, Stored, Update, audit, refold};
pub use totals::{Effect, Leg, Moment};
pub use work::{Depth, Needs, PageSpan, Work};
