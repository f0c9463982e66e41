//! Puts a service's routes together with the routes that all three share, and takes each request to them.
//!
//! The steps around the router are one function. As layers, each would box a future for every request.

use std::panic::AssertUnwindSafe;
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use axum::Router;
use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::{HeaderName, HeaderValue, Method, StatusCode, Uri, header};
use axum::middleware::from_fn_with_state;
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use futures_util::FutureExt;
use hyper::body::Incoming;
use metrics::Histogram;
use serde_json::json;
use tokio::sync::Semaphore;
use tower::Service as _;
use tower_http::timeout::TimeoutBody;
use tracing::Instrument;
use uuid::Uuid;

use super::guard::{self, Guard};
use super::seats::Seats;
use super::{Problem, Reply, docs};
use crate::access::Caller;
use crate::{Api, Service, telemetry};

const REQUEST_ID: HeaderName = HeaderName::from_static("x-request-id");
const STATUS_CLASSES: [&str; 6] = ["other", "1xx", "2xx", "3xx", "4xx", "5xx"];

pub(crate) struct Stack {
    service: Service,
    router: Router,
    in_progress: Semaphore,
    /// For each class of status, once there has been one.
    durations: [OnceLock<Histogram>; STATUS_CLASSES.len()],
}

impl Stack {
    pub fn new(service: &Service, api: Api) -> Self {
        let Api { routes, document, pages, gauges } = api;
        let name = service.name;
        let metrics = async move |caller: Caller| {
            caller.require_ledger(None)?;
            let text = telemetry::render(name, &gauges).await;
            Ok::<_, Problem>(([(header::CONTENT_TYPE, "text/plain; version=0.0.4")], text))
        };
        let health = Router::new()
            .route("/healthz", get(async || Reply::ok(&json!({ "status": "ok" }))))
            .route("/readyz", get(ready))
            .with_state(Arc::new(service.clone()));

        let seats = Seats::new(service.options.max_requests);
        let guard = Arc::new(Guard::new(&document, service.access.clone(), seats, service.database.workers.clone()));
        let router = routes
            .route("/metrics", get(metrics))
            .route_layer(from_fn_with_state(guard, guard::admit))
            .merge(pages)
            .merge(health)
            .merge(docs::routes(service, &document))
            .fallback(no_route)
            .method_not_allowed_fallback(wrong_method)
            .with_state(());
        let in_progress = Semaphore::new(service.options.max_requests as usize);
        Self { service: service.clone(), router, in_progress, durations: Default::default() }
    }

    /// Gives each request an id, which its log lines and its reply carry.
    pub(super) async fn respond(&self, request: Request<Incoming>) -> Response {
        let started = Instant::now();
        let request = request.map(|body| Body::new(TimeoutBody::new(self.service.options.read_timeout, body)));
        let id = request_id(&request);
        let span = tracing::info_span!("request", request_id = id.to_str().ok());
        let method = request.method().clone();
        let uri = request.uri().clone();
        let mut response = self.route(request).instrument(span.clone()).await.into_response();

        let status = response.status().as_u16();
        let seconds = started.elapsed().as_secs_f64();
        self.durations_of(status).record(seconds);
        let service = self.service.name;
        let path = uri.path();
        if status < 400 {
            tracing::debug!(parent: &span, %service, %method, path, status, seconds, "answered");
        } else {
            tracing::info!(parent: &span, %service, %method, path, status, seconds, "refused");
        }
        response.headers_mut().insert(REQUEST_ID, id);
        response.headers_mut().insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
        response
    }

    async fn route(&self, request: Request) -> Result<Response, Problem> {
        if self.service.access.is_open() {
            guard::refuse_other_sites(&request, self.service.public_url())?;
        }
        let _place = match request.uri().path() {
            "/healthz" | "/readyz" => None,
            _ => Some(self.in_progress.try_acquire().map_err(|_| Problem::overloaded())?),
        };
        // A router is always ready.
        let routed = AssertUnwindSafe(self.router.clone().call(request)).catch_unwind().await;
        let Ok(response) = routed.map_err(|_| Problem::internal("a handler panicked"))?;
        Ok(response)
    }

    fn durations_of(&self, status: u16) -> &Histogram {
        let class = if status < 600 { usize::from(status / 100) } else { 0 };
        let labels = [("service", self.service.name.as_str()), ("status", STATUS_CLASSES[class])];
        self.durations[class].get_or_init(|| metrics::histogram!("refold_request_seconds", &labels))
    }
}

async fn ready(State(service): State<Arc<Service>>) -> Result<Reply, Problem> {
    service.readiness().await?;
    Ok(Reply::ok(&json!({ "status": "ready" })))
}

pub async fn no_route(uri: Uri) -> Problem {
    let detail = format!("this service has no route {}; /docs lists those it has", uri.path());
    Problem::not_found("route_not_found", detail)
}

async fn wrong_method(method: Method, uri: Uri) -> Problem {
    let detail = format!("{} does not take {method}", uri.path());
    Problem::new(StatusCode::METHOD_NOT_ALLOWED, "method_not_allowed", detail)
}

/// The caller's own id, if it is fit for a log line, or else a new one.
fn request_id(request: &Request) -> HeaderValue {
    if let Some(id) = request.headers().get(REQUEST_ID)
        && (1..=128).contains(&id.len())
        && id.as_bytes().iter().all(u8::is_ascii_graphic)
    {
        return id.clone();
    }
    let mut buffer = Uuid::encode_buffer();
    HeaderValue::from_str(Uuid::new_v4().simple().encode_lower(&mut buffer)).expect("hex digits")
}
