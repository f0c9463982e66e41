//! What a key's corrections are found from: its movements' revisions, and its reruns.

use futures_util::stream::BoxStream;
use refold_api::ingest::Serial;
use refold_protocol::{Commit, Day, Instant, Key, Name, Revision};
use sqlx::{PgConnection, query_as, query_file_as};

use super::LedgerId;

/// A commit has given an id a new highest record.
pub struct Step {
    pub commit: Commit,
    pub committed_at: Instant,
    pub id: Name,
    pub revision: Revision,
    pub sender: Option<String>,
    /// The day on which it names the key now, if it does.
    pub day: Option<Day>,
    pub is_cancel: bool,
    pub is_contested: bool,
    pub earlier_day: Option<Day>,
    /// `None` for a new id.
    pub was_contested: Option<bool>,
}

/// In the order of their commits.
pub fn steps<'a>(db: &'a mut PgConnection, ledger: LedgerId, key: &'a Key) -> BoxStream<'a, sqlx::Result<Step>> {
    query_file_as!(Step, "sql/movements/steps.sql", ledger, key.item.as_str(), key.location.as_str()).fetch(db)
}

/// A rerun that changed some of the key's facts.
pub struct Restating {
    pub id: Serial,
    pub commit: Commit,
    pub finished_at: Instant,
}

pub fn reruns<'a>(db: &'a mut PgConnection, ledger: LedgerId, key: &'a Key) -> BoxStream<'a, sqlx::Result<Restating>> {
    query_as!(
        Restating,
        r#"SELECT id AS "id: Serial", commit AS "commit!", finished_at AS "finished_at!" FROM ledger.reruns
           WHERE ledger = $1 AND item = $2 AND location = $3 AND events > 0"#,
        ledger,
        key.item.as_str(),
        key.location.as_str(),
    )
    .fetch(db)
}
