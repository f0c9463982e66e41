//! The log of settings.

use futures_util::Stream;
use refold_engine::NewSettings;
use refold_protocol::{Commit, Key, Settings, StoredSettings};
use sqlx::PgConnection;
use sqlx::types::Json;

use super::{LedgerId, Writes, column};
use crate::writer::Origin;

/// `origins` has an entry for each request of the group.
pub fn insert(writes: &mut Writes, commit: Commit, new: &[NewSettings], origins: &[&Origin]) {
    if new.is_empty() {
        return;
    }
    let sql = "INSERT INTO ledger.settings (ledger, commit, request, item, location, opening, threshold,
                                            threshold_changes, sender, override)
               SELECT id, $1, unnest($2::integer[]), unnest($3::text[]), unnest($4::text[]), unnest($5::numeric[]),
                      unnest($6::numeric[]), unnest($7::jsonb[]), unnest($8::text[]), unnest($9::text[]) FROM head";
    writes
        .add("settings", sql)
        .bind(commit)
        .bind(column(new, |new| new.request as i32))
        .bind(column(new, |new| &new.key.item))
        .bind(column(new, |new| &new.key.location))
        .bind(column(new, |new| new.settings.opening))
        .bind(column(new, |new| new.settings.threshold))
        .bind(column(new, |new| Json(&new.settings.threshold_changes)))
        .bind(column(new, |new| origins[new.request].sender.as_ref()))
        .bind(column(new, |new| origins[new.request].override_reason.as_deref()));
}

pub async fn latest(db: &mut PgConnection, ledger: LedgerId, key: &Key) -> sqlx::Result<Settings> {
    let sql = "SELECT opening, threshold, threshold_changes FROM ledger.settings
               WHERE ledger = $1 AND item = $2 AND location = $3 ORDER BY commit DESC, request DESC LIMIT 1";
    let latest = sqlx::query_as(sql).bind(ledger).bind(&key.item).bind(&key.location).fetch_optional(db).await?;
    Ok(latest.unwrap_or_default())
}

/// Every change up to a commit, of one key or of all, in order.
pub fn history<'a>(
    db: &'a mut PgConnection,
    ledger: LedgerId,
    key: Option<&'a Key>,
    through: Commit,
) -> impl Stream<Item = sqlx::Result<StoredSettings>> + use<'a> {
    let sql = "SELECT s.*, c.committed_at FROM ledger.settings s JOIN ledger.commits c USING (ledger, commit)
               WHERE ledger = $1 AND commit <= $2 AND ($3::text IS NULL OR (item, location) = ($3, $4))
               ORDER BY commit, request, item, location";
    sqlx::query_as(sql)
        .bind(ledger)
        .bind(through)
        .bind(key.map(|key| &key.item))
        .bind(key.map(|key| &key.location))
        .fetch(db)
}
