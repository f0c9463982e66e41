//! The SQL, gathered by who uses it: [`subscriptions`] for the routes, [`leases`] for the couriers, and [`outbox`].

pub mod leases;
pub mod outbox;
pub mod subscriptions;

/// A ledger's number in every table's key.
pub type LedgerId = i32;
