//! The outbox's rows: how a commit's events are cut into them, packed, and read back.

mod row;
mod scan;
#[cfg(test)]
mod tests;
mod v1;
mod v2;
mod v3;

pub use row::{Contents, MAX_ROW_EVENTS, Row, lost_rows, read, rows};
pub use scan::{Gap, GapCause, Scan};
