//! One queue for each ledger. Writes that arrive during one commit share the next. A lone replica uses no timer.

use std::collections::HashMap;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::http::StatusCode;
use futures_util::FutureExt;
use parking_lot::Mutex;
use refold_platform::http::{Connection, Unread};
use refold_platform::{Problem, Service};
use refold_protocol::{LedgerName, Zone};
use sqlx::PgPool;
use tokio::runtime::Handle;
use tokio::sync::oneshot;
use tokio::time::timeout;
use tokio_util::task::TaskTracker;

use super::announce::Announcer;
use super::attempts::Committer;
use super::cache::Cache;
use super::connections::{Connections, THREADS};
use super::samples::Samples;
use super::session::Resources;
use super::waiting::{Caller, Group, Waiting};
use super::write::{Answer, Write};

const LONGEST_GATHERING: Duration = Duration::from_millis(5);

pub struct Writer {
    committer: Committer,
    tasks: TaskTracker,
    callers_threads: Handle,
    unread: Unread,
    max_queued_records: usize,
    max_queued_requests: usize,
    /// A ledger is here while a task is serving it.
    queues: Mutex<HashMap<LedgerName, Waiting>>,
}

impl Writer {
    pub fn start(service: &Service, max_queued_records: usize, max_facts: usize) -> Arc<Self> {
        let resources = Resources { connections: Connections::new(service), cache: Cache::new(), max_facts };
        Arc::new(Self {
            committer: Committer { resources, announcer: Announcer::start(service), samples: Samples::default() },
            tasks: service.tasks.clone(),
            callers_threads: Handle::current(),
            unread: Unread::default(),
            max_queued_records,
            // One busy ledger must leave room for the others.
            max_queued_requests: service.options.max_requests.div_ceil(2) as usize,
            queues: Mutex::default(),
        })
    }

    /// Answers once the commit that holds the write is durable. The commit runs in a task of its own, so a client
    /// that leaves cannot cancel it.
    pub fn submit(self: &Arc<Self>, ledger: LedgerName, write: Write) -> impl Future<Output = Answer> + use<> {
        let (answer, answered) = oneshot::channel();
        let queued = self.enqueue(ledger, write, Caller { answer, connection: Connection::current() });
        async move {
            queued?;
            answered.await.unwrap_or_else(|_| Err(Problem::internal("a write's commit panicked")))
        }
    }

    fn enqueue(self: &Arc<Self>, ledger: LedgerName, write: Write, caller: Caller) -> Result<(), Problem> {
        let mut queues = self.queues.lock();
        let waiting = queues.entry(ledger).or_insert_with_key(|ledger| {
            self.tasks.spawn_on(self.clone().serve(ledger.clone()), THREADS.handle());
            Waiting::default()
        });
        let is_full =
            waiting.records() + write.len() > self.max_queued_records || waiting.requests() >= self.max_queued_requests;
        // Reruns are bounded by their workers, and would lose an attempt by a refusal.
        if is_full && waiting.requests() > 0 && !write.is_rerun() {
            let detail = "too many writes are waiting for this ledger; nothing was stored";
            return Err(Problem::new(StatusCode::TOO_MANY_REQUESTS, "ledger_busy", detail));
        }
        waiting.push(write, caller);
        Ok(())
    }

    async fn serve(self: Arc<Self>, ledger: LedgerName) {
        while let Some(group) = self.next_group(&ledger) {
            let started = Instant::now();
            let answers = AssertUnwindSafe(self.committer.run(&ledger, &group.writes)).catch_unwind().await;
            let took = started.elapsed();
            let gathered = self.gather_if_shared(&ledger);
            self.hand_over(&ledger, group, answers.unwrap_or_default()).await;
            if let Some(gathered) = gathered {
                let _ = timeout(took.min(LONGEST_GATHERING), gathered).await;
            }
        }
    }

    fn next_group(&self, ledger: &LedgerName) -> Option<Group> {
        let mut queues = self.queues.lock();
        let group = queues.get_mut(ledger)?.next_group();
        if group.is_none() {
            queues.remove(ledger);
        }
        group
    }

    /// While replicas take turns, the lock would go to many small groups. So each leaves it to the others until the
    /// senders that it is about to answer are back.
    fn gather_if_shared(&self, ledger: &LedgerName) -> Option<oneshot::Receiver<()>> {
        if !self.committer.resources.cache.is_shared(ledger) {
            return None;
        }
        self.queues.lock().get_mut(ledger).map(Waiting::gather)
    }

    async fn hand_over(&self, ledger: &LedgerName, group: Group, answers: Vec<Answer>) {
        let Group { writes, callers, .. } = group;
        let is_large = |(_, answer): &(Caller, Answer)| answer.as_ref().is_ok_and(|reply| Unread::counts(&reply.body));
        let (large, small): (Vec<_>, Vec<_>) = callers.into_iter().zip(answers).partition(is_large);

        // The callers' threads take the cores from this one. So they are woken once the next group is on its way to
        // the database, and by one task in place of one system call each.
        let callers_threads = self.callers_threads.clone();
        tokio::spawn(async move {
            tokio::task::yield_now().await;
            callers_threads.spawn(async move {
                drop(writes);
                small.into_iter().for_each(|(caller, answer)| _ = caller.answer.send(answer));
            });
        });
        for (caller, mut answer) in large {
            // A ledger whose clients don't read their replies makes more only as those give way.
            if let Ok(reply) = &mut answer {
                reply.body = self.unread.admit(ledger.as_str(), reply.body.clone(), caller.connection).await;
            }
            let _ = caller.answer.send(answer);
        }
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

    pub fn samples(&self) -> &Samples {
        &self.committer.samples
    }

    /// For use on [`THREADS`].
    pub fn pool(&self) -> &PgPool {
        &self.committer.resources.connections.pool
    }
}
