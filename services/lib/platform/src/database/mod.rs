//! Connection pools.

mod migrations;
mod url;

use std::time::{Duration, Instant};

use refold_migrations::Schema;
use sqlx::postgres::{PgConnectOptions, PgDatabaseError, PgPoolOptions};
use sqlx::{ConnectOptions, Connection, PgConnection, PgPool, Postgres, Transaction};
use tokio::sync::watch;

pub use self::url::DatabaseUrl;
use crate::StartError;

/// Where ingest hints that a ledger has moved. The payload is its name.
pub const COMMITS_CHANNEL: &str = "refold_commits";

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
        let options = url.options(client)?;
        let mut connection = connect(&options).await?;
        migrations::migrate(&mut connection, schema).await?;
        connection.close().await?;
        Ok(Self::new(options, stall_timeout))
    }

    /// The same for a role that may not migrate: the schema must be this binary's already.
    pub async fn open_migrated(
        url: &DatabaseUrl,
        schema: Schema,
        client: &str,
        stall_timeout: Duration,
    ) -> Result<Self, StartError> {
        let options = url.options(client)?;
        let mut connection = connect(&options).await?;
        migrations::require_current(&mut connection, schema).await?;
        connection.close().await?;
        Ok(Self::new(options, stall_timeout))
    }

    fn new(options: PgConnectOptions, stall_timeout: Duration) -> Self {
        Self { options, stall_timeout, replaced_at: watch::Sender::new(Instant::now()) }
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

async fn connect(options: &PgConnectOptions) -> sqlx::Result<PgConnection> {
    let connecting = tokio::time::timeout(Duration::from_secs(15), options.connect());
    connecting.await.unwrap_or(Err(sqlx::Error::PoolTimedOut))
}

pub async fn server_major(url: &DatabaseUrl) -> Result<u32, StartError> {
    let connection = connect(&url.options("backup")?).await?;
    let version = connection.server_version_num().unwrap_or_default();
    connection.close().await?;
    Ok(version / 10_000)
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
