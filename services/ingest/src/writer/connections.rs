//! The writer's own threads and connections.

use std::sync::LazyLock;
use std::time::Duration;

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
    spare: Mutex<Option<PoolConnection<Postgres>>>,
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
        match spare {
            Some(db) => Ok(Held(Some(db))),
            None => Ok(Held(Some(self.pool.acquire().await?))),
        }
    }

    /// For reading beside a transaction.
    pub async fn reader(&self) -> sqlx::Result<Held> {
        Ok(Held(Some(self.readers.acquire().await?)))
    }

    /// Keeps a writer's connection as the spare, unless somebody may be waiting for the pool.
    pub fn give_back(&self, mut held: Held) {
        let Some(db) = held.0.take() else { return };
        if self.pool.num_idle() > 0 || self.pool.size() < self.pool.options().get_max_connections() {
            *self.spare.lock() = Some(db);
        }
    }
}

/// A connection that is closed unless it is given back. Whatever ends an attempt early thus ends its transaction too.
pub struct Held(Option<PoolConnection<Postgres>>);

impl Held {
    pub fn db(&mut self) -> &mut PgConnection {
        self.0.as_mut().expect("a closed connection is not used again")
    }

    /// Returns it to its pool.
    pub fn release(mut self) {
        self.0.take();
    }

    pub fn close(&mut self) {
        if let Some(mut db) = self.0.take() {
            db.close_on_drop();
        }
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        self.close();
    }
}
