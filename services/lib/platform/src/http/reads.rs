//! Reads take turns. That bounds the replies being built, and keeps one ledger's reads from filling the queue for the
//! database's connections.

use axum::body::{Body, HttpBody, to_bytes};
use axum::extract::Request;
use axum::middleware::Next;
use axum::response::Response;
use bytes::Bytes;

use super::connection::Connection;
use super::guard::ledger_in;
use super::replies::{SMALL_REPLY_BYTES, Unread};
use crate::Service;
use crate::budget::{Budget, Share};
use crate::problem::{Problem, Reply};

pub struct Reads {
    turns: Budget,
    /// Apart from the replies to writes, so that a reader who stalls holds up no commit.
    unread: Unread,
}

/// Leave to build one reply.
pub struct Turn<'a> {
    ledger: &'a str,
    unread: &'a Unread,
    _share: Share,
}

impl Reads {
    /// A ledger may have half of the turns.
    pub fn new(service: &Service) -> Self {
        let connections = service.options.connections as usize;
        Self { turns: Budget::new(connections, connections / 2), unread: Unread::default() }
    }

    pub async fn turn<'a>(&'a self, ledger: &'a str) -> Result<Turn<'a>, Problem> {
        let share = self.turns.request(ledger, 1).await?;
        Ok(Turn { ledger, unread: &self.unread, _share: share })
    }

    /// For a layer over routes that never wait for news. A read gets a turn, and a write's refusal counts as unread.
    pub async fn limit(&self, request: Request, next: Next) -> Result<Response, Problem> {
        let uri = request.uri().clone();
        let ledger = ledger_in(uri.path()).unwrap_or_default();
        let turn = match request.method().is_safe() {
            true => Some(self.turn(ledger).await?),
            false => None,
        };
        let response = next.run(request).await;
        let is_large = response.body().size_hint().exact().is_some_and(|length| length > SMALL_REPLY_BYTES as u64);
        if !is_large || turn.is_none() && !response.status().is_client_error() {
            return Ok(response);
        }

        let (parts, body) = response.into_parts();
        let body = to_bytes(body, usize::MAX).await.map_err(Problem::internal)?;
        let body = match turn {
            Some(turn) => turn.admit(body).await,
            None => self.unread.admit_now(ledger, body)?,
        };
        Ok(Response::from_parts(parts, Body::from(body)))
    }
}

impl Turn<'_> {
    /// This may wait for room, so give the database's connection back first.
    pub async fn send(self, reply: Reply) -> Reply {
        Reply { body: self.admit(reply.body).await, status: reply.status }
    }

    async fn admit(self, body: Bytes) -> Bytes {
        self.unread.admit(self.ledger, body, Connection::current()).await
    }
}
