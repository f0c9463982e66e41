//! Who is looking, and at which ledger. A browser keeps its token in a cookie that only these pages accept.

use std::sync::Arc;

use axum::extract::{FromRequestParts, State};
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Redirect, Response};
use cookie::{Cookie, SameSite};
use maud::html;
use refold_platform::access::Caller;
use refold_platform::http::{Query, Submission, bearer};
use refold_platform::tokens::Token;
use refold_platform::{Problem, ServiceName, database};
use refold_protocol::{LedgerName, Position};
use serde::Deserialize;
use sqlx::{Postgres, Transaction};

use super::document::{self, Refusal};
use crate::state::Consumer;
use crate::state::Shared;
use crate::store::ledgers::{self, Ledger};

const COOKIE: &str = "refold_token";

pub struct Visit {
    /// One snapshot for the whole page.
    pub db: Transaction<'static, Postgres>,
    pub name: LedgerName,
    /// `None` until the view has met it.
    pub ledger: Option<Ledger>,
    /// All that the visitor may see.
    pub ledgers: Vec<LedgerName>,
    pub signed_in: bool,
    pub ingest_url: String,
}

#[derive(Deserialize)]
struct Chosen {
    ledger: Option<LedgerName>,
}

impl FromRequestParts<Arc<Consumer>> for Visit {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, consumer: &Arc<Consumer>) -> Result<Self, Refusal> {
        let token = bearer(&parts.headers).or_else(|| token_in_cookie(&parts.headers));
        let caller = identify(consumer, token.as_ref(), &parts.uri.to_string())?;
        let Chosen { ledger: chosen } = Query::of(&parts.uri)?;
        let name = chosen.or(caller.ledger().cloned()).unwrap_or_default();
        caller.require_ledger(Some(name.as_str()))?;
        consumer.service.database.workers.require(name.as_str(), caller.ledger().is_none())?;

        let mut db = database::snapshot(&consumer.service.pool).await?;
        let ledger = ledgers::get(&mut db, &name).await?;
        let ledgers = ledgers::names(&mut db, caller.ledger(), 1_000).await?;
        let ingest_url = consumer.service.base_url(ServiceName::Ingest, &parts.headers);
        Ok(Self { db, name, ledger, ledgers, signed_in: caller.name().is_some(), ingest_url })
    }
}

impl Visit {
    /// Changes whenever a page could.
    pub fn pulse(&self) -> String {
        let progress = self.ledger.as_ref().map(|ledger| &ledger.progress);
        let is_building = progress.is_some_and(|progress| progress.is_building());
        let position = progress.map(|progress| progress.served()).unwrap_or_default();
        let Position { epoch, sequence, settled, fault, .. } = position;
        let has_fault = fault.is_some();
        format!("{epoch}.{sequence}.{settled}.{has_fault}.{is_building}.{}", self.ledgers.len())
    }

    /// The address of a page about this ledger. Empty values are left out.
    pub fn link(&self, path: &str, query: &[(&str, &str)]) -> String {
        let mut pairs = form_urlencoded::Serializer::new(String::new());
        pairs
            .append_pair("ledger", self.name.as_str())
            .extend_pairs(query.iter().filter(|(_, value)| !value.is_empty()));
        format!("{path}?{}", pairs.finish())
    }
}

pub async fn pulse(visit: Visit) -> String {
    visit.pulse()
}

/// Other programs on this host share the header, and their cookies may hold any bytes.
fn token_in_cookie(headers: &HeaderMap) -> Option<Token> {
    let lines = headers.get_all(header::COOKIE).iter();
    lines
        .flat_map(|line| Cookie::split_parse(String::from_utf8_lossy(line.as_bytes())))
        .flatten()
        .find(|cookie| cookie.name() == COOKIE)
        .map(|cookie| cookie.value().into())
}

fn ask_for_token(next: &str, was_refused: bool) -> Refusal {
    let form = html! {
        form.card.narrow method="post" action="/sign-in" {
            h1 { "Sign in" }
            p.quiet { "This view needs a token. " code { "refold token create NAME --role read" } " makes one." }
            @if was_refused { p.banner.bad role="alert" { "That token is unknown or revoked." } }
            input type="hidden" name="next" value=(next);
            label for="token" { "Token" }
            input #token type="password" name="token" autocomplete="current-password" required autofocus;
            button { "Sign in" }
        }
    };
    Refusal(StatusCode::UNAUTHORIZED, document::bare("Sign in", form))
}

pub async fn sign_in(State(consumer): Shared, submission: Submission) -> Result<Response, Refusal> {
    let field = |name| {
        form_urlencoded::parse(&submission.body)
            .find(|(field, _)| field == name)
            .map(|(_, value)| value)
            .unwrap_or_default()
    };
    let next = Some(field("next")).filter(|next| is_own_page(next)).unwrap_or("/".into());
    let token = Token::from(field("token").as_ref());
    let fits_a_cookie = token.reveal().bytes().all(|byte| byte.is_ascii_graphic() && byte != b';');
    if !fits_a_cookie {
        return Err(ask_for_token(&next, true));
    }
    identify(&consumer, Some(&token), &next)?;
    set_cookie(&submission.headers, Cookie::new(COOKIE, token.reveal()), &next)
}

/// `next` is the page to go on to after signing in.
fn identify(consumer: &Consumer, token: Option<&Token>, next: &str) -> Result<Caller, Refusal> {
    consumer.service.access.identify(token).map_err(|problem| match problem.status {
        StatusCode::UNAUTHORIZED => ask_for_token(next, token.is_some()),
        _ => problem.into(),
    })
}

/// Keeps the redirect after signing in from leading to another site.
fn is_own_page(address: &str) -> bool {
    let is_page = address.starts_with("/?") || address.starts_with("/key?");
    is_page && address.bytes().all(|byte| byte.is_ascii_graphic())
}

pub async fn sign_out(headers: HeaderMap) -> Result<Response, Refusal> {
    set_cookie(&headers, Cookie::build(COOKIE).removal().build(), "/")
}

fn set_cookie(headers: &HeaderMap, cookie: Cookie, next: &str) -> Result<Response, Refusal> {
    if headers.get("sec-fetch-site").is_some_and(|site| site != "same-origin") {
        let detail = "sign in from the dashboard's own page";
        return Err(Problem::new(StatusCode::FORBIDDEN, "cross_site", detail).into());
    }
    let origin = headers.get(header::ORIGIN);
    let is_https = origin.is_some_and(|origin| origin.as_bytes().starts_with(b"https:"));
    let cookie = Cookie::build(cookie).path("/").http_only(true).same_site(SameSite::Strict).secure(is_https);
    Ok(([(header::SET_COOKIE, cookie.to_string())], Redirect::to(next)).into_response())
}
