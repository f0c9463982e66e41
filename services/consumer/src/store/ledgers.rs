//! Each ledger's row: its progress, and the lock that orders its batches.

use refold_protocol::{Batch, LedgerName, Zone};
use sqlx::PgConnection;
use sqlx::types::Json;

use super::deletions;
use super::facts::Scope;
use crate::progress::Progress;
use crate::stored::ProgressV1;

#[derive(Clone, Debug)]
pub struct Ledger {
    pub id: i32,
    pub name: LedgerName,
    pub time_zone: Zone,
    pub progress: Progress,
}

impl Ledger {
    /// Where the served facts are.
    pub fn served(&self) -> Scope {
        Scope { ledger: self.id, pass: self.progress.served_pass() }
    }
}

/// Lets a checked statement read the column straight into a [`Ledger`].
impl From<Json<ProgressV1>> for Progress {
    fn from(Json(stored): Json<ProgressV1>) -> Self {
        stored.into()
    }
}

/// What a batch finds under its ledger's name.
pub enum Found {
    Locked(Box<Ledger>),
    /// The batch is of a ledger that has been deleted.
    Tombstone {
        next_epoch: i64,
    },
}

/// Locks the batch's ledger, and makes it first if this is its first batch.
pub async fn lock_or_create(db: &mut PgConnection, batch: &Batch) -> sqlx::Result<Found> {
    if let Some(ledger) = lock(db, &batch.ledger).await? {
        return Ok(Found::Locked(ledger.into()));
    }
    deletions::lock_name(db, &batch.ledger).await?;
    if let Some(next_epoch) = deletions::next_epoch(db, &batch.ledger).await?.filter(|next| batch.epoch < *next) {
        return Ok(Found::Tombstone { next_epoch });
    }
    create(db, batch).await?;
    let ledger = lock(db, &batch.ledger).await?.ok_or(sqlx::Error::RowNotFound)?;
    Ok(Found::Locked(ledger.into()))
}

pub async fn lock(db: &mut PgConnection, name: &LedgerName) -> sqlx::Result<Option<Ledger>> {
    let Some(id) = id_of(db, name).await? else { return Ok(None) };
    // By id, so that Citus can route it, and as an update, because only that makes a shard's move wait.
    sqlx::query_as!(
        Ledger,
        "UPDATE view.ledgers SET time_zone = time_zone WHERE id = $1 RETURNING id, name, time_zone, progress",
        id,
    )
    .fetch_optional(db)
    .await
}

async fn id_of(db: &mut PgConnection, name: &LedgerName) -> sqlx::Result<Option<i32>> {
    sqlx::query_scalar!("SELECT id FROM view.ledgers WHERE name = $1", name.as_str()).fetch_optional(db).await
}

/// Does nothing if another batch has made the ledger meanwhile.
async fn create(db: &mut PgConnection, batch: &Batch) -> sqlx::Result<()> {
    sqlx::query!(
        "INSERT INTO view.ledgers (name, time_zone, progress) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING",
        batch.ledger.as_str(),
        batch.time_zone.name(),
        Json(ProgressV1::from(Progress::first(batch))) as _,
    )
    .execute(db)
    .await?;
    Ok(())
}

pub async fn save(db: &mut PgConnection, ledger: &Ledger, zone: &Zone) -> sqlx::Result<()> {
    sqlx::query!(
        "UPDATE view.ledgers SET progress = $2, time_zone = $3 WHERE id = $1",
        ledger.id,
        Json(ProgressV1::from(ledger.progress.clone())) as _,
        zone.name(),
    )
    .execute(db)
    .await?;
    Ok(())
}

pub async fn get(db: &mut PgConnection, name: &LedgerName) -> sqlx::Result<Option<Ledger>> {
    sqlx::query_as!(Ledger, "SELECT id, name, time_zone, progress FROM view.ledgers WHERE name = $1", name.as_str())
        .fetch_optional(db)
        .await
}

pub async fn named(db: &mut PgConnection, names: &[&LedgerName]) -> sqlx::Result<Vec<Ledger>> {
    sqlx::query_as!(Ledger, "SELECT id, name, time_zone, progress FROM view.ledgers WHERE name = ANY ($1)", names as _)
        .fetch_all(db)
        .await
}

/// Those that have had more than one epoch.
pub async fn resynced(db: &mut PgConnection) -> sqlx::Result<Vec<Ledger>> {
    sqlx::query_as!(
        Ledger,
        "SELECT id, name, time_zone, progress FROM view.ledgers WHERE pass > 1 OR progress -> 'building' <> 'null'"
    )
    .fetch_all(db)
    .await
}

pub async fn list(
    db: &mut PgConnection,
    only: Option<&LedgerName>,
    after: Option<&LedgerName>,
    limit: i64,
) -> sqlx::Result<Vec<Ledger>> {
    sqlx::query_as!(
        Ledger,
        "SELECT id, name, time_zone, progress FROM view.ledgers
         WHERE ($1::text IS NULL OR name = $1) AND name > $2
         ORDER BY name LIMIT $3",
        only.map(LedgerName::as_str),
        after.map_or("", LedgerName::as_str),
        limit,
    )
    .fetch_all(db)
    .await
}
