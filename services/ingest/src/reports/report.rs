//! What all reports have in common.

use refold_platform::Problem;
use refold_platform::http::Reply;
use refold_protocol::{Commit, Instant, Valuation};
use serde::Serialize;
use serde::de::DeserializeOwned;
use sqlx::PgConnection;

use super::output::Output;
use crate::store::ledgers::Head;

/// The ledger, and the moment in its history that a report is true of.
pub struct Vantage {
    pub head: Head,
    /// The commit that changes are measured from.
    pub since: Option<Commit>,
    pub commit: Commit,
    /// If the moment was named by a time.
    pub time: Option<Instant>,
}

impl Vantage {
    pub fn is_past(&self) -> bool {
        self.commit < self.head.commit
    }

    pub fn valuation(&self) -> Option<Valuation> {
        self.head.valuation_at(self.commit)
    }
}

pub trait Report: Send + 'static {
    type Row: Serialize + Send + Sync;
    /// A row's place in the report.
    type Cursor: Serialize + DeserializeOwned + Send;

    /// Its later pages are of the same commit as its first, whatever has been written since.
    const KEEPS_ITS_COMMIT: bool = false;

    fn columns(&self, at: &Vantage) -> Vec<&'static str>;

    fn cursor(row: &Self::Row) -> Self::Cursor;

    /// Writes the rows after the cursor, until the output is full. `db` is in a snapshot.
    fn write(
        &mut self,
        db: &mut PgConnection,
        at: &Vantage,
        after: Option<Self::Cursor>,
        out: &mut Output<'_, Self::Row>,
    ) -> impl Future<Output = Result<(), Problem>> + Send;

    fn page(self, data: Vec<Self::Row>, next: Option<String>, commit: Commit) -> Reply;
}
