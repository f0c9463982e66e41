//! The one way to commit. Read it from the outside in:
//!
//! - [`queue`] gathers the writes that wait for one ledger into a group.
//! - [`attempts`] sees a group through: optimistically if it can, under the lock if it must, and again if need be.
//! - [`commit`] is one attempt, in four steps: [`load`], decide, [`store`], [`answer`].
//!
//! A [`session`] is an attempt's hold on the database, and [`cache`] spares the next attempt its reads.

mod announce;
mod answer;
mod attempts;
mod cache;
mod commit;
mod connections;
mod failure;
mod footprint;
mod heavy;
mod load;
mod load_items;
mod options;
mod pieces;
mod queue;
mod recover;
mod refusals;
mod samples;
mod screen;
mod session;
mod store;
mod stored;
mod tally;
mod waiting;
mod write;

pub use connections::THREADS;
pub use options::Options;
pub use queue::Writer;
pub use samples::Samples;
pub use write::Write;
