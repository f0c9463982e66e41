//! A ledger in memory, for the demo and for tests.

mod items;
mod ledger;
mod stored_items;

pub use self::ledger::Memory;
#[cfg(test)]
pub(crate) use self::ledger::decide;
