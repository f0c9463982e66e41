//! Connection pools and migrations.

use std::fmt;
use std::str::FromStr;
use std::time::{Duration, Instant};

use refold_migrations::Schema;
use sqlx::migrate::{MigrateError, Migration, MigrationType, Migrator};
use sqlx::postgres::{PgConnectOptions, PgDatabaseError, PgPoolOptions};
use sqlx::{ConnectOptions, Connection, PgConnection, PgPool, Postgres, SqlSafeStr, Transaction};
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

/// A run-time setting of PostgreSQL, and its value.
type Setting = (&'static str, &'static str);

impl Workload {
    fn planner_settings(self) -> &'static [Setting] {
        match self {
            Self::Mixed => &[("plan_cache_mode", "force_custom_plan")],
            Self::Keyed => &[
                ("plan_cache_mode", "force_generic_plan"),
                ("enable_seqscan", "off"),
                ("enable_bitmapscan", "off"),
                ("enable_hashjoin", "off"),
                ("enable_mergejoin", "off"),
                ("enable_memoize", "off"),
                ("enable_material", "off"),
            ],
        }
    }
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
        let mut known_oid = None;
        loop {
            let lookup = sqlx::query_scalar!("SELECT to_regclass($1 || '.migrations')::oid::bigint", schema.name);
            if let Ok(Some(oid)) = lookup.fetch_one(&pool).await {
                if known_oid.is_some_and(|known| known != oid) {
                    self.replaced_at.send_replace(Instant::now());
                }
                known_oid = Some(oid);
            }
            tokio::time::sleep(Duration::from_millis(500)).await;
        }
    }

    pub fn pool(&self, connections: u32, workload: Workload) -> PgPool {
        let stall_timeout = self.stall_timeout;
        let replaced_at = self.replaced_at.subscribe();
        PgPoolOptions::new()
            .max_connections(connections)
            .acquire_timeout(Duration::from_secs(5))
            .test_before_acquire(false)
            .before_acquire(move |connection, meta| {
                let is_current = meta.age <= replaced_at.borrow().elapsed();
                // The server may have restarted meanwhile. A busy connection is spared the round trip.
                let is_busy = meta.idle_for < Duration::from_millis(250);
                Box::pin(async move { Ok(is_current && (is_busy || connection.ping().await.is_ok())) })
            })
            .after_connect(move |connection, _| Box::pin(configure(connection, stall_timeout, workload)))
            .connect_lazy_with(self.options.clone())
    }
}

/// Gives a new session its timeouts, its durability and its planner's settings.
async fn configure(connection: &mut PgConnection, stall_timeout: Duration, workload: Workload) -> sqlx::Result<()> {
    let idle_ms = stall_timeout.as_millis().to_string();
    let lock_ms = (stall_timeout.as_millis() * 3).to_string();
    let mut settings = vec![
        ("idle_in_transaction_session_timeout", idle_ms.as_str()),
        ("lock_timeout", lock_ms.as_str()),
        ("statement_timeout", "120s"),
        ("jit", "off"),
        ("default_transaction_isolation", "read committed"),
    ];
    settings.extend_from_slice(workload.planner_settings());
    let (names, values): (Vec<&str>, Vec<&str>) = settings.into_iter().unzip();
    sqlx::query_file!("sql/configure_session.sql", names as _, values as _).fetch_all(connection).await?;
    Ok(())
}

/// Begins a read that sees the database as of one moment.
pub async fn snapshot(pool: &PgPool) -> sqlx::Result<Transaction<'static, Postgres>> {
    pool.begin_with("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY").await
}

/// Whether trying again later may help.
pub fn is_transient(error: &sqlx::Error) -> bool {
    match error {
        sqlx::Error::Database(error) => error.try_downcast_ref().is_some_and(is_transient_refusal),
        sqlx::Error::Io(_) | sqlx::Error::Tls(_) | sqlx::Error::Protocol(_) | sqlx::Error::BeginFailed => true,
        sqlx::Error::PoolTimedOut | sqlx::Error::PoolClosed => true,
        _ => false,
    }
}

/// The name under which [`is_transient`] was released.
pub use is_transient as is_passing;

fn is_transient_refusal(error: &PgDatabaseError) -> bool {
    const SQLSTATES: [&str; 7] = [
        "08",    // connection exception
        "40",    // transaction rollback
        "53",    // insufficient resources
        "57",    // operator intervention
        "55P03", // lock not available
        "25P03", // idle in transaction for too long
        "25006", // read-only, as a standby is
    ];
    // "Cached plan must not change result type", after a restore or a migration. It shares 0A000 with every feature
    // that is not supported, and its message may be translated, so it is known by the routine that raises it.
    let is_stale_plan = error.code() == "0A000" && error.routine() == Some("RevalidateCachedQuery");
    // A restore also gives new numbers to the composite types that a connection has looked up.
    let is_stale_type = error.code() == "XX000" && error.message().starts_with("cache lookup failed for type");
    is_stale_plan || is_stale_type || SQLSTATES.iter().any(|prefix| error.code().starts_with(prefix))
}

/// All in one transaction, under a lock that ends with it, so that replicas can start at once.
async fn migrate(connection: &mut PgConnection, schema: Schema) -> Result<(), StartError> {
    let encoding = sqlx::query_scalar!(r#"SELECT current_setting('server_encoding') AS "encoding!""#);
    let encoding = encoding.fetch_one(&mut *connection).await?;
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
    let lock = sqlx::query_scalar!(
        r#"SELECT to_regnamespace($1) IS NULL AS "is_new!"
           FROM pg_advisory_xact_lock(hashtextextended('refold ' || $1, 0))"#,
        schema.name,
    );
    let is_new = lock.fetch_one(&mut *transaction).await?;
    if is_new {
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
