//! The SQL, gathered by table. Every function takes the caller's connection, and so joins its transaction.
//!
//! The writer's statements take arrays and join them `LATERAL`ly: one round trip, and one index probe for each row,
//! whatever the planner believes about the tables' sizes. Each table that a statement reads is filtered by `ledger`,
//! so that a distributed database can send the statement to one node. Long statements are in the crate's `sql/`.

pub mod accounts;
pub mod changes;
pub mod changesets;
pub mod checkpoints;
pub mod commits;
pub mod conflicts;
pub mod deletions;
pub mod documents;
pub mod duplicates;
mod item_rows;
pub mod item_settings;
pub mod items;
pub mod jobs;
mod json;
pub mod keys;
pub mod ledgers;
pub mod locks;
pub mod lookups;
pub mod losses;
pub mod movements;
pub mod outbox;
pub mod published;
pub mod quarantine;
pub mod records;
pub mod reruns;
pub mod rows;
pub mod settings;

/// A ledger's number in every table's key.
pub type LedgerId = i32;

/// One column of some rows, to bind as an array.
fn column<'a, R, T>(rows: &'a [R], field: impl FnMut(&'a R) -> T) -> Vec<T> {
    rows.iter().map(field).collect()
}
