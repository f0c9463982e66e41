//! The SQL: [`ledgers`] and [`facts`] for batches, [`lists`] for readers, and [`overview`] for the dashboard.

pub mod facts;
pub mod ledgers;
pub mod lists;
pub mod overview;
pub mod runs;
