//! The SQL: [`ledgers`], [`facts`] and [`runs`] for batches, [`deletions`] for their end, [`lists`] and
//! [`values`] for readers, and [`overview`] for the dashboard. The long statements are in `sql/`, and `sqlx.toml` gives
//! the columns their types.

pub mod deletions;
pub mod facts;
pub mod ledgers;
pub mod lists;
pub mod overview;
pub mod runs;
pub mod values;
