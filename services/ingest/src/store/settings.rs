//! The log of settings.

use futures_util::{Stream, TryStreamExt};
use refold_protocol::{Commit, Key, Name, Provenance, Settings, StoredSettings};
use sqlx::types::Json;
use sqlx::{PgConnection, query, query_file};

use super::LedgerId;
use super::json::ThresholdChanges;

pub async fn latest(db: &mut PgConnection, ledger: LedgerId, key: &Key) -> sqlx::Result<Settings> {
    let latest = query!(
        r#"SELECT opening, threshold, threshold_changes AS "threshold_changes: Json<ThresholdChanges>"
           FROM ledger.settings
           WHERE ledger = $1 AND item = $2 AND location = $3
           ORDER BY commit DESC, request DESC
           LIMIT 1"#,
        ledger,
        key.item.as_str(),
        key.location.as_str(),
    );
    let latest = latest.fetch_optional(db).await?;
    Ok(latest.map(|row| row.threshold_changes.0.into_settings(row.opening, row.threshold)).unwrap_or_default())
}

/// Every change up to a commit, of one key or of all, in order.
pub fn history<'a>(
    db: &'a mut PgConnection,
    ledger: LedgerId,
    key: Option<&'a Key>,
    through: Commit,
) -> impl Stream<Item = sqlx::Result<StoredSettings>> + use<'a> {
    let item = key.map(|key| key.item.as_str());
    let location = key.map(|key| key.location.as_str());
    query_file!("sql/settings/history.sql", ledger, through, item, location).fetch(db).map_ok(|row| StoredSettings {
        key: Key { item: row.item, location: row.location },
        settings: row.threshold_changes.0.into_settings(row.opening, row.threshold),
        receipt: Provenance {
            commit: row.commit,
            committed_at: row.committed_at,
            sender: row.sender,
            override_reason: row.override_reason,
            changeset: row.changeset,
        },
    })
}
