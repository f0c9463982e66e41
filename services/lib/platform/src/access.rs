//! Who is calling, and whether they may.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::http::StatusCode;
use parking_lot::Mutex;
use refold_migrations::Schema;
use refold_protocol::LedgerName;
use sqlx::PgPool;
use subtle::ConstantTimeEq;
use tokio::sync::watch;

use crate::tokens::{self, Grant, Role, StoredToken, Token};
use crate::{Problem, StartError};

/// A new or revoked token takes effect within this time.
pub const REFRESH: Duration = Duration::from_millis(250);

/// The holder of a token, or anyone at all on an open service.
#[derive(Clone, Debug)]
pub struct Caller(Option<Arc<Grant>>);

impl Caller {
    pub fn name(&self) -> Option<&LedgerName> {
        self.0.as_ref().map(|grant| &grant.name)
    }

    /// The one ledger that the caller is confined to.
    pub fn ledger(&self) -> Option<&LedgerName> {
        self.0.as_ref()?.ledger.as_ref()
    }

    pub fn require(&self, role: Role) -> Result<(), Problem> {
        match &self.0 {
            Some(grant) if grant.role < role => {
                Err(forbidden(format!("this needs the role {role}, and the token has {}", grant.role)))
            }
            _ => Ok(()),
        }
    }

    /// `None` asks for all ledgers.
    pub fn require_ledger(&self, ledger: Option<&str>) -> Result<(), Problem> {
        match self.ledger() {
            Some(own) if Some(own.as_str()) != ledger => {
                Err(forbidden(format!("the token is for the ledger {own} only")))
            }
            _ => Ok(()),
        }
    }
}

fn forbidden(detail: String) -> Problem {
    Problem::new(StatusCode::FORBIDDEN, "forbidden", detail)
}

type Known = Vec<(Vec<u8>, Arc<Grant>)>;

pub(crate) struct Policy<'a> {
    pub admin: Option<&'a Token>,
    pub require_token: bool,
    pub max_age: Duration,
}

/// A copy of the tokens table, so that a request costs no query.
pub struct Access {
    pool: PgPool,
    schema: Schema,
    /// Whether it is open for as long as there are no tokens.
    may_be_open: bool,
    admin: Known,
    /// `None` while the service is open.
    known: watch::Sender<Option<Known>>,
    /// When the query for `known` was sent.
    read_at: Mutex<Instant>,
    max_age: Duration,
}

impl Access {
    pub(crate) async fn load(
        pool: PgPool,
        schema: Schema,
        address: SocketAddr,
        policy: &Policy<'_>,
    ) -> Result<Self, StartError> {
        let Policy { admin, require_token, max_age } = *policy;
        if admin.is_some_and(|token| token.reveal().len() < 24) {
            return Err(StartError::Option("--admin-token must have 24 characters or more".into()));
        }
        let grant = Grant { name: "admin".parse().expect("a valid name"), role: Role::Admin, ledger: None };
        let admin = Known::from_iter(admin.map(|token| (token.hash().to_vec(), Arc::new(grant))));
        let read_at = Mutex::new(Instant::now());
        let stored = tokens::list(&pool, schema).await?;
        let on_loopback = address.ip().to_canonical().is_loopback();
        if !on_loopback && !require_token && stored.is_empty() && admin.is_empty() {
            return Err(StartError::OpenBeyondLoopback(address));
        }
        let may_be_open = on_loopback && !require_token && admin.is_empty();
        let access = Self { pool, schema, may_be_open, admin, known: watch::Sender::new(None), read_at, max_age };
        access.learn(stored);
        Ok(access)
    }

    fn learn(&self, stored: Vec<StoredToken>) {
        let open = self.may_be_open && stored.is_empty();
        let live = stored.into_iter().filter(|token| token.revoked_at.is_none());
        let known = live.map(|token| (token.hash, Arc::new(token.grant))).chain(self.admin.iter().cloned());
        self.known.send_replace((!open).then(|| known.collect()));
    }

    /// While the database is away, the last list holds, up to its maximum age.
    pub(crate) async fn keep_fresh(&self) {
        loop {
            tokio::time::sleep(REFRESH).await;
            let asked_at = Instant::now();
            if let Ok(stored) = tokens::list(&self.pool, self.schema).await {
                self.learn(stored);
                *self.read_at.lock() = asked_at;
            }
        }
    }

    /// Asks on a connection of its own, so that a busy service is not taken for a broken one.
    pub(crate) async fn database_answers(&self) -> bool {
        let asking = tokio::time::timeout(Duration::from_secs(2), sqlx::query("SELECT 1").execute(&self.pool));
        matches!(asking.await, Ok(Ok(_)))
    }

    pub fn is_open(&self) -> bool {
        self.known.borrow().is_none()
    }

    /// An old copy may lack a revocation, or the first token of a service that was open.
    pub(crate) fn require_fresh(&self) -> Result<(), Problem> {
        if self.read_at.lock().elapsed() <= self.max_age {
            return Ok(());
        }
        let detail = format!("the tokens could not be read for over {:?}; nothing was stored", self.max_age);
        Err(Problem::unavailable("database_unavailable", detail))
    }

    /// Only `--admin-token` needs no fresh copy.
    pub fn identify(&self, token: Option<&Token>) -> Result<Caller, Problem> {
        if let Err(stale) = self.require_fresh() {
            return token.and_then(|token| holder(&self.admin, token)).ok_or(stale);
        }
        self.identify_by_last_copy(token)
    }

    /// For `/metrics`, which is most needed while the database is away.
    pub(crate) fn identify_by_last_copy(&self, token: Option<&Token>) -> Result<Caller, Problem> {
        let Some(known) = &*self.known.borrow() else { return Ok(Caller(None)) };
        let refuse = |detail| Problem::new(StatusCode::UNAUTHORIZED, "unauthorized", detail);
        let token = token.ok_or_else(|| refuse("send a token in the header Authorization: Bearer"))?;
        holder(known, token).ok_or_else(|| refuse("the token is unknown or revoked"))
    }
}

fn holder(known: &Known, token: &Token) -> Option<Caller> {
    let hash = token.hash();
    let (_, grant) = known.iter().find(|(known, _)| known.as_slice().ct_eq(&hash).into())?;
    Some(Caller(Some(grant.clone())))
}
