//! Distributing a schema over the workers of a Citus cluster, and the one kind of transaction that spans two nodes.

use refold_migrations::{DISTRIBUTE, Schema, VIEW};
use sqlx::{PgConnection, query, query_scalar, raw_sql};

use crate::StartError;

const PREPARE_ROLE: &str = include_str!("../../sql/citus/prepare_role.sql");

/// Has the caller's writes on the coordinator and on a worker commit together. On plain PostgreSQL it does nothing.
pub async fn commit_in_two_phases(db: &mut PgConnection, schema: Schema) -> sqlx::Result<()> {
    match schema.name == VIEW.name {
        true => query!("DELETE FROM view.two_phase_commit").execute(db).await?,
        false => query!("DELETE FROM ledger.two_phase_commit").execute(db).await?,
    };
    Ok(())
}

async fn is_installed(db: &mut PgConnection) -> sqlx::Result<bool> {
    query_scalar!(r#"SELECT to_regclass('pg_dist_partition') IS NOT NULL AS "is_installed!""#).fetch_one(db).await
}

/// The checked macros know a plain PostgreSQL, so they cannot be used on Citus's catalogue.
pub(super) async fn is_distributed(db: &mut PgConnection, schema: Schema) -> sqlx::Result<bool> {
    if !is_installed(db).await? {
        return Ok(false);
    }
    sqlx::query_scalar("SELECT EXISTS (SELECT FROM pg_dist_partition WHERE logicalrelid = to_regclass($1))")
        .bind(format!("{}.ledgers", schema.name))
        .fetch_one(db)
        .await
}

/// Readies the caller's transaction for changes to the schema. Each worker must see them all on one connection.
pub(super) async fn begin_changes(db: &mut PgConnection) -> sqlx::Result<()> {
    if is_installed(db).await? {
        raw_sql("SET LOCAL citus.multi_shard_modify_mode = 'sequential'; SET LOCAL client_min_messages = 'error'")
            .execute(db)
            .await?;
    }
    Ok(())
}

/// Changes whenever a shard moves. `None` on plain PostgreSQL.
pub(super) async fn placements(db: &mut PgConnection) -> sqlx::Result<Option<String>> {
    if !is_installed(db).await? {
        return Ok(None);
    }
    sqlx::query_scalar("SELECT md5(string_agg(p::text, ' ' ORDER BY placementid)) FROM pg_dist_placement p")
        .fetch_one(db)
        .await
}

pub(super) async fn require_workers(db: &mut PgConnection) -> Result<(), StartError> {
    if !is_installed(db).await? {
        return Err(StartError::NoCitus);
    }
    let workers = sqlx::query_scalar("SELECT count(*) FROM citus_get_active_worker_nodes()");
    let workers: i64 = workers.fetch_one(&mut *db).await?;
    let coordinators = sqlx::query_scalar("SELECT count(*) FROM pg_dist_node WHERE groupid = 0");
    let coordinators: i64 = coordinators.fetch_one(db).await?;
    if workers == 0 || coordinators == 0 { Err(StartError::NoWorkers) } else { Ok(()) }
}

/// Distributes whatever of the schema is not yet.
pub(super) async fn distribute(db: &mut PgConnection, schema: Schema) -> sqlx::Result<()> {
    query!("SELECT FROM set_config('refold.schema', $1, true)", schema.name).execute(&mut *db).await?;
    raw_sql(DISTRIBUTE).execute(db).await?;
    Ok(())
}

pub(super) async fn prepare_role(db: &mut PgConnection) -> sqlx::Result<()> {
    raw_sql(PREPARE_ROLE).execute(db).await?;
    Ok(())
}
