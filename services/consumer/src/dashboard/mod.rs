//! The dashboard: where a stock controller finds wrong stock and mends it. Every page is rendered here. A script adds
//! live updates and the chart's readout; everything else works without it.
//!
//! The pages of `stock` read the view, and ask ingest only for extras. Those of `entries` and `books` are made from
//! the replies of ingest and the relay.

mod books;
mod entries;
mod form;
mod frame;
mod links;
mod preview;
mod proposal;
mod refusal;
mod session;
mod shell;
mod show;
mod status;
mod stock;
mod table;
mod visit;

use std::sync::Arc;

use axum::Router;
use axum::extract::Request;
use axum::http::{HeaderValue, Method, header};
use axum::middleware::{Next, from_fn};
use axum::response::{Redirect, Response};
use axum::routing::{any, get};

use crate::state::Consumer;

const POLICY: &str = "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; \
                      form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

pub fn pages() -> Router<Arc<Consumer>> {
    let asset = |kind: &'static str, text: &'static str| get(async move || ([(header::CONTENT_TYPE, kind)], text));
    Router::new()
        .merge(stock::pages())
        .merge(entries::pages())
        .merge(books::pages())
        .route("/pulse", get(frame::pulse))
        .route("/sign-in", get(session::sign_in_page).post(session::sign_in))
        .route("/sign-out", get(async || Redirect::to("/")).post(session::sign_out))
        .route("/assets/dashboard.css", asset("text/css; charset=utf-8", include_str!("assets/dashboard.css")))
        .route("/assets/dashboard.js", asset("text/javascript; charset=utf-8", include_str!("assets/dashboard.js")))
        .route("/assets/icon.svg", asset("image/svg+xml", include_str!("assets/icon.svg")))
        .route("/{*mistyped}", any(refusal::no_page))
        .route_layer(from_fn(finish))
}

/// Gives a refusal its page, and every reply its headers.
async fn finish(request: Request, next: Next) -> Response {
    let has_token = session::token_in_cookie(request.headers()).is_some();
    let address = request.uri().clone();
    // A browser's Back button can show the answer to a form only if it was kept.
    let caching = if request.method() == Method::POST { "private, no-cache" } else { "no-store" };
    let mut response = refusal::with_page(next.run(request).await, &address, has_token);
    let headers = [
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::CACHE_CONTROL, caching),
        (header::REFERRER_POLICY, "same-origin"),
    ];
    response.headers_mut().extend(headers.map(|(name, value)| (name, HeaderValue::from_static(value))));
    response
}
