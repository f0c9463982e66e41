//! Enforces what the OpenAPI document says of each operation: the role it needs and the query parameters it takes.
//! The two cannot drift, because the document is the only place where they are written.

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::Arc;

use axum::extract::{MatchedPath, Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, Method, StatusCode};
use axum::middleware::Next;
use axum::response::Response;
use headers::authorization::Bearer;
use headers::{Authorization, HeaderMapExt};
use refold_protocol::Invalid;
use serde_json::Value;

use super::seats::Seats;
use crate::access::Access;
use crate::database::Workers;
use crate::tokens::{Role, Token};
use crate::{Problem, PublicUrl};

struct Operation {
    method: String,
    role: Option<Role>,
    parameters: Vec<String>,
}

pub(super) struct Guard {
    access: Arc<Access>,
    paths: HashMap<String, Vec<Operation>>,
    seats: Seats,
    workers: Arc<Workers>,
}

impl Operation {
    fn described(method: &str, description: &Value) -> Self {
        let role = description["security"][0]["token"][0].as_str();
        let parameters = description["parameters"].as_array().into_iter().flatten();
        let in_query = parameters
            .filter(|parameter| parameter["in"] == "query")
            .filter_map(|parameter| parameter["name"].as_str());
        Self {
            method: method.to_uppercase(),
            role: role.map(|role| role.parse().unwrap_or(Role::Admin)),
            parameters: in_query.map(String::from).collect(),
        }
    }
}

impl Guard {
    pub fn new(document: &Value, access: Arc<Access>, seats: Seats, workers: Arc<Workers>) -> Self {
        let mut paths = HashMap::<String, Vec<Operation>>::new();
        for (path, methods) in document["paths"].as_object().into_iter().flatten() {
            for (method, description) in methods.as_object().into_iter().flatten() {
                let operation = Operation::described(method, description);
                paths.entry(path.clone()).or_default().push(operation);
            }
        }
        Self { access, paths, seats, workers }
    }

    fn operation(&self, request: &Request) -> Option<&Operation> {
        let method = if request.method() == Method::HEAD { "GET" } else { request.method().as_str() };
        let path = request.extensions().get::<MatchedPath>()?;
        self.paths.get(path.as_str())?.iter().find(|operation| operation.method == method)
    }
}

pub(super) async fn admit(
    State(guard): State<Arc<Guard>>,
    mut request: Request,
    next: Next,
) -> Result<Response, Problem> {
    let operation = guard.operation(&request);
    if let Some(role) = operation.map_or(Some(Role::Admin), |operation| operation.role) {
        let token = bearer(request.headers());
        let caller = match request.uri().path() {
            "/metrics" => guard.access.identify_by_last_copy(token.as_ref())?,
            _ => guard.access.identify(token.as_ref())?,
        };
        if let Some(ledger) = ledger_in(request.uri().path()) {
            caller.require_ledger(Some(ledger))?;
        }
        caller.require(role)?;
        if let Some(ledger) = ledger_in(request.uri().path()) {
            guard.workers.require(ledger, caller.ledger().is_none())?;
        }
        request.extensions_mut().insert(caller);
    }
    if let Some(operation) = operation
        && let Some(query) = request.uri().query()
    {
        check_parameters(query, &operation.parameters)?;
    }
    let _seat = ledger_in(request.uri().path()).map(|ledger| guard.seats.take(ledger)).transpose()?;
    Ok(next.run(request).await)
}

pub fn bearer(headers: &HeaderMap) -> Option<Token> {
    let Authorization(bearer) = headers.typed_get::<Authorization<Bearer>>()?;
    Some(bearer.token().into())
}

pub(super) fn ledger_in(path: &str) -> Option<&str> {
    path.strip_prefix("/v1/ledgers/")?.split('/').next()
}

fn check_parameters(query: &str, known: &[String]) -> Result<(), Problem> {
    for (name, value) in form_urlencoded::parse(query.as_bytes()) {
        if !known.iter().any(|known| *known == name) {
            let known = if known.is_empty() { "none".to_owned() } else { known.join(", ") };
            let complaint = format!("is not a parameter of this route, which takes {known}");
            return Err(Problem::parameter(&name, Invalid::about("unknown_parameter", &name, &complaint)));
        }
        if value.contains('\0') {
            return Err(Problem::parameter(&name, Invalid::new("control_character", "must not hold NUL")));
        }
    }
    Ok(())
}

/// An open service trusts whoever reaches loopback. A web page can make a browser do that: by a name that it points
/// at 127.0.0.1, or by a form. Both are refused. The public URL is the service's own, whatever a proxy does to `Host`.
pub(super) fn refuse_other_sites(request: &Request, public_url: Option<&PublicUrl>) -> Result<(), Problem> {
    let header = |name| request.headers().get(name).map(|value| value.to_str().unwrap_or_default());
    let host = header("host");
    let loopback_host = host.filter(|host| names_loopback(host));
    if loopback_host.is_none() && host.is_some_and(|host| !names_public_url(host, public_url)) {
        let detail = "with no tokens set up, this service answers only to localhost, loopback addresses and its \
                      --public-url";
        return Err(Problem::new(StatusCode::FORBIDDEN, "foreign_host", detail));
    }
    let is_own_origin = |origin: &str| {
        origin.split_once("://").is_some_and(|(_, authority)| Some(authority) == loopback_host)
            || public_url.is_some_and(|url| url.origin() == origin)
    };
    let is_other_site = header("sec-fetch-site").is_some_and(|site| !["same-origin", "none"].contains(&site));
    let is_other_origin = header("origin").is_some_and(|origin| !is_own_origin(origin));
    if (is_other_site || is_other_origin) && !request.method().is_safe() {
        let detail = "with no tokens set up, this service takes no writes from another site's pages; \
                      behind a proxy, give it --public-url";
        return Err(Problem::new(StatusCode::FORBIDDEN, "cross_site", detail));
    }
    Ok(())
}

/// Whatever the port, which nginx's `$host` leaves out.
fn names_public_url(host: &str, public_url: Option<&PublicUrl>) -> bool {
    let Ok(authority) = host.parse::<Authority>() else { return false };
    public_url.is_some_and(|url| url.has_host(authority.host()))
}

fn names_loopback(host: &str) -> bool {
    let Ok(authority) = host.parse::<Authority>() else { return false };
    let host = authority.host().trim_matches(['[', ']']);
    let is_loopback_ip = host.parse::<IpAddr>().is_ok_and(|ip| ip.to_canonical().is_loopback());
    is_loopback_ip || host.eq_ignore_ascii_case("localhost")
}
