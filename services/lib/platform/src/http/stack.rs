//! Puts a service's routes together with the layers and the routes that all three share.

use std::sync::Arc;
use std::time::Instant;

use axum::body::Body;
use axum::error_handling::HandleErrorLayer;
use axum::extract::{Request, State};
use axum::http::{HeaderValue, Method, StatusCode, Uri, header};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{BoxError, Router};
use hyper::body::Incoming;
use serde_json::json;
use tower::ServiceBuilder;
use tower::limit::GlobalConcurrencyLimitLayer;
use tower_http::catch_panic::CatchPanicLayer;
use tower_http::timeout::RequestBodyTimeoutLayer;
use tracing::Instrument;
use uuid::Uuid;

use super::guard::{self, Guard};
use super::server::App;
use super::{Problem, Reply, docs};
use crate::access::{Access, Caller};
use crate::{Api, Service, ServiceName, telemetry};

pub(crate) fn stack(service: &Service, api: Api) -> impl App + use<> {
    let Api { routes, document, pages, gauges } = api;
    let metrics = async move |caller: Caller| {
        caller.require_ledger(None)?;
        Ok::<_, Problem>(([(header::CONTENT_TYPE, "text/plain; version=0.0.4")], telemetry::render(&gauges).await))
    };
    let limits = ServiceBuilder::new()
        .layer(HandleErrorLayer::new(async |_: BoxError| Problem::overloaded()))
        .load_shed()
        .layer(GlobalConcurrencyLimitLayer::new(service.options.max_requests as usize))
        .layer(RequestBodyTimeoutLayer::new(service.options.read_timeout));
    let health = Router::new()
        .route("/healthz", get(async || Reply::ok(&json!({ "status": "ok" }))))
        .route("/readyz", get(ready));

    let guarded = routes
        .route("/metrics", get(metrics))
        .route_layer(from_fn_with_state(Arc::new(Guard::new(&document, service.access.clone())), guard::admit))
        .merge(pages)
        .merge(docs::routes(service, &document))
        .fallback(no_route)
        .method_not_allowed_fallback(wrong_method)
        .with_state(());
    // The layers wrap whole routers. Laid on each route, they would be cloned for every request, layer within layer.
    ServiceBuilder::new()
        .map_request(|request: Request<Incoming>| request.map(Body::new))
        .layer(from_fn_with_state((service.name, service.access.clone()), observe))
        .layer(CatchPanicLayer::custom(|_| Problem::internal("a handler panicked").into_response()))
        .service(
            health
                .method_not_allowed_fallback(wrong_method)
                .fallback_service(limits.service(guarded))
                .with_state(service.access.clone()),
        )
}

async fn ready(State(access): State<Arc<Access>>) -> Result<Reply, Problem> {
    if !access.database_answers().await {
        return Err(Problem::unavailable("database_unavailable", "the database does not answer"));
    }
    Ok(Reply::ok(&json!({ "status": "ready" })))
}

async fn no_route(uri: Uri) -> Problem {
    Problem::not_found("route_not_found", format!("this service has no route {}; /docs lists those it has", uri.path()))
}

async fn wrong_method(method: Method, uri: Uri) -> Problem {
    Problem::new(StatusCode::METHOD_NOT_ALLOWED, "method_not_allowed", format!("{} does not take {method}", uri.path()))
}

/// Gives each request an id, which its log lines and its reply carry.
async fn observe(
    State((service, access)): State<(ServiceName, Arc<Access>)>,
    request: Request,
    next: Next,
) -> Response {
    let started = Instant::now();
    let id = request_id(&request);
    let span = tracing::info_span!("request", request_id = id.to_str().ok());
    let (method, uri) = (request.method().clone(), request.uri().clone());
    let mut response = match access.is_open().then(|| guard::refuse_other_sites(&request)) {
        Some(Err(problem)) => problem.into_response(),
        _ => next.run(request).instrument(span.clone()).await,
    };

    let (status, seconds) = (response.status(), started.elapsed().as_secs_f64());
    let class = ["1xx", "2xx", "3xx", "4xx", "5xx"].get(usize::from(status.as_u16() / 100) - 1).unwrap_or(&"other");
    metrics::histogram!("refold_request_seconds", "service" => service.as_str(), "status" => *class).record(seconds);
    let (status, path) = (status.as_u16(), uri.path());
    if status < 400 {
        tracing::debug!(parent: &span, %service, %method, path, status, seconds, "answered");
    } else {
        tracing::info!(parent: &span, %service, %method, path, status, seconds, "refused");
    }
    response.headers_mut().insert("x-request-id", id);
    response.headers_mut().insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    response
}

fn request_id(request: &Request) -> HeaderValue {
    let is_plain = |id: &&HeaderValue| (1..=128).contains(&id.len()) && id.as_bytes().iter().all(u8::is_ascii_graphic);
    request.headers().get("x-request-id").filter(is_plain).cloned().unwrap_or_else(|| {
        HeaderValue::from_str(Uuid::new_v4().simple().encode_lower(&mut Uuid::encode_buffer())).expect("hex digits")
    })
}
