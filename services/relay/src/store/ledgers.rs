//! Reading a ledger's head and its commits.

use std::collections::HashMap;

use refold_platform::Problem;
use refold_protocol::{Commit, CommitMark, LedgerName, Sequence, Zone};
use sqlx::PgConnection;
use uuid::Uuid;

/// A ledger's number in every table's key.
pub type LedgerId = i32;

#[derive(Debug)]
pub struct Head {
    pub id: LedgerId,
    pub name: LedgerName,
    pub time_zone: Zone,
    pub sequence: Sequence,
    /// The last sequence before valuation was turned on, if it has been.
    pub valued_after: Option<Sequence>,
}

pub async fn head(db: &mut PgConnection, name: &LedgerName) -> Result<Head, Problem> {
    sqlx::query_as!(
        Head,
        r#"SELECT id AS "id!", name AS "name!: LedgerName", time_zone AS "time_zone!: Zone", sequence AS "sequence!",
                  (valuation ->> 'sequence')::bigint AS valued_after
           FROM ledger.head($1)"#,
        name.as_str()
    )
    .fetch_optional(db)
    .await?
    .ok_or_else(|| Problem::no_ledger(name))
}

pub async fn ids(db: &mut PgConnection, among: Option<&[LedgerId]>) -> sqlx::Result<Vec<LedgerId>> {
    sqlx::query_scalar!(
        "SELECT id FROM ledger.names WHERE name IS NOT NULL AND ($1::integer[] IS NULL OR id = ANY ($1)) ORDER BY id",
        among,
    )
    .fetch_all(db)
    .await
}

/// Each ledger's last sequence. Without ids, among all.
pub async fn sequences(db: &mut PgConnection, among: Option<&[LedgerId]>) -> sqlx::Result<HashMap<LedgerId, Sequence>> {
    let all = sqlx::query!(
        "SELECT array_agg(id) AS ids, array_agg(sequence) AS sequences FROM ledger.ledgers
         WHERE name IS NOT NULL AND ($1::integer[] IS NULL OR id = ANY ($1))",
        among,
    );
    let all = all.fetch_one(db).await?;
    Ok(all.ids.unwrap_or_default().into_iter().zip(all.sequences.unwrap_or_default()).collect())
}

/// A deleted ledger has none.
pub async fn names(db: &mut PgConnection, ledgers: &[LedgerId]) -> sqlx::Result<HashMap<LedgerId, LedgerName>> {
    let named = sqlx::query!(
        r#"SELECT id, name AS "name!: LedgerName" FROM ledger.names WHERE id = ANY ($1) AND name IS NOT NULL"#,
        ledgers
    );
    Ok(named.fetch_all(db).await?.into_iter().map(|row| (row.id, row.name)).collect())
}

/// The commit of one event, even if its outbox row is missing. Sequence 0 has none.
pub async fn commit_of(db: &mut PgConnection, ledger: LedgerId, event: Sequence) -> sqlx::Result<Option<CommitMark>> {
    sqlx::query_file_as!(CommitMark, "sql/commit_of_event.sql", ledger, event).fetch_optional(db).await
}

/// Whether the ledger has not got as far as this commit, or has another under its number. A commit whose row is
/// merely missing is damage, and no sign of a restore.
pub async fn disowns(
    db: &mut PgConnection,
    ledger: LedgerId,
    commit: Commit,
    commit_id: Option<Uuid>,
) -> sqlx::Result<bool> {
    let disowns = sqlx::query_file_scalar!("sql/disowns_commit.sql", ledger, commit, commit_id);
    Ok(disowns.fetch_optional(db).await?.unwrap_or(false))
}
