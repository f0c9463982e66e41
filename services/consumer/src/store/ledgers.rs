//! Each ledger's row: its progress, and the lock that orders its batches.

use refold_migrations::VIEW;
use refold_platform::database::commit_in_two_phases;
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
    sqlx::query_scalar!("SELECT id FROM view.names WHERE name = $1", name.as_str()).fetch_optional(db).await
}

/// Does nothing if another batch has made the ledger meanwhile.
async fn create(db: &mut PgConnection, batch: &Batch) -> sqlx::Result<()> {
    let name = batch.ledger.as_str();
    let naming =
        sqlx::query_scalar!("INSERT INTO view.names (name) VALUES ($1) ON CONFLICT DO NOTHING RETURNING id", name);
    let Some(id) = naming.fetch_optional(&mut *db).await? else { return Ok(()) };
    commit_in_two_phases(db, VIEW).await?;
    sqlx::query!(
        "INSERT INTO view.ledgers (id, name, time_zone, progress) VALUES ($1, $2, $3, $4)",
        id,
        name,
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
    sqlx::query_as!(
        Ledger,
        r#"SELECT id AS "id!", name AS "name!: LedgerName", time_zone AS "time_zone!: Zone",
                  progress AS "progress!: Json<ProgressV1>"
           FROM view.head($1)"#,
        name.as_str(),
    )
    .fetch_optional(db)
    .await
}

/// Without ids, among all.
pub async fn named(db: &mut PgConnection, names: &[&LedgerName], among: Option<&[i32]>) -> sqlx::Result<Vec<Ledger>> {
    sqlx::query_as!(
        Ledger,
        "SELECT id, name, time_zone, progress FROM view.ledgers
         WHERE name = ANY ($1) AND ($2::integer[] IS NULL OR id = ANY ($2))",
        names as _,
        among,
    )
    .fetch_all(db)
    .await
}

/// Those that have had more than one epoch. Without ids, among all.
pub async fn resynced(db: &mut PgConnection, among: Option<&[i32]>) -> sqlx::Result<Vec<Ledger>> {
    sqlx::query_as!(
        Ledger,
        "SELECT id, name, time_zone, progress FROM view.ledgers
         WHERE (pass > 1 OR progress -> 'building' <> 'null') AND ($1::integer[] IS NULL OR id = ANY ($1))",
        among,
    )
    .fetch_all(db)
    .await
}

/// The first so many after a name that hold some text. It reads no worker.
pub async fn names(db: &mut PgConnection, text: &str, after: &str, limit: i64) -> sqlx::Result<Vec<LedgerName>> {
    sqlx::query_scalar!(
        r#"SELECT name AS "name: LedgerName" FROM view.names
           WHERE strpos(name, $1) > 0 AND name > $2
           ORDER BY name LIMIT $3"#,
        text,
        after,
        limit,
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
    let ids = match only {
        Some(name) => Some(Vec::from_iter(id_of(db, name).await?)),
        None => None,
    };
    list_among(db, ids.as_deref(), after, limit).await
}

/// Without ids, among all.
pub async fn list_among(
    db: &mut PgConnection,
    ids: Option<&[i32]>,
    after: Option<&LedgerName>,
    limit: i64,
) -> sqlx::Result<Vec<Ledger>> {
    sqlx::query_as!(
        Ledger,
        "SELECT id, name, time_zone, progress FROM view.ledgers
         WHERE ($1::integer[] IS NULL OR id = ANY ($1)) AND name > $2
         ORDER BY name LIMIT $3",
        ids,
        after.map_or("", LedgerName::as_str),
        limit,
    )
    .fetch_all(db)
    .await
}
