//! Watches the server on a connection of its own, and finds another when it fails.

use std::sync::Arc;
use std::time::{Duration, Instant};

use refold_migrations::Schema;
use sqlx::Connection;
use tokio::time::{sleep, timeout};

use super::health::{Health, Probe};
use super::search::{Contact, Search};

const BETWEEN_PROBES: Duration = Duration::from_millis(500);
const BETWEEN_SEARCHES: Duration = Duration::from_millis(250);

pub(super) struct Monitor {
    pub search: Search,
    pub health: Arc<Health>,
    pub schema: Schema,
}

impl Monitor {
    pub async fn run(self, mut contact: Contact) {
        loop {
            match self.watch(&mut contact).await {
                Ok(()) => drop(contact.db.close().await),
                Err(error) => {
                    self.lose(contact, &error);
                    sleep(BETWEEN_SEARCHES).await;
                }
            }
            contact = self.find().await;
        }
    }

    /// Ends when a new connection may know better. A read-only session can stay so, and another host may be writable.
    async fn watch(&self, contact: &mut Contact) -> sqlx::Result<()> {
        loop {
            let probe = self.probe(contact).await?;
            let is_writable = probe.is_writable;
            self.health.record(probe);
            self.end_abandoned_sessions(contact).await?;
            if !is_writable {
                sleep(BETWEEN_PROBES).await;
                return Ok(());
            }
            tokio::select! {
                () = self.health.doubted.notified() => return Ok(()),
                _ = timeout(BETWEEN_PROBES, self.health.asked.notified()) => {}
            }
        }
    }

    async fn probe(&self, contact: &mut Contact) -> sqlx::Result<Probe> {
        let sent_at = Instant::now();
        let standby_patience = (self.health.patience * 3).as_secs_f64();
        let probe = sqlx::query_file!("sql/probe.sql", self.schema.name, standby_patience);
        let seen = probe.fetch_one(&mut contact.db).await?;
        let duration = |seconds: f64| Duration::from_secs_f64(seconds.max(0.0));
        Ok(Probe {
            sent_at,
            is_writable: seen.is_writable,
            schema_oid: seen.schema_oid,
            has_citus: seen.has_citus,
            work: seen.working_pids.into_iter().zip(seen.working_seconds.into_iter().map(duration)).collect(),
            is_behind_pooler: contact.is_behind_pooler,
            longest_standby_wait: seen.longest_standby_wait.map(duration).unwrap_or_default(),
        })
    }

    async fn end_abandoned_sessions(&self, contact: &mut Contact) -> sqlx::Result<()> {
        let abandoned = self.health.abandoned();
        if abandoned.is_empty() {
            return Ok(());
        }
        let pids: Vec<_> = abandoned.iter().map(|session| session.pid).collect();
        let ages: Vec<_> = abandoned.iter().map(|session| session.at.elapsed().as_secs_f64()).collect();
        match sqlx::query_file!("sql/end_abandoned_sessions.sql", &pids, &ages).fetch_all(&mut contact.db).await {
            // A server may withhold the right. Its own timeouts then end them.
            Ok(_) | Err(sqlx::Error::Database(_)) => Ok(()),
            Err(lost) => Err(lost),
        }
    }

    /// If this connection went silent, the others probably have too. Cutting them all spares each its own deadline.
    fn lose(&self, contact: Contact, error: &sqlx::Error) {
        tracing::warn!(%error, server = %contact.server.host, "lost the database");
        for silent in contact.health.abandoned() {
            self.health.abandon(silent);
            self.health.move_to(None);
        }
    }

    async fn find(&self) -> Contact {
        let mut last_faults = String::new();
        loop {
            let current = self.health.server().borrow().clone();
            match self.search.run(current.as_ref()).await {
                Ok(contact) => {
                    if self.health.move_to(Some(contact.server.clone())) {
                        tracing::info!(server = %contact.server.host, "found the database");
                    }
                    return contact;
                }
                Err(faults) if faults != last_faults => {
                    tracing::warn!(%faults, "cannot use the database");
                    self.health.move_to(None);
                    last_faults = faults;
                }
                Err(_) => {}
            }
            sleep(BETWEEN_SEARCHES).await;
        }
    }
}
