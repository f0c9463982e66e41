//! Deleting a ledger: its name goes at once, and its rows a few at a time.

use refold_migrations::LEDGER;
use refold_platform::database::commit_in_two_phases;
use refold_platform::{Problem, idempotency, tokens};
use refold_protocol::{LedgerName, Zone};
use sqlx::{Connection, PgConnection, query, query_file_scalar, query_scalar};
use uuid::Uuid;

use super::ledgers;

/// From each table.
const PURGED_AT_ONCE: i64 = 5_000;

/// Frees the name, and ends all that goes by it. The new stamp voids any commit that is still on its way.
pub async fn delete(db: &mut PgConnection, name: &LedgerName, sender: Option<&LedgerName>) -> Result<(), Problem> {
    idempotency::hold_off(db, name).await?;
    let head = ledgers::locked_head(db, name).await?;
    query!("UPDATE ledger.ledgers SET name = NULL, stamp = $2 WHERE id = $1", head.id, Uuid::new_v4())
        .execute(&mut *db)
        .await?;
    commit_in_two_phases(db, LEDGER).await?;
    query!("UPDATE ledger.names SET name = NULL WHERE id = $1", head.id).execute(&mut *db).await?;
    let sender = sender.map(LedgerName::as_str);
    let record = query_file_scalar!("sql/deletions/record.sql", head.id, name.as_str(), sender);
    let deleted_at = record.fetch_one(&mut *db).await?;
    tokens::revoke_confined(&mut *db, LEDGER, name, deleted_at).await?;
    idempotency::forget_all(db, head.id).await?;
    // Programs may rely on `default` being there.
    if *name == LedgerName::default() {
        ledgers::create(db, name, &Zone::UTC).await?;
    }
    Ok(())
}

/// Whether the view has still to be told of a deletion under this name.
pub async fn is_undelivered(db: &mut PgConnection, name: &LedgerName) -> sqlx::Result<bool> {
    let row = query!("SELECT name FROM ledger.deletions WHERE name = $1 AND NOT is_delivered", name.as_str());
    Ok(row.fetch_optional(db).await?.is_some())
}

/// Removes some rows of the deleted ledger that has the fewest records, or its head if none are left. False when no
/// such ledger is left. Replicas take turns, by the head's lock.
pub async fn purge_some(db: &mut PgConnection) -> sqlx::Result<bool> {
    let deleted = query_scalar!("SELECT id FROM ledger.names WHERE name IS NULL").fetch_all(&mut *db).await?;
    if deleted.is_empty() {
        return Ok(false);
    }
    let smallest =
        query_scalar!("SELECT id FROM ledger.ledgers WHERE id = ANY ($1) ORDER BY records LIMIT 1", &deleted);
    let Some(ledger) = smallest.fetch_optional(&mut *db).await? else { return Ok(false) };

    let mut transaction = db.begin().await?;
    let lock = query!("UPDATE ledger.ledgers SET stamp = stamp WHERE id = $1 AND name IS NULL RETURNING id", ledger);
    if lock.fetch_optional(&mut *transaction).await?.is_some() {
        // Any other plan would read again, each time, all that has been purged so far.
        for setting in ["SET LOCAL enable_seqscan = off", "SET LOCAL enable_bitmapscan = off"] {
            sqlx::raw_sql(setting).execute(&mut *transaction).await?;
        }
        let purge = query_file_scalar!("sql/deletions/purge.sql", ledger, PURGED_AT_ONCE);
        if !purge.fetch_one(&mut *transaction).await? {
            commit_in_two_phases(&mut transaction, LEDGER).await?;
            query!("DELETE FROM ledger.ledgers WHERE id = $1", ledger).execute(&mut *transaction).await?;
            query!("DELETE FROM ledger.names WHERE id = $1", ledger).execute(&mut *transaction).await?;
        }
    }
    transaction.commit().await?;
    Ok(true)
}
