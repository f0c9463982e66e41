//! Connection pools that outlast a failover.
//!
//! `target` reads the URL, and `search` finds the server among its hosts. A `monitor` then keeps the `health` of that
//! server up to date. Each pool connects through a `link`, where a `conversation` keeps the deadlines. On
//! `citus`, that server is the coordinator, and `workers` knows of the others.

mod citus;
mod conversation;
mod encryption;
mod health;
mod link;
mod migrations;
mod monitor;
mod parameters;
mod pooler;
mod search;
mod server;
mod session;
mod target;
mod transient;
mod url;
mod wire;
mod workers;

use std::sync::Arc;
use std::time::Duration;

use refold_migrations::Schema;
use sqlx::pool::PoolConnectionMetadata;
use sqlx::postgres::PgPoolOptions;
use sqlx::{ConnectOptions, Connection, PgConnection, PgPool, Postgres, Transaction};
use tokio::time::timeout;
use tokio_util::task::AbortOnDropHandle;

pub use self::citus::commit_in_two_phases;
use self::health::Health;
use self::link::{Deadlines, Link};
use self::monitor::Monitor;
use self::search::{Contact, Search};
pub use self::session::Workload;
use self::target::Target;
pub use self::transient::is_transient;
/// The name under which [`is_transient`] was released.
pub use self::transient::is_transient as is_passing;
pub use self::url::DatabaseUrl;
pub use self::workers::Workers;
use crate::StartError;

/// Where ingest hints that a ledger has moved. The payload is its name.
pub const COMMITS_CHANNEL: &str = "refold_commits";

/// A busy machine can be silent for less.
const LEAST_PATIENCE: Duration = Duration::from_secs(5);
const FIRST_CONNECT_TIMEOUT: Duration = Duration::from_secs(15);

/// How to reach a database whose schema is up to date.
#[derive(Clone)]
pub struct Database {
    pub workers: Arc<Workers>,
    target: Arc<Target>,
    health: Arc<Health>,
    stall_timeout: Duration,
    is_behind_pooler: bool,
    _monitoring: Arc<AbortOnDropHandle<()>>,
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
        Self::start(url, schema, client, stall_timeout, migrations::Step::Migrate).await
    }

    /// The same for a role that may not migrate: the schema must be this binary's already.
    pub async fn open_migrated(
        url: &DatabaseUrl,
        schema: Schema,
        client: &str,
        stall_timeout: Duration,
    ) -> Result<Self, StartError> {
        Self::start(url, schema, client, stall_timeout, migrations::Step::RequireCurrent).await
    }

    /// Migrates, and distributes the schema over the workers of a Citus cluster.
    pub async fn distribute(url: &DatabaseUrl, schema: Schema) -> Result<(), StartError> {
        Self::start(url, schema, "migrate", Duration::from_secs(60), migrations::Step::Distribute).await?;
        Ok(())
    }

    async fn start(
        url: &DatabaseUrl,
        schema: Schema,
        client: &str,
        stall_timeout: Duration,
        step: migrations::Step,
    ) -> Result<Self, StartError> {
        let target = Arc::new(Target::of(url, client)?);
        let patience = stall_timeout.max(LEAST_PATIENCE);
        let mut contact = first_contact(&target, patience).await?;
        let is_behind_pooler = contact.is_behind_pooler;
        if is_behind_pooler {
            pooler::require_session_mode(&mut contact).await?;
        }

        let health = Arc::new(Health::new(contact.server.clone(), patience));
        let connect_timeout = target.connect_timeout.unwrap_or(LEAST_PATIENCE);
        let search = Search { target: target.clone(), patience, connect_timeout };
        let monitor = Monitor { search, health: health.clone(), schema };
        let monitoring = Arc::new(AbortOnDropHandle::new(tokio::spawn(monitor.run(contact))));
        let workers = Arc::new(Workers::new(schema, health.clone()));
        let database = Self { workers, target, health, stall_timeout, is_behind_pooler, _monitoring: monitoring };

        // A migration may take as long as the server is seen to work on it.
        let link = database.link(Duration::MAX).map_err(sqlx::Error::Io)?;
        let mut connection = link.options.connect().await?;
        step.take(&mut connection, schema).await?;
        connection.close().await?;
        database.health.until_probed().await;
        Ok(database)
    }

    fn link(&self, longest_wait: Duration) -> std::io::Result<Link> {
        let connecting = self.target.connect_timeout.unwrap_or(FIRST_CONNECT_TIMEOUT);
        Link::open(self.target.clone(), self.health.clone(), Deadlines { connecting, longest_wait })
    }

    /// Call it on the runtime that will use the pool, so that its bytes need not cross threads.
    pub fn pool(&self, connections: u32, workload: Workload) -> PgPool {
        let link = self.link(workload.longest_wait()).expect("a process can open a socket");
        let options = link.options.clone();
        let Self { stall_timeout, is_behind_pooler, .. } = *self;
        let health = self.health.clone();
        // The pool keeps its link and the monitor alive.
        let kept = (self.clone(), link);
        PgPoolOptions::new()
            .max_connections(connections)
            .acquire_timeout(Duration::from_secs(5))
            // Firewalls forget connections that stay idle for minutes.
            .idle_timeout(if is_behind_pooler { pooler::IDLE_TIMEOUT } else { Duration::from_secs(120) })
            .test_before_acquire(false)
            .before_acquire(move |connection, meta| {
                let (database, _link) = &kept;
                let is_outdated = database.health.is_outdated(meta.age);
                Box::pin(async move { Ok(!is_outdated && is_alive(connection, meta).await) })
            })
            .after_connect(move |connection, _| {
                let configuring = session::configure(connection, stall_timeout, workload, health.has_citus());
                Box::pin(pooler::first_statement(configuring))
            })
            .after_release(move |_, _| Box::pin(async move { Ok(!(is_behind_pooler && pooler::is_anyone_queued())) }))
            .connect_lazy_with(options)
    }

    /// Whether the server is a Citus coordinator, which may pass on the error of another node.
    pub fn has_citus(&self) -> bool {
        self.health.has_citus()
    }

    /// Whether a connection of this age is from before a failover, a restore or Citus, and must not be used again.
    pub fn is_outdated(&self, age: Duration) -> bool {
        self.health.is_outdated(age)
    }

    /// Why a commit would fail now, if it would.
    pub fn fault(&self) -> Option<&'static str> {
        self.health.fault()
    }
}

async fn first_contact(target: &Arc<Target>, patience: Duration) -> Result<Contact, StartError> {
    let connect_timeout = target.connect_timeout.unwrap_or(FIRST_CONNECT_TIMEOUT);
    let search = Search { target: target.clone(), patience, connect_timeout };
    search.run(None).await.map_err(StartError::NoServer)
}

/// The server may have restarted meanwhile. A busy connection is spared the round trip.
async fn is_alive(connection: &mut PgConnection, meta: PoolConnectionMetadata) -> bool {
    let is_busy = meta.idle_for < Duration::from_millis(250);
    is_busy || matches!(timeout(Duration::from_secs(1), connection.ping()).await, Ok(Ok(())))
}

pub async fn server_major(url: &DatabaseUrl) -> Result<u32, StartError> {
    let contact = first_contact(&Arc::new(Target::of(url, "backup")?), LEAST_PATIENCE).await?;
    let version = contact.db.server_version_num().unwrap_or_default();
    contact.db.close().await?;
    Ok(version / 10_000)
}

/// A digest of where a Citus cluster's shards are. `None` on plain PostgreSQL.
pub async fn shard_placements(url: &DatabaseUrl) -> Result<Option<String>, StartError> {
    let mut contact = first_contact(&Arc::new(Target::of(url, "backup")?), LEAST_PATIENCE).await?;
    let placements = citus::placements(&mut contact.db).await?;
    contact.db.close().await?;
    Ok(placements)
}

/// Begins a read that sees the database as of one moment.
pub async fn snapshot(pool: &PgPool) -> sqlx::Result<Transaction<'static, Postgres>> {
    pool.begin_with("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY").await
}
