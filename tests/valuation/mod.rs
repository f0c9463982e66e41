//! Stock in money.

mod files;
pub mod fixtures;
mod journal;
mod ledger;
mod reports;
mod verify;
mod view;
