//! The writer's own threads and connections.

use std::sync::LazyLock;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use refold_platform::Service;
use refold_platform::database::{Database, Workload};
use sqlx::pool::PoolConnection;
use sqlx::{PgConnection, PgPool, Postgres};
use tokio::runtime::Runtime;

/// Whoever holds a ledger's lock must not queue behind the very requests that wait for it, so it has its own threads.
pub static THREADS: LazyLock<Runtime> = LazyLock::new(|| {
    let threads = std::thread::available_parallelism().map_or(1, |cores| cores.get().div_ceil(2));
    let mut builder = tokio::runtime::Builder::new_multi_thread();
    builder.worker_threads(threads).thread_name("writer").enable_all().build().expect("a process can start a thread")
});

/// For use on [`THREADS`].
pub struct Connections {
    pub database: Database,
    pub pool: PgPool,
    /// Kept out of the pool, which would spend a round trip on it after every group.
    spare: Mutex<Option<Held>>,
    /// Apart from `pool`, or ledgers that each held one connection could all be waiting for a second.
    readers: PgPool,
    pub stall_timeout: Duration,
}

impl Connections {
    pub fn new(service: &Service) -> Self {
        let _threads = THREADS.enter();
        let pool = || service.database.pool(service.options.connections, Workload::Keyed);
        Self {
            database: service.database.clone(),
            pool: pool(),
            spare: Mutex::default(),
            readers: pool(),
            stall_timeout: service.options.stall_timeout,
        }
    }

    pub async fn writer(&self) -> sqlx::Result<Held> {
        let spare = self.spare.lock().take();
        match spare.filter(|held| !self.database.is_outdated(held.since.elapsed())) {
            Some(held) => Ok(held),
            None => Held::acquire(&self.pool).await,
        }
    }

    /// For reading beside a transaction.
    pub async fn reader(&self) -> sqlx::Result<Held> {
        Held::acquire(&self.readers).await
    }

    /// Keeps a writer's connection as the spare, unless somebody may be waiting for the pool.
    pub fn give_back(&self, held: Held) {
        let is_pool_free = self.pool.num_idle() > 0 || self.pool.size() < self.pool.options().get_max_connections();
        let surplus = if is_pool_free && held.db.is_some() { self.spare.lock().replace(held) } else { Some(held) };
        if let Some(surplus) = surplus {
            surplus.release();
        }
    }
}

/// A connection that is closed unless it is given back. Whatever ends an attempt early thus ends its transaction too.
pub struct Held {
    db: Option<PoolConnection<Postgres>>,
    /// When its pool last found it fit for use.
    since: Instant,
}

impl Held {
    async fn acquire(pool: &PgPool) -> sqlx::Result<Self> {
        let since = Instant::now();
        Ok(Self { db: Some(pool.acquire().await?), since })
    }

    pub fn db(&mut self) -> &mut PgConnection {
        self.db.as_mut().expect("a closed connection is not used again")
    }

    /// Returns it to its pool.
    pub fn release(mut self) {
        self.db.take();
    }

    pub fn close(&mut self) {
        if let Some(mut db) = self.db.take() {
            db.close_on_drop();
        }
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        self.close();
    }
}
