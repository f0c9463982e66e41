//! What the ledger has said about one key, read back from the outbox.
//!
//! The outbox has no index by key, which every write would pay for. None is needed: only a commit that holds one of
//! the key's records, settings or reruns can have changed it, and those are indexed.

use futures_util::TryStreamExt;
use refold_protocol::{Commit, Facts, Instant, Key, KeyChanges, outbox};
use sqlx::PgConnection;

use super::LedgerId;

/// Gives `visit` the key's changes up to a commit, in order. One commit's may come in several parts.
pub async fn replay(
    db: &mut PgConnection,
    ledger: LedgerId,
    key: &Key,
    through: Commit,
    mut visit: impl FnMut(Commit, Instant, KeyChanges),
) -> sqlx::Result<()> {
    let sql = "SELECT touched.commit, c.committed_at, o.events FROM (
                   SELECT r.commit FROM (SELECT DISTINCT id FROM ledger.mentions
                     WHERE (ledger, item, location) = ($1, $2, $3)) m,
                   LATERAL (SELECT commit FROM ledger.records WHERE ledger = $1 AND id = m.id OFFSET 0) r
                   UNION SELECT commit FROM ledger.settings WHERE (ledger, item, location) = ($1, $2, $3)
                   UNION SELECT commit FROM ledger.reruns WHERE (ledger, item, location) = ($1, $2, $3) AND events > 0
               ) touched,
               LATERAL (SELECT * FROM ledger.commits WHERE ledger = $1 AND commit = touched.commit LIMIT 1) c,
               LATERAL (SELECT through, events FROM ledger.outbox
                 WHERE ledger = $1 AND through > c.after AND through <= c.sequence
                          AND $2 BETWEEN first_item AND last_item OFFSET 0) o
               WHERE touched.commit <= $4 ORDER BY o.through";
    let query = sqlx::query_as::<_, (Commit, Instant, Vec<u8>)>(sql).bind(ledger).bind(&key.item).bind(&key.location);
    let mut rows = query.bind(through).fetch(db);
    while let Some((commit, committed_at, events)) = rows.try_next().await? {
        let damaged =
            |cause| sqlx::Error::Decode(format!("an outbox row of commit {commit} cannot be read: {cause}").into());
        let outbox::Contents::Events(keys) = outbox::read(&events).map_err(damaged)? else { continue };
        for changes in keys.into_iter().filter(|changes| changes.key == *key) {
            visit(commit, committed_at, changes);
        }
    }
    Ok(())
}

/// The key's facts as they stood after a commit.
pub async fn facts(db: &mut PgConnection, ledger: LedgerId, key: &Key, through: Commit) -> sqlx::Result<Facts> {
    let mut facts = Facts::default();
    replay(db, ledger, key, through, |_, _, of_key| of_key.changes.into_iter().for_each(|change| facts.apply(change)))
        .await?;
    Ok(facts)
}
