//! What is known of the database just now. The monitor writes it down, and links and pools go by it.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::{Notify, watch};

use super::server::Server;

/// A session's work starts a little after its client's wait does.
const SLACK: Duration = Duration::from_secs(2);
/// How long the monitor looks out for an abandoned session.
const REMEMBERED: Duration = Duration::from_secs(180);

pub(super) struct Health {
    /// How long the database may be silent without a reason.
    pub patience: Duration,
    /// Where new connections go. A change cuts the open ones.
    server: watch::Sender<Option<Server>>,
    /// Has the monitor connect anew at once, as when a connection has found the server read-only.
    pub doubted: Notify,
    /// Has it probe at once.
    pub asked: Notify,
    probe: watch::Sender<Option<Probe>>,
    outdated_at: Mutex<Instant>,
    worker_lost_at: Mutex<Option<Instant>>,
    abandoned: Mutex<Vec<Abandoned>>,
}

/// One look at the server.
#[derive(Clone)]
pub(super) struct Probe {
    pub sent_at: Instant,
    pub is_writable: bool,
    /// A restore changes it.
    pub schema_oid: Option<i64>,
    pub has_citus: bool,
    /// By process id, for how long this service's sessions have been working, or waiting for a lock.
    pub work: HashMap<i32, Duration>,
    pub is_behind_pooler: bool,
    /// For how long a commit has been waiting for a synchronous standby.
    pub longest_standby_wait: Duration,
}

/// A session whose connection was cut. The server may never hear of that, and would keep the session and its locks.
#[derive(Clone, Copy)]
pub(super) struct Abandoned {
    pub pid: i32,
    pub at: Instant,
}

impl Health {
    pub fn new(server: Server, patience: Duration) -> Self {
        Self {
            patience,
            server: watch::Sender::new(Some(server)),
            doubted: Notify::new(),
            asked: Notify::new(),
            probe: watch::Sender::new(None),
            outdated_at: Mutex::new(Instant::now()),
            worker_lost_at: Mutex::default(),
            abandoned: Mutex::default(),
        }
    }

    pub fn server(&self) -> watch::Receiver<Option<Server>> {
        self.server.subscribe()
    }

    /// True if that is a change.
    pub fn move_to(&self, server: Option<Server>) -> bool {
        if *self.server.borrow() == server {
            return false;
        }
        self.server.send_replace(server);
        *self.outdated_at.lock() = Instant::now();
        true
    }

    /// Connections from before a restore have prepared their statements against the old schema, and those from a
    /// read-only spell may stay read-only. Citus needs other settings.
    pub fn record(&self, probe: Probe) {
        let state = |probe: &Probe| (probe.is_writable, probe.schema_oid, probe.has_citus);
        if self.probe.borrow().as_ref().map_or(probe.has_citus, |last| state(last) != state(&probe)) {
            *self.outdated_at.lock() = Instant::now();
        }
        self.probe.send_replace(Some(probe));
    }

    /// Waits, but not for long, until a probe has seen the server as it is now.
    pub async fn until_probed(&self) {
        let now = Instant::now();
        let mut probes = self.probe.subscribe();
        self.asked.notify_one();
        let probed = probes.wait_for(|probe| probe.as_ref().is_some_and(|probe| probe.sent_at >= now));
        let _ = tokio::time::timeout(SLACK, probed).await;
    }

    pub fn is_outdated(&self, connection_age: Duration) -> bool {
        connection_age > self.outdated_at.lock().elapsed()
    }

    pub fn has_citus(&self) -> bool {
        self.probe.borrow().as_ref().is_some_and(|probe| probe.has_citus)
    }

    /// The coordinator shows a session that waits for that worker as at work, so no wait from before now is trusted.
    pub fn note_lost_worker(&self) {
        *self.worker_lost_at.lock() = Some(Instant::now());
    }

    fn fresh_probe(&self) -> Option<Probe> {
        self.probe.borrow().clone().filter(|probe| probe.sent_at.elapsed() < self.patience)
    }

    /// Whether a session is known to have been at work for as long as its connection has been silent. A pooler hides
    /// which session is whose, so behind one any will do.
    pub fn explains(&self, pid: i32, silence: Duration) -> bool {
        if self.worker_lost_at.lock().is_some_and(|lost_at| lost_at.elapsed() < silence) {
            return false;
        }
        let Some(probe) = self.fresh_probe() else { return false };
        let work = if probe.is_behind_pooler { probe.work.values().max() } else { probe.work.get(&pid) };
        work.is_some_and(|work| *work + probe.sent_at.elapsed() + SLACK >= silence)
    }

    /// Why a commit would fail now, if it would.
    pub fn fault(&self) -> Option<&'static str> {
        if self.server.borrow().is_none() {
            return Some("no server in the database URL answers and suits target_session_attrs");
        }
        let Some(probe) = self.fresh_probe() else { return Some("the database does not answer") };
        if !probe.is_writable {
            Some("the database is read-only")
        } else if probe.schema_oid.is_none() {
            Some("the database lacks this service's schema")
        } else if probe.longest_standby_wait > self.patience {
            Some("commits are waiting for a synchronous standby")
        } else {
            None
        }
    }

    pub fn abandon(&self, session: Abandoned) {
        self.abandoned.lock().push(session);
    }

    pub fn abandoned(&self) -> Vec<Abandoned> {
        let mut sessions = self.abandoned.lock();
        sessions.retain(|session| session.at.elapsed() < REMEMBERED);
        sessions.clone()
    }
}
