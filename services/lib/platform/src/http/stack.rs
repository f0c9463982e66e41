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
use super::seats::Seats;
use super::server::App;
use super::{Problem, Reply, docs};
use crate::access::Caller;
use crate::{Api, Service, telemetry};

pub(crate) fn stack(service: &Service, api: Api) -> impl App + use<> {
    let Api { routes, document, pages, gauges } = api;
    let name = service.name;
    let metrics = async move |caller: Caller| {
        caller.require_ledger(None)?;
        let text = telemetry::render(name, &gauges).await;
        Ok::<_, Problem>(([(header::CONTENT_TYPE, "text/plain; version=0.0.4")], text))
    };
    let limits = ServiceBuilder::new()
        .layer(HandleErrorLayer::new(async |_: BoxError| Problem::overloaded()))
        .load_shed()
        .layer(GlobalConcurrencyLimitLayer::new(service.options.max_requests as usize))
        .layer(RequestBodyTimeoutLayer::new(service.options.read_timeout));
    let health = Router::new()
        .route("/healthz", get(async || Reply::ok(&json!({ "status": "ok" }))))
        .route("/readyz", get(ready));

    let seats = Seats::new(service.options.max_requests);
    let guard = Arc::new(Guard::new(&document, service.access.clone(), seats));
    let guarded = routes
        .route("/metrics", get(metrics))
        .route_layer(from_fn_with_state(guard, guard::admit))
        .merge(pages)
        .merge(docs::routes(service, &document))
        .fallback(no_route)
        .method_not_allowed_fallback(wrong_method)
        .with_state(());
    // The layers wrap whole routers. Laid on each route, they would be cloned for every request, layer within layer.
    ServiceBuilder::new()
        .map_request(|request: Request<Incoming>| request.map(Body::new))
        .layer(from_fn_with_state(Arc::new(service.clone()), observe))
        .layer(CatchPanicLayer::custom(|_| Problem::internal("a handler panicked").into_response()))
        .service(
            health
                .method_not_allowed_fallback(wrong_method)
                .fallback_service(limits.service(guarded))
                .with_state(Arc::new(service.clone())),
        )
}

async fn ready(State(service): State<Arc<Service>>) -> Result<Reply, Problem> {
    service.readiness().await?;
    Ok(Reply::ok(&json!({ "status": "ready" })))
}

async fn no_route(uri: Uri) -> Problem {
    let detail = format!("this service has no route {}; /docs lists those it has", uri.path());
    Problem::not_found("route_not_found", detail)
}

async fn wrong_method(method: Method, uri: Uri) -> Problem {
    let detail = format!("{} does not take {method}", uri.path());
    Problem::new(StatusCode::METHOD_NOT_ALLOWED, "method_not_allowed", detail)
}

/// Gives each request an id, which its log lines and its reply carry.
async fn observe(State(service): State<Arc<Service>>, request: Request, next: Next) -> Response {
    let started = Instant::now();
    let id = request_id(&request);
    let span = tracing::info_span!("request", request_id = id.to_str().ok());
    let method = request.method().clone();
    let uri = request.uri().clone();
    let admitted =
        if service.access.is_open() { guard::refuse_other_sites(&request, service.public_url()) } else { Ok(()) };
    let mut response = match admitted {
        Ok(()) => next.run(request).instrument(span.clone()).await,
        Err(problem) => problem.into_response(),
    };

    let status = response.status().as_u16();
    let seconds = started.elapsed().as_secs_f64();
    let service = service.name;
    let labels = [("service", service.as_str()), ("status", status_class(status))];
    metrics::histogram!("refold_request_seconds", &labels).record(seconds);
    let path = uri.path();
    if status < 400 {
        tracing::debug!(parent: &span, %service, %method, path, status, seconds, "answered");
    } else {
        tracing::info!(parent: &span, %service, %method, path, status, seconds, "refused");
    }
    response.headers_mut().insert("x-request-id", id);
    response.headers_mut().insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    response
}

fn status_class(status: u16) -> &'static str {
    match status / 100 {
        1 => "1xx",
        2 => "2xx",
        3 => "3xx",
        4 => "4xx",
        5 => "5xx",
        _ => "other",
    }
}

/// The caller's own id, if it is fit for a log line, or else a new one.
fn request_id(request: &Request) -> HeaderValue {
    if let Some(id) = request.headers().get("x-request-id")
        && (1..=128).contains(&id.len())
        && id.as_bytes().iter().all(u8::is_ascii_graphic)
    {
        return id.clone();
    }
    let mut buffer = Uuid::encode_buffer();
    HeaderValue::from_str(Uuid::new_v4().simple().encode_lower(&mut buffer)).expect("hex digits")
}
