//! Stock in money.

mod deliveries;
mod demo;
mod files;
pub mod fixtures;
mod gate;
mod journal;
mod ledger;
mod reports;
mod upgrades;
mod verify;
mod view;
