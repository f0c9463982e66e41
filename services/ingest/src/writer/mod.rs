//! One queue for each ledger. Requests that arrive during one transaction share the next; there is no timer.
//!
//! [`transaction`] sees a group safely through PostgreSQL, [`group`] is what happens inside, and [`results`] refolds
//! the keys. [`heads`] and [`tails`] remember what the last group left, so that the next need not read it.

mod admit;
mod announce;
pub mod group;
mod heads;
mod pieces;
mod reply;
pub mod results;
mod tails;
mod tally;
mod transaction;
mod write;

use std::collections::{HashMap, VecDeque};
use std::panic::AssertUnwindSafe;
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use axum::http::StatusCode;
use futures_util::FutureExt;
use refold_platform::database::Workload;
use refold_platform::http::Reply;
use refold_platform::{Problem, Service};
use refold_protocol::{LedgerName, MAX_RECORDS, Zone};
use sqlx::pool::PoolConnection;
use sqlx::{PgPool, Postgres};
use tokio::runtime::Runtime;
use tokio::sync::oneshot;
use tokio_util::task::TaskTracker;
pub use write::{Failure, Origin, SetAside, Write};

use self::announce::Announcer;
use self::heads::Heads;
use crate::store::ledgers;

pub type Answer = Result<Reply, Problem>;

/// Whoever holds a ledger's lock must not queue behind the very requests that wait for it, so it has its own threads.
pub static THREADS: LazyLock<Runtime> = LazyLock::new(|| {
    let threads = std::thread::available_parallelism().map_or(1, |cores| cores.get().div_ceil(2));
    let mut builder = tokio::runtime::Builder::new_multi_thread();
    builder.worker_threads(threads).thread_name("writer").enable_all().build().expect("a process can start a thread")
});

pub struct Writer {
    /// For use on [`THREADS`].
    pub pool: PgPool,
    /// Kept out of the pool, which would spend a round trip on it after every group.
    spare: Mutex<Option<PoolConnection<Postgres>>>,
    /// Apart from `pool`, or ledgers that each held one connection could all be waiting for a second.
    page_readers: PgPool,
    readers: PgPool,
    heads: Heads,
    pub announcer: Arc<Announcer>,
    tasks: TaskTracker,
    stall_timeout: Duration,
    max_queued_records: usize,
    max_queued_requests: usize,
    /// A ledger is here while a task is serving it.
    queues: Mutex<HashMap<LedgerName, Queue>>,
    /// The zones that are fixed, so that reading a record costs no query.
    zones: Mutex<HashMap<LedgerName, Zone>>,
}

#[derive(Default)]
struct Queue {
    waiting: VecDeque<(Write, oneshot::Sender<Answer>)>,
    records: usize,
}

impl Writer {
    pub fn start(service: &Service, max_queued_records: usize) -> Arc<Self> {
        Arc::new(Self {
            pool: service.database.pool(service.options.connections, Workload::Keyed),
            spare: Mutex::default(),
            page_readers: service.database.pool(service.options.connections, Workload::Keyed),
            readers: service.pool.clone(),
            heads: Heads::default(),
            announcer: Announcer::start(service),
            tasks: service.tasks.clone(),
            stall_timeout: service.options.stall_timeout,
            max_queued_records,
            // One busy ledger must leave room for the others.
            max_queued_requests: service.options.max_requests.div_ceil(2) as usize,
            queues: Mutex::default(),
            zones: Mutex::default(),
        })
    }

    pub async fn zone(&self, ledger: &LedgerName) -> Result<Zone, Problem> {
        if let Some(zone) = unpoisoned(&self.zones).get(ledger) {
            return Ok(zone.clone());
        }
        let head = ledgers::head(&mut *self.readers.acquire().await?, ledger).await?;
        if head.commit > 0 {
            unpoisoned(&self.zones).insert(ledger.clone(), head.time_zone.clone());
        }
        Ok(head.time_zone)
    }

    /// Answers once the commit that holds the write is durable. The transaction runs in a task of its own, so a
    /// client that leaves cannot cancel it.
    pub async fn submit(self: &Arc<Self>, ledger: LedgerName, write: Write) -> Answer {
        let (reply_to, answer) = oneshot::channel();
        {
            let mut queues = unpoisoned(&self.queues);
            let queue = queues.entry(ledger).or_insert_with_key(|ledger| {
                self.tasks.spawn_on(self.clone().serve(ledger.clone()), THREADS.handle());
                Queue::default()
            });
            let is_full = queue.records + write.len() > self.max_queued_records
                || queue.waiting.len() >= self.max_queued_requests;
            if is_full && !queue.waiting.is_empty() {
                let detail = "too many writes are waiting for this ledger; nothing was stored";
                return Err(Problem::new(StatusCode::TOO_MANY_REQUESTS, "ledger_busy", detail));
            }
            queue.records += write.len();
            queue.waiting.push_back((write, reply_to));
        }
        answer.await.unwrap_or_else(|_| Err(Problem::internal("a write's transaction panicked")))
    }

    async fn serve(self: Arc<Self>, ledger: LedgerName) {
        while let Some((writes, replies_to)) = self.next_group(&ledger) {
            let answers = AssertUnwindSafe(transaction::run(&self, &ledger, &writes)).catch_unwind().await;
            for (reply_to, answer) in replies_to.into_iter().zip(answers.unwrap_or_default()) {
                let _ = reply_to.send(answer);
            }
        }
    }

    async fn connection(&self) -> sqlx::Result<PoolConnection<Postgres>> {
        let spare = unpoisoned(&self.spare).take();
        if let Some(db) = spare { Ok(db) } else { self.pool.acquire().await }
    }

    /// Unless somebody may be waiting for the pool.
    fn keep(&self, db: PoolConnection<Postgres>) {
        if self.pool.num_idle() > 0 || self.pool.size() < self.pool.options().get_max_connections() {
            *unpoisoned(&self.spare) = Some(db);
        }
    }

    fn next_group(&self, ledger: &LedgerName) -> Option<(Vec<Write>, Vec<oneshot::Sender<Answer>>)> {
        let mut queues = unpoisoned(&self.queues);
        let queue = queues.get_mut(ledger)?;
        let (mut group, mut records): ((Vec<Write>, Vec<_>), _) = (Default::default(), 0);
        while let Some((write, reply_to)) = (queue.waiting).pop_front_if(|(next, _)| {
            group.0.is_empty() || records + next.len() <= MAX_RECORDS && next.may_join(&group.0)
        }) {
            records += write.len();
            group.extend([(write, reply_to)]);
        }
        queue.records -= records;
        if group.0.is_empty() {
            queues.remove(ledger);
            return None;
        }
        Some(group)
    }
}

/// These maps are whole between any two statements, so a panic elsewhere does not spoil them.
fn unpoisoned<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
