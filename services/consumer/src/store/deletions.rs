//! What is kept of deleted ledgers: a tombstone for the name, and for a while the number that their facts have.

use refold_migrations::VIEW;
use refold_platform::database::commit_in_two_phases;
use refold_protocol::{Deletion, LedgerName};
use sqlx::{PgConnection, query, query_scalar};

/// Orders the making and the deleting of ledgers of one name, where there may be no row to lock.
pub async fn lock_name(db: &mut PgConnection, name: &LedgerName) -> sqlx::Result<()> {
    query!("SELECT FROM pg_advisory_xact_lock(hashtextextended('refold view ' || $1, 0))", name.as_str())
        .execute(db)
        .await?;
    Ok(())
}

/// The least epoch that is not a deleted ledger's, if one of this name has been deleted.
pub async fn next_epoch(db: &mut PgConnection, name: &LedgerName) -> sqlx::Result<Option<i64>> {
    query_scalar!("SELECT next_epoch FROM view.deletions WHERE name = $1", name.as_str()).fetch_optional(db).await
}

pub async fn record(db: &mut PgConnection, deletion: &Deletion) -> sqlx::Result<()> {
    query!(
        "INSERT INTO view.deletions AS earlier (name, next_epoch) VALUES ($1, $2)
         ON CONFLICT (name) DO UPDATE SET next_epoch = greatest(earlier.next_epoch, excluded.next_epoch)",
        deletion.ledger.as_str(),
        deletion.next_epoch,
    )
    .execute(db)
    .await?;
    Ok(())
}

/// Hides a ledger from every reader, and leaves its facts to the sweeper.
pub async fn drop_ledger(db: &mut PgConnection, ledger: i32) -> sqlx::Result<()> {
    commit_in_two_phases(db, VIEW).await?;
    query!("DELETE FROM view.names WHERE id = $1", ledger).execute(&mut *db).await?;
    query!("DELETE FROM view.ledgers WHERE id = $1", ledger).execute(&mut *db).await?;
    query!("INSERT INTO view.unswept (ledger) VALUES ($1)", ledger).execute(db).await?;
    Ok(())
}

pub async fn unswept(db: &mut PgConnection) -> sqlx::Result<Vec<i32>> {
    query_scalar!("SELECT ledger FROM view.unswept").fetch_all(db).await
}

/// It stays while any fact does: another replica may hold some that it then fails to delete.
pub async fn forget_if_swept(db: &mut PgConnection, ledger: i32) -> sqlx::Result<()> {
    let fact = query!("SELECT ledger FROM view.facts WHERE ledger = $1 LIMIT 1", ledger);
    if fact.fetch_optional(&mut *db).await?.is_none() {
        query!("DELETE FROM view.unswept WHERE ledger = $1", ledger).execute(db).await?;
    }
    Ok(())
}
