//! One queue for each ledger. Writes that arrive during one commit share the next; there is no timer.

use std::collections::{HashMap, VecDeque};
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use axum::http::StatusCode;
use futures_util::FutureExt;
use parking_lot::Mutex;
use refold_engine::SETTINGS_AT_ONCE;
use refold_platform::http::{Connection, Unread};
use refold_platform::{Problem, Service};
use refold_protocol::{LedgerName, MAX_RECORDS, Zone};
use sqlx::PgPool;
use tokio::sync::oneshot;
use tokio_util::task::TaskTracker;

use super::announce::Announcer;
use super::attempts::Committer;
use super::cache::Cache;
use super::connections::{Connections, THREADS};
use super::session::Resources;
use super::write::{Answer, Write};

pub struct Writer {
    committer: Committer,
    tasks: TaskTracker,
    unread: Unread,
    max_queued_records: usize,
    max_queued_requests: usize,
    /// A ledger is here while a task is serving it.
    queues: Mutex<HashMap<LedgerName, Queue>>,
}

#[derive(Default)]
struct Queue {
    waiting: VecDeque<(Write, Caller)>,
    records: usize,
}

struct Caller {
    answer: oneshot::Sender<Answer>,
    connection: Connection,
}

/// The writes of one commit, and where each one's answer goes.
#[derive(Default)]
struct Group {
    writes: Vec<Write>,
    callers: Vec<Caller>,
    records: usize,
    settings: usize,
}

impl Writer {
    pub fn start(service: &Service, max_queued_records: usize, max_facts: usize) -> Arc<Self> {
        let resources = Resources { connections: Connections::new(service), cache: Cache::new(), max_facts };
        Arc::new(Self {
            committer: Committer { resources, announcer: Announcer::start(service) },
            tasks: service.tasks.clone(),
            unread: Unread::default(),
            max_queued_records,
            // One busy ledger must leave room for the others.
            max_queued_requests: service.options.max_requests.div_ceil(2) as usize,
            queues: Mutex::default(),
        })
    }

    /// Answers once the commit that holds the write is durable. The commit runs in a task of its own, so a client
    /// that leaves cannot cancel it.
    pub async fn submit(self: &Arc<Self>, ledger: LedgerName, write: Write) -> Answer {
        let (answer, answered) = oneshot::channel();
        self.enqueue(ledger, write, Caller { answer, connection: Connection::current() })?;
        answered.await.unwrap_or_else(|_| Err(Problem::internal("a write's commit panicked")))
    }

    fn enqueue(self: &Arc<Self>, ledger: LedgerName, write: Write, caller: Caller) -> Result<(), Problem> {
        let mut queues = self.queues.lock();
        let queue = queues.entry(ledger).or_insert_with_key(|ledger| {
            self.tasks.spawn_on(self.clone().serve(ledger.clone()), THREADS.handle());
            Queue::default()
        });
        let is_full =
            queue.records + write.len() > self.max_queued_records || queue.waiting.len() >= self.max_queued_requests;
        // Reruns are bounded by their workers, and would lose an attempt by a refusal.
        if is_full && !queue.waiting.is_empty() && !write.is_rerun() {
            let detail = "too many writes are waiting for this ledger; nothing was stored";
            return Err(Problem::new(StatusCode::TOO_MANY_REQUESTS, "ledger_busy", detail));
        }
        queue.records += write.len();
        queue.waiting.push_back((write, caller));
        Ok(())
    }

    async fn serve(self: Arc<Self>, ledger: LedgerName) {
        while let Some(group) = self.next_group(&ledger) {
            let answers = AssertUnwindSafe(self.committer.run(&ledger, &group.writes)).catch_unwind().await;
            drop(group.writes);
            for (caller, mut answer) in group.callers.into_iter().zip(answers.unwrap_or_default()) {
                // A ledger whose clients don't read their replies makes more only as those give way.
                if let Ok(reply) = &mut answer {
                    reply.body = self.unread.admit(ledger.as_str(), reply.body.clone(), caller.connection).await;
                }
                let _ = caller.answer.send(answer);
            }
        }
    }

    fn next_group(&self, ledger: &LedgerName) -> Option<Group> {
        let mut queues = self.queues.lock();
        let queue = queues.get_mut(ledger)?;
        let mut group = Group::default();
        while let Some((write, caller)) = queue.waiting.pop_front_if(|(next, _)| group.has_room_for(next)) {
            group.records += write.len();
            group.settings += write.settings();
            group.writes.push(write);
            group.callers.push(caller);
        }
        queue.records -= group.records;
        if group.writes.is_empty() {
            queues.remove(ledger);
            return None;
        }
        Some(group)
    }

    /// A ledger's zone, if this process knows that it is fixed.
    pub fn fixed_zone(&self, ledger: &LedgerName) -> Option<Zone> {
        self.committer.resources.cache.fixed_zone(ledger)
    }

    pub fn was_valued(&self, ledger: &LedgerName) -> bool {
        self.committer.resources.cache.was_valued(ledger)
    }

    /// Hints to the relays that a ledger is new or has moved.
    pub fn announce(&self, ledger: &LedgerName) {
        self.committer.announcer.announce(ledger);
    }

    /// For use on [`THREADS`].
    pub fn pool(&self) -> &PgPool {
        &self.committer.resources.connections.pool
    }
}

impl Group {
    fn has_room_for(&self, next: &Write) -> bool {
        let fits = self.records + next.len() <= MAX_RECORDS && self.settings + next.settings() <= SETTINGS_AT_ONCE;
        self.writes.is_empty() || fits && next.may_join(&self.writes)
    }
}
