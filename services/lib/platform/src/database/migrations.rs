//! Brings a schema up to date, or checks that it is.

use std::cmp::Ordering;

use refold_migrations::Schema;
use sqlx::migrate::{Migrate, MigrateError, Migration, MigrationType, Migrator};
use sqlx::{AssertSqlSafe, Connection, PgConnection, SqlSafeStr};

use super::citus;
use crate::StartError;

/// What a start does about the schema.
#[derive(Clone, Copy)]
pub(super) enum Step {
    Migrate,
    /// Migrates too.
    Distribute,
    RequireCurrent,
}

impl Step {
    pub async fn take(self, connection: &mut PgConnection, schema: Schema) -> Result<(), StartError> {
        match self {
            Self::Migrate => migrate(connection, schema, false).await,
            Self::Distribute => {
                citus::require_workers(connection).await?;
                citus::prepare_role(connection).await?;
                migrate(connection, schema, true).await
            }
            Self::RequireCurrent => require_current(connection, schema).await,
        }
    }
}

/// All in one transaction, under a lock that ends with it, so that replicas can start at once.
async fn migrate(connection: &mut PgConnection, schema: Schema, distribute: bool) -> Result<(), StartError> {
    let encoding = sqlx::query_scalar!(r#"SELECT current_setting('server_encoding') AS "encoding!""#);
    let encoding = encoding.fetch_one(&mut *connection).await?;
    if encoding != "UTF8" {
        return Err(StartError::Encoding(encoding));
    }
    let migrations = schema.migrations.iter().zip(1..).map(|(&(name, sql), version)| migration(version, name, sql));
    let mut migrator = Migrator::with_migrations(migrations.collect());
    migrator.set_locking(false);
    migrator.dangerous_set_table_name(table_of(schema));

    let mut transaction = connection.begin().await?;
    // Replicas wait for each other's migrations, whatever limit their role has.
    sqlx::raw_sql("SET LOCAL lock_timeout = 0").execute(&mut *transaction).await?;
    let lock = sqlx::query_scalar!(
        r#"SELECT to_regnamespace($1) IS NULL AS "is_new!"
           FROM pg_advisory_xact_lock(hashtextextended('refold ' || $1, 0))"#,
        schema.name,
    );
    let is_new = lock.fetch_one(&mut *transaction).await?;
    if is_new {
        migrator.create_schema(schema.name);
    }
    let was_current = require_current(&mut transaction, schema).await.is_ok();
    citus::begin_changes(&mut transaction).await?;
    migrator.run_direct(None, &mut *transaction, false).await.map_err(|error| match error {
        MigrateError::VersionMissing(found) => {
            StartError::NewerSchema { schema: schema.name, found, known: schema.migrations.len() }
        }
        error => StartError::Migration(schema.name, error),
    })?;
    if distribute || !was_current && citus::is_distributed(&mut transaction, schema).await? {
        citus::distribute(&mut transaction, schema).await?;
    }
    Ok(transaction.commit().await?)
}

/// It runs as one PL/pgSQL block. Citus passes a statement's whole text on to the workers, and only in a block does
/// each statement have a text of its own.
fn migration(version: i64, name: &'static str, sql: &'static str) -> Migration {
    let mut migration = Migration::new(version, name.into(), MigrationType::Simple, sql.into_sql_str(), false);
    migration.sql = AssertSqlSafe(format!("DO $migration$ BEGIN\n{sql}\nEND $migration$")).into_sql_str();
    migration
}

async fn require_current(connection: &mut PgConnection, schema: Schema) -> Result<(), StartError> {
    let table = table_of(schema);
    let lookup = sqlx::query_scalar!(r#"SELECT to_regclass($1) IS NOT NULL AS "exists!""#, table);
    let mut found = 0;
    if lookup.fetch_one(&mut *connection).await? {
        let applied = connection.list_applied_migrations(&table).await;
        let applied = applied.map_err(|error| StartError::Migration(schema.name, error))?;
        found = applied.iter().map(|migration| migration.version).max().unwrap_or(0);
    }
    let known = schema.migrations.len();
    match found.cmp(&(known as i64)) {
        Ordering::Less => Err(StartError::OlderSchema { schema: schema.name, found, known }),
        Ordering::Equal => Ok(()),
        Ordering::Greater => Err(StartError::NewerSchema { schema: schema.name, found, known }),
    }
}

fn table_of(schema: Schema) -> String {
    format!("{}.migrations", schema.name)
}
