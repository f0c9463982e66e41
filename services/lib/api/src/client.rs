//! A client of the three services, for one ledger.

use std::time::Duration;

use refold_protocol::LedgerName;
use reqwest::{Method, RequestBuilder, Response, StatusCode};
use serde::de::DeserializeOwned;
use url::Url;

use crate::ingest::Ledger;
use crate::page::ListPage;
use crate::problem::ProblemDocument;
use crate::service::ServiceName;
use crate::transport;

/// The waits between the attempts of [`Call::read_patiently`].
const RETRY_SECONDS: [u64; 8] = [1, 1, 2, 4, 8, 15, 15, 15];

/// Where the services are, and which ledger to ask them about.
#[derive(Clone)]
pub struct Connection {
    pub ledger: LedgerName,
    pub ingest_url: Url,
    pub relay_url: Url,
    /// The consumer's.
    pub view_url: Url,
    /// A bearer token, if the services need one.
    pub token: Option<String>,
}

impl Connection {
    fn base_url(&self, service: ServiceName) -> &Url {
        match service {
            ServiceName::Ingest => &self.ingest_url,
            ServiceName::Relay => &self.relay_url,
            ServiceName::Consumer => &self.view_url,
        }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum ApiError {
    #[error("{service} answered {} {}: {}", problem.status, problem.code, problem.detail)]
    Refused { service: ServiceName, problem: Box<ProblemDocument> },
    #[error("no usable answer from {service} at {origin}: {cause}")]
    Failed { service: ServiceName, origin: String, cause: String },
    #[error("{service} at {origin} reset the connection during a request of {bytes} bytes")]
    UploadReset { service: ServiceName, origin: String, bytes: usize },
}

impl ApiError {
    pub fn code(&self) -> Option<&str> {
        match self {
            Self::Refused { problem, .. } => Some(&problem.code),
            Self::Failed { .. } | Self::UploadReset { .. } => None,
        }
    }

    /// Whether the same request may succeed later.
    pub fn is_transient(&self) -> bool {
        match self {
            Self::Refused { problem, .. } => matches!(problem.status, 408 | 429 | 502..=504),
            Self::Failed { .. } | Self::UploadReset { .. } => true,
        }
    }

    /// Whether the request had too many bytes for the service, or for a proxy in front of it.
    pub fn is_too_large(&self) -> bool {
        match self {
            Self::Refused { problem, .. } => problem.status == 413,
            Self::UploadReset { .. } => true,
            Self::Failed { .. } => false,
        }
    }

    /// Whether the request's halves may pass.
    pub fn calls_for_halving(&self) -> bool {
        self.is_too_large() || self.code() == Some("too_much_work")
    }
}

#[derive(Clone)]
pub struct Client {
    http: reqwest::Client,
    pub connection: Connection,
}

/// A request that has not been sent.
pub struct Call {
    service: ServiceName,
    origin: String,
    request: RequestBuilder,
    /// The size of an NDJSON body. No other is large.
    upload_bytes: usize,
}

impl Client {
    pub fn new(connection: impl Into<Connection>) -> reqwest::Result<Self> {
        let http = transport::client().read_timeout(Duration::from_secs(600)).build()?;
        Ok(Self { http, connection: connection.into() })
    }

    /// A client of the same services, for another ledger.
    pub fn for_ledger(&self, ledger: LedgerName) -> Self {
        let connection = Connection { ledger, ..self.connection.clone() };
        Self { http: self.http.clone(), connection }
    }

    /// The same client, with another caller's token.
    pub fn with_token(mut self, token: Option<String>) -> Self {
        self.connection.token = token;
        self
    }

    /// Asks whether a service is ready.
    pub fn readiness(&self, service: ServiceName) -> Call {
        self.call_at_root(Method::GET, service, "/readyz")
    }

    /// `path` follows `/v1/ledgers/{ledger}`.
    pub fn call(&self, method: Method, service: ServiceName, path: &str) -> Call {
        self.call_at_root(method, service, &format!("/v1/ledgers/{}{path}", self.connection.ledger))
    }

    fn call_at_root(&self, method: Method, service: ServiceName, path: &str) -> Call {
        let base_url = self.connection.base_url(service);
        let base = base_url.as_str().trim_end_matches('/');
        let mut request = self.http.request(method, format!("{base}{path}"));
        if let Some(token) = &self.connection.token {
            request = request.bearer_auth(token);
        }
        Call { service, origin: base_url.origin().ascii_serialization(), request, upload_bytes: 0 }
    }

    pub fn get(&self, service: ServiceName, path: &str) -> Call {
        self.call(Method::GET, service, path)
    }

    pub fn post(&self, service: ServiceName, path: &str) -> Call {
        self.call(Method::POST, service, path)
    }

    pub async fn ledger(&self) -> Result<Ledger, ApiError> {
        self.get(ServiceName::Ingest, "").read().await
    }
}

impl Call {
    fn map(self, change: impl FnOnce(RequestBuilder) -> RequestBuilder) -> Self {
        Self { request: change(self.request), ..self }
    }

    pub fn query(self, name: &str, value: impl ToString) -> Self {
        self.map(|request| request.query(&[(name, value.to_string())]))
    }

    pub fn query_if(self, name: &str, value: Option<impl ToString>) -> Self {
        match value {
            Some(value) => self.query(name, value),
            None => self,
        }
    }

    pub fn header(self, name: &str, value: &str) -> Self {
        self.map(|request| request.header(name, value))
    }

    /// For the whole exchange, to the end of the reply.
    pub fn timeout(self, limit: Duration) -> Self {
        self.map(|request| request.timeout(limit))
    }

    pub fn json(self, body: &impl serde::Serialize) -> Self {
        self.map(|request| request.json(body))
    }

    pub fn ndjson(mut self, body: String) -> Self {
        self.upload_bytes = body.len();
        self.header("content-type", "application/x-ndjson").map(|request| request.body(body))
    }

    fn again(&self) -> Self {
        let request = self.request.try_clone().expect("bodies are bytes");
        Self { service: self.service, origin: self.origin.clone(), request, upload_bytes: self.upload_bytes }
    }

    pub async fn send(self) -> Result<Response, ApiError> {
        let Self { service, origin, request, upload_bytes } = self;
        let response = match request.send().await {
            Ok(response) => response,
            Err(error) if transport::is_upload_reset(&error, upload_bytes) => {
                return Err(ApiError::UploadReset { service, origin, bytes: upload_bytes });
            }
            Err(error) => return Err(failed(service, &origin, error)),
        };
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        let problem = response.json().await.unwrap_or_else(|_| foreign_problem(status));
        Err(ApiError::Refused { service, problem: Box::new(problem) })
    }

    pub async fn read<T: DeserializeOwned>(self) -> Result<T, ApiError> {
        let service = self.service;
        let origin = self.origin.clone();
        let response = self.send().await?;
        response.json().await.map_err(|error| failed(service, &origin, error))
    }

    /// Tries again after transient failures, for about a minute. Only for requests that may be repeated.
    /// An upload that is reset twice in a row is given up, as too large.
    pub async fn read_patiently<T: DeserializeOwned>(self) -> Result<T, ApiError> {
        let mut was_reset = false;
        for wait_seconds in RETRY_SECONDS {
            let error = match self.again().read().await {
                Err(error) if error.is_transient() => error,
                answer => return answer,
            };
            let is_reset = matches!(error, ApiError::UploadReset { .. });
            if is_reset && was_reset {
                return Err(error);
            }
            was_reset = is_reset;
            tracing::warn!("{error}; trying again");
            tokio::time::sleep(Duration::from_secs(wait_seconds)).await;
        }
        self.read().await
    }

    /// Gives `visit` each row of a list, page after page.
    pub async fn each<T, E>(self, mut visit: impl FnMut(T) -> Result<(), E>) -> Result<(), E>
    where
        T: DeserializeOwned,
        E: From<ApiError>,
    {
        let mut cursor = None;
        loop {
            let call = self.again().query("limit", 10_000).query_if("cursor", cursor);
            let ListPage { data, next } = call.read().await?;
            data.into_iter().try_for_each(&mut visit)?;
            cursor = next;
            if cursor.is_none() {
                return Ok(());
            }
        }
    }

    /// The first page of a list.
    pub async fn first<T: DeserializeOwned>(self, limit: usize) -> Result<Vec<T>, ApiError> {
        let page: ListPage<T> = self.query("limit", limit).read().await?;
        Ok(page.data)
    }
}

fn failed(service: ServiceName, origin: &str, error: reqwest::Error) -> ApiError {
    let cause = transport::root_cause(&error.without_url());
    ApiError::Failed { service, origin: origin.into(), cause }
}

/// For an answer from something in between, such as a proxy.
fn foreign_problem(status: StatusCode) -> ProblemDocument {
    ProblemDocument {
        kind: String::new(),
        title: String::new(),
        status: status.as_u16(),
        code: String::new(),
        detail: "the reply is not Refold's".into(),
        errors: Vec::new(),
        particulars: Default::default(),
    }
}
