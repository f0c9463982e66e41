//! The log of items' settings.

use futures_util::{Stream, TryStreamExt};
use refold_engine::ItemLog;
use refold_protocol::{Commit, Day, Method, Name, Provenance, StoredItemSettings};
use sqlx::types::Json;
use sqlx::{PgConnection, query_file};

use super::LedgerId;
use super::json::Revaluations;

pub fn logs<'a>(
    db: &'a mut PgConnection,
    ledger: LedgerId,
    items: &[&Name],
) -> impl Stream<Item = sqlx::Result<(Name, ItemLog)>> + use<'a> {
    query_file!("sql/item_settings/logs.sql", ledger, items as _).fetch(db).map_ok(|row| {
        let settings = || Some(row.revaluations?.0.into_settings(row.method?, row.unit_cost?));
        let first_day = if row.has_opening { Some(Day::FIRST) } else { row.first_named };
        (row.item, ItemLog { settings: settings(), first_day })
    })
}

/// Every change up to a commit, in order.
pub fn history(
    db: &mut PgConnection,
    ledger: LedgerId,
    through: Commit,
) -> impl Stream<Item = sqlx::Result<StoredItemSettings>> {
    query_file!("sql/item_settings/history.sql", ledger, through).fetch(db).map_ok(|row| StoredItemSettings {
        item: row.item,
        settings: row.revaluations.0.into_settings(row.method, row.unit_cost),
        receipt: Provenance {
            commit: row.commit,
            committed_at: row.committed_at,
            sender: row.sender,
            override_reason: row.override_reason,
            changeset: row.changeset,
        },
    })
}
