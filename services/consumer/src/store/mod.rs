//! The SQL: [`ledgers`] and [`facts`] for batches, and [`lists`] for readers.

pub mod facts;
pub mod ledgers;
pub mod lists;
