//! Who is looking, at which ledger, and what they can reach.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use axum::http::{StatusCode, Uri};
use refold_api::ingest::Ledger;
use refold_platform::access::Caller;
use refold_platform::http::{Query, bearer};
use refold_platform::tokens::{Role, Token};
use refold_platform::{ServiceName, database};
use refold_protocol::{Day, Instant, LedgerName, Sequence, Zone};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use sqlx::{Postgres, Transaction};
use tokio::time::{sleep, timeout};

use super::refusal::Refusal;
use super::session::token_in_cookie;
use super::status::Status;
use crate::progress::Progress;
use crate::state::Consumer;
use crate::store::facts::Scope;
use crate::store::ledgers;
use crate::upstream::Api;

/// After a write, for the view to have it.
const CATCHING_UP: Duration = Duration::from_secs(2);

pub struct Visit {
    consumer: Arc<Consumer>,
    pub caller: Caller,
    pub ledger: LedgerName,
    /// Without the empty parameters that a form sends.
    pub address: Uri,
    /// `None` until the view has met the ledger.
    pub progress: Option<Progress>,
    pub status: Status,
    pub zone: Zone,
    pub ingest: Option<Api>,
    pub relay: Option<Api>,
    /// Where the visitor's own programs find ingest.
    pub public_ingest_url: String,
}

#[derive(Deserialize)]
struct Chosen {
    ledger: Option<LedgerName>,
}

pub fn token_of(parts: &Parts) -> Option<Token> {
    bearer(&parts.headers).or_else(|| token_in_cookie(&parts.headers))
}

impl FromRequestParts<Arc<Consumer>> for Visit {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, consumer: &Arc<Consumer>) -> Result<Self, Refusal> {
        let service = &consumer.service;
        let token = token_of(parts);
        let caller = service.access.identify(token.as_ref())?;
        let address = without_empty_parameters(&parts.uri);
        let chosen: Chosen = Query::of(&address)?;
        let ledger = chosen.ledger.or(caller.ledger().cloned()).unwrap_or_default();
        caller.require_ledger(Some(ledger.as_str()))?;
        service.database.workers.require(ledger.as_str(), caller.ledger().is_none())?;

        let for_visitor = |api: &Api| api.for_visitor(&ledger, token.as_ref());
        let ingest = consumer.upstream.ingest.as_ref().map(for_visitor);
        let relay = consumer.upstream.relay.as_ref().map(for_visitor);
        // The view is read last, so that it does not seem behind by what was written meanwhile.
        let status = Status::ask(ingest.as_ref(), relay.as_ref()).await;
        let viewed = ledgers::get(&mut *service.pool.acquire().await?, &ledger).await?;
        if viewed.is_none() && status.ledger.is_none() && ledger != LedgerName::default() {
            return Err(Refusal::not_found(format!("there is no ledger {ledger}")));
        }

        let zone_at_ingest = status.ledger.as_ref().map(|ledger| ledger.time_zone.clone());
        let zone = zone_at_ingest.or(viewed.as_ref().map(|viewed| viewed.time_zone.clone())).unwrap_or(Zone::UTC);
        Ok(Self {
            consumer: consumer.clone(),
            zone,
            progress: viewed.map(|viewed| viewed.progress),
            public_ingest_url: service.base_url(ServiceName::Ingest, &parts.headers),
            caller,
            ledger,
            address,
            status,
            ingest,
            relay,
        })
    }
}

fn without_empty_parameters(address: &Uri) -> Uri {
    let parameters = address.query().unwrap_or_default().split('&');
    let filled: Vec<_> = parameters.filter(|parameter| !parameter.ends_with('=')).collect();
    format!("{}?{}", address.path(), filled.join("&")).parse().unwrap_or_else(|_| address.clone())
}

impl Visit {
    pub fn query<T: DeserializeOwned>(&self) -> Result<T, Refusal> {
        Ok(Query::of(&self.address)?)
    }

    pub fn today(&self) -> Day {
        self.zone.day_of(Instant::now())
    }

    /// Whether to offer what needs this role. Ingest and the relay check it again.
    pub fn may(&self, role: Role) -> bool {
        self.ingest.is_some() && self.caller.require(role).is_ok()
    }

    pub fn ingest(&self) -> Result<&Api, Refusal> {
        let detail = "this page is made from ingest's answers; start the consumer with --ingest-url";
        self.ingest.as_ref().ok_or(Refusal { status: StatusCode::SERVICE_UNAVAILABLE, detail: detail.into() })
    }

    /// For a form, which is shown only to those who may send it.
    pub fn ingest_as(&self, role: Role) -> Result<&Api, Refusal> {
        self.caller.require(role)?;
        self.ingest()
    }

    /// For the extras of a page that works without them.
    pub fn ingest_if_up(&self) -> Option<&Api> {
        self.ingest.as_ref().filter(|_| !self.status.is_ingest_down)
    }

    /// The ledger as ingest has it. It is asked again if it was slow the first time.
    pub async fn ledger_at_ingest(&self) -> Result<Ledger, Refusal> {
        match &self.status.ledger {
            Some(ledger) => Ok(ledger.clone()),
            None => Ok(self.ingest()?.get("").read().await?),
        }
    }

    /// One moment of the view, unless that has not met the ledger. Drop it before asking another service.
    pub async fn snapshot(&self) -> sqlx::Result<Option<(Transaction<'static, Postgres>, Scope)>> {
        let mut db = database::snapshot(&self.consumer.service.pool).await?;
        let viewed = ledgers::get(&mut db, &self.ledger).await?;
        Ok(viewed.map(|viewed| (db, viewed.served())))
    }

    /// Gives the view a moment to get a write, so that the next page shows it.
    pub async fn let_view_reach(&self, sequence: Sequence) {
        let waiting = async {
            loop {
                let viewed = ledgers::get(&mut *self.consumer.service.pool.acquire().await?, &self.ledger).await?;
                if viewed.is_some_and(|viewed| viewed.progress.has_reached(sequence)) {
                    return Ok::<_, sqlx::Error>(());
                }
                sleep(Duration::from_millis(25)).await;
            }
        };
        let _ = timeout(CATCHING_UP, waiting).await;
    }
}
