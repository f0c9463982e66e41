//! Stock in money.

mod files;
mod fixtures;
mod journal;
mod ledger;
mod reports;
mod verify;
mod view;
