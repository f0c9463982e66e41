//! Connection pools and migrations.

use std::fmt;
use std::str::FromStr;
use std::time::{Duration, Instant};

use refold_migrations::Schema;
use sqlx::migrate::{MigrateError, Migration, MigrationType, Migrator};
use sqlx::postgres::{PgConnectOptions, PgPoolOptions};
use sqlx::{AssertSqlSafe, ConnectOptions, Connection, PgConnection, PgPool, Postgres, SqlSafeStr, Transaction};
use tokio::sync::watch;

use crate::StartError;

/// Where ingest hints that a ledger has moved. The payload is its name.
pub const COMMITS_CHANNEL: &str = "refold_commits";

/// A connection string. It is shown without its password.
#[derive(Clone)]
pub struct DatabaseUrl(String);

impl From<&str> for DatabaseUrl {
    fn from(url: &str) -> Self {
        Self(url.to_owned())
    }
}

impl fmt::Display for DatabaseUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let has_password =
            |url: &url::Url| url.password().is_some() || url.query_pairs().any(|(name, _)| name == "password");
        match url::Url::parse(&self.0) {
            Ok(url) if !has_password(&url) => f.write_str(&self.0),
            Ok(url) => write!(
                f,
                "postgres://{}:…@{}{}",
                url.username(),
                url.authority().rsplit('@').next().unwrap_or_default(),
                url.path()
            ),
            Err(_) => f.write_str("(as given)"),
        }
    }
}

/// How to reach a database whose schema is up to date.
#[derive(Clone)]
pub struct Database {
    options: PgConnectOptions,
    stall_timeout: Duration,
    /// Connections from before this hold statements that were prepared against a schema since replaced.
    replaced_at: watch::Sender<Instant>,
}

/// What a pool's statements are like.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Workload {
    /// Queries whose best plan depends on their parameters.
    Mixed,
    /// A fixed set of statements that look rows up by key. Each is planned once, and always through its index,
    /// so that a plan made while a table was empty is still right when it is large.
    Keyed,
}

impl Database {
    /// Connects and migrates. A transaction that stands idle for `stall_timeout` is ended by the server, because a
    /// frozen process would otherwise keep its locks.
    pub async fn open(
        url: &DatabaseUrl,
        schema: Schema,
        client: &str,
        stall_timeout: Duration,
    ) -> Result<Self, StartError> {
        let is_postgres = ["postgres://", "postgresql://"].iter().any(|scheme| url.0.starts_with(scheme));
        let options = PgConnectOptions::from_str(&url.0).ok().filter(|_| is_postgres).ok_or(StartError::DatabaseUrl)?;
        let options = options.application_name(&format!("refold {client}")).disable_statement_logging();
        let connecting = tokio::time::timeout(Duration::from_secs(15), options.connect());
        let mut connection = connecting.await.unwrap_or(Err(sqlx::Error::PoolTimedOut))?;
        migrate(&mut connection, schema).await?;
        connection.close().await?;
        Ok(Self { options, stall_timeout, replaced_at: watch::Sender::new(Instant::now()) })
    }

    /// Notices when a restore has replaced the schema under a running service.
    pub(crate) async fn watch_for_restores(self, pool: PgPool, schema: Schema) {
        let mut known = None;
        loop {
            let asking = sqlx::query_scalar("SELECT to_regclass($1 || '.migrations')::oid::bigint").bind(schema.name);
            if let Ok(Some::<i64>(table)) = asking.fetch_one(&pool).await
                && known.replace(table).is_some_and(|known| known != table)
            {
                self.replaced_at.send_replace(Instant::now());
            }
            tokio::time::sleep(Duration::from_millis(500)).await;
        }
    }

    pub fn pool(&self, connections: u32, workload: Workload) -> PgPool {
        let stall_ms = self.stall_timeout.as_millis();
        let mut setup = format!(
            "SET idle_in_transaction_session_timeout = {stall_ms}; SET lock_timeout = {};
              SET statement_timeout = '120s';
             SET jit = off; SET default_transaction_isolation = 'read committed';
             SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off';",
            stall_ms * 3,
        );
        setup += match workload {
            Workload::Mixed => "SET plan_cache_mode = force_custom_plan",
            Workload::Keyed => {
                "SET plan_cache_mode = force_generic_plan; SET enable_seqscan = off; SET enable_bitmapscan = off;
                 SET enable_hashjoin = off; SET enable_mergejoin = off; SET enable_memoize = off;
                   SET enable_material = off"
            }
        };
        let replaced_at = self.replaced_at.subscribe();
        PgPoolOptions::new()
            .max_connections(connections)
            .acquire_timeout(Duration::from_secs(5))
            .test_before_acquire(false)
            .before_acquire(move |connection, meta| {
                let is_current = meta.age <= replaced_at.borrow().elapsed();
                // The server may have restarted meanwhile. A busy connection is spared the round trip.
                Box::pin(async move {
                    Ok(is_current && (meta.idle_for < Duration::from_millis(250) || connection.ping().await.is_ok()))
                })
            })
            .after_connect(move |connection, _| {
                let setup = AssertSqlSafe(setup.clone());
                Box::pin(async move { sqlx::raw_sql(setup).execute(connection).await.map(drop) })
            })
            .connect_lazy_with(self.options.clone())
    }
}

/// Begins a read that sees the database as of one moment.
pub async fn snapshot(pool: &PgPool) -> sqlx::Result<Transaction<'static, Postgres>> {
    pool.begin_with("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY").await
}

/// Whether trying again later may help.
pub fn is_passing(error: &sqlx::Error) -> bool {
    match error {
        sqlx::Error::Database(error) => error.code().is_some_and(|code| {
            // Connection, rollback, resources, operator intervention; lock timeout, idle timeout, read-only standby;
            // a statement prepared before a restore.
            ["08", "40", "53", "57", "55P03", "25P03", "25006", "0A000"].iter().any(|class| code.starts_with(class))
        }),
        sqlx::Error::Io(_) | sqlx::Error::Tls(_) | sqlx::Error::Protocol(_) | sqlx::Error::BeginFailed => true,
        sqlx::Error::PoolTimedOut | sqlx::Error::PoolClosed => true,
        _ => false,
    }
}

/// All in one transaction, under a lock that ends with it, so that replicas can start at once.
async fn migrate(connection: &mut PgConnection, schema: Schema) -> Result<(), StartError> {
    let encoding: String = sqlx::query_scalar("SHOW server_encoding").fetch_one(&mut *connection).await?;
    if encoding != "UTF8" {
        return Err(StartError::Encoding(encoding));
    }
    let migrations = schema.migrations.iter().zip(1..).map(|(&(name, sql), version)| {
        Migration::new(version, name.into(), MigrationType::Simple, sql.into_sql_str(), false)
    });
    let mut migrator = Migrator::with_migrations(migrations.collect());
    migrator.set_locking(false);
    migrator.dangerous_set_table_name(format!("{}.migrations", schema.name));

    let mut transaction = connection.begin().await?;
    let lock = "SELECT to_regnamespace($1) IS NULL FROM pg_advisory_xact_lock(hashtextextended('refold ' || $1, 0))";
    if sqlx::query_scalar(lock).bind(schema.name).fetch_one(&mut *transaction).await? {
        migrator.create_schema(schema.name);
    }
    migrator.run_direct(None, &mut *transaction, false).await.map_err(|error| match error {
        MigrateError::VersionMissing(found) => {
            StartError::NewerSchema { schema: schema.name, found, known: schema.migrations.len() }
        }
        error => StartError::Migration(schema.name, error),
    })?;
    Ok(transaction.commit().await?)
}
