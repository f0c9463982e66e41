//! The dashboard: read-only pages, rendered here from the view alone. A script adds live updates and the chart's
//! readout; everything else works without it.

mod chart;
mod correction;
mod document;
mod frame;
mod front;
mod key;
mod key_view;
mod visit;

use std::sync::Arc;

use axum::Router;
use axum::http::{HeaderValue, header};
use axum::response::Response;
use axum::routing::{get, post};

use crate::state::Consumer;

const POLICY: &str = "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; \
                      form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

pub fn pages() -> Router<Arc<Consumer>> {
    let asset = |kind: &'static str, text: &'static str| get(async move || ([(header::CONTENT_TYPE, kind)], text));
    Router::new()
        .route("/", get(front::page))
        .route("/key", get(key::page))
        .route("/pulse", get(visit::pulse))
        .route("/sign-in", post(visit::sign_in))
        .route("/sign-out", post(visit::sign_out))
        .route("/assets/dashboard.css", asset("text/css; charset=utf-8", include_str!("assets/dashboard.css")))
        .route("/assets/dashboard.js", asset("text/javascript; charset=utf-8", include_str!("assets/dashboard.js")))
        .route("/assets/icon.svg", asset("image/svg+xml", include_str!("assets/icon.svg")))
        .route_layer(axum::middleware::map_response(confine))
}

async fn confine(mut response: Response) -> Response {
    let headers = [
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::CACHE_CONTROL, "no-store"),
        (header::REFERRER_POLICY, "same-origin"),
    ];
    response.headers_mut().extend(headers.map(|(name, value)| (name, HeaderValue::from_static(value))));
    response
}
