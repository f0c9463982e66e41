//! Finds the server to use among a URL's hosts.

use std::sync::Arc;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::future::join_all;
use futures_util::stream::FuturesOrdered;
use sqlx::{ConnectOptions, Connection, PgConnection, Row};
use tokio::time::timeout;

use super::health::Health;
use super::link::{Deadlines, Link};
use super::server::{Host, Server};
use super::target::{Target, Wanted};

/// A connection to one particular server.
pub(super) struct Contact {
    pub server: Server,
    pub db: PgConnection,
    /// Its own, which no monitor writes to, so that nothing explains a silence.
    pub health: Arc<Health>,
    pub link: Link,
    pub is_behind_pooler: bool,
    is_standby: bool,
    is_writable: bool,
}

pub(super) struct Search {
    pub target: Arc<Target>,
    pub patience: Duration,
    pub connect_timeout: Duration,
}

enum Fit {
    Best,
    LastResort,
    Unfit,
}

impl Search {
    /// The first server that suits, as with libpq, or what was wrong with each. They are all asked at once, so that
    /// silent hosts cost one timeout between them. `current` goes first.
    pub async fn run(&self, current: Option<&Server>) -> Result<Contact, String> {
        let mut faults = Vec::new();
        let mut servers = Vec::new();
        for resolved in join_all(self.target.hosts.iter().map(|host| self.resolve(host))).await {
            match resolved {
                Ok(resolved) => servers.extend(resolved),
                Err(fault) => faults.push(fault),
            }
        }
        servers.sort_by_key(|server| Some(server) != current);

        let wanted = self.target.wanted;
        let mut last_resort = None;
        let mut contacts: FuturesOrdered<_> = servers.into_iter().map(|server| self.contact(server)).collect();
        while let Some(contact) = contacts.next().await {
            match contact.map(|contact| (contact.fit(wanted), contact)) {
                Ok((Fit::Best, contact)) => return Ok(contact),
                Ok((Fit::LastResort, contact)) if last_resort.is_none() => last_resort = Some(contact),
                Ok((_, contact)) => {
                    faults.push(format!("{}: it is not {wanted}, as target_session_attrs asks", contact.server.host));
                    let _ = contact.db.close().await;
                }
                Err(fault) => faults.push(fault),
            }
        }
        faults.dedup();
        last_resort.ok_or(faults.join("; "))
    }

    async fn resolve(&self, host: &Host) -> Result<Vec<Server>, String> {
        let resolved = timeout(self.connect_timeout, host.resolve()).await.unwrap_or_else(|late| Err(late.into()));
        resolved.map_err(|error| format!("{host}: {error}"))
    }

    async fn contact(&self, server: Server) -> Result<Contact, String> {
        let host = server.host.clone();
        self.connect(server).await.map_err(|error| match error.as_database_error() {
            Some(refusal) => format!("{host}: {}", refusal.message()),
            None => format!("{host}: {error}"),
        })
    }

    async fn connect(&self, server: Server) -> sqlx::Result<Contact> {
        let health = Arc::new(Health::new(server.clone(), self.patience));
        let deadlines = Deadlines { connecting: self.connect_timeout, longest_wait: self.patience };
        let link = Link::open(self.target.clone(), health.clone(), deadlines)?;
        let mut db = link.options.connect().await?;
        // Not prepared, since this may be a pooler in transaction mode.
        let question = "SELECT pg_is_in_recovery(), current_setting('transaction_read_only') = 'off', pg_backend_pid()";
        let answer = sqlx::raw_sql(question).fetch_one(&mut db).await?;
        Ok(Contact {
            is_standby: answer.try_get(0)?,
            is_writable: answer.try_get(1)?,
            // A pooler makes up the process id that it gives at login.
            is_behind_pooler: answer.try_get::<i32, _>(2)? != link.last_pid(),
            server,
            db,
            health,
            link,
        })
    }
}

impl Contact {
    /// Where libpq would take any server, a writable one is preferred: the services have little use for another.
    fn fit(&self, wanted: Wanted) -> Fit {
        let is_best = match wanted {
            Wanted::Any | Wanted::ReadWrite => self.is_writable,
            Wanted::ReadOnly => !self.is_writable,
            Wanted::Primary => !self.is_standby,
            Wanted::Standby | Wanted::PreferStandby => self.is_standby,
        };
        match wanted {
            _ if is_best => Fit::Best,
            Wanted::Any | Wanted::PreferStandby => Fit::LastResort,
            _ => Fit::Unfit,
        }
    }
}
