//! A client of the three services, for one ledger.

use std::time::Duration;

use refold_platform::ServiceName;
use refold_platform::http::{ProblemDocument, client, error_chain};
use refold_platform::tokens::Token;
use refold_protocol::LedgerName;
use reqwest::{Method, RequestBuilder, Response, StatusCode};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use url::Url;

/// The flags of every command that is a client.
#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Connection")]
pub struct Connection {
    /// The ledger's name
    #[arg(long, default_value = "default", value_name = "NAME")]
    pub ledger: LedgerName,
    /// Ingest's base URL
    #[arg(long, default_value = "http://127.0.0.1:7070", value_name = "URL")]
    pub ingest_url: Url,
    /// The relay's base URL
    #[arg(long, default_value = "http://127.0.0.1:7071", value_name = "URL")]
    pub relay_url: Url,
    /// The consumer's base URL
    #[arg(long, default_value = "http://127.0.0.1:7072", value_name = "URL")]
    pub view_url: Url,
    /// A bearer token, if the services need one
    #[arg(long)]
    pub token: Option<Token>,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

#[derive(Debug, thiserror::Error)]
pub enum ApiError {
    #[error("{service} answered {} {}: {}", problem.status, problem.code, problem.detail)]
    Refused { service: ServiceName, problem: Box<ProblemDocument> },
    #[error("no usable answer from {service} at {origin}: {cause}")]
    Failed { service: ServiceName, origin: String, cause: String },
}

impl ApiError {
    pub fn code(&self) -> Option<&str> {
        match self {
            Self::Refused { problem, .. } => Some(&problem.code),
            Self::Failed { .. } => None,
        }
    }

    fn is_passing(&self) -> bool {
        match self {
            Self::Refused { problem, .. } => matches!(problem.status, 408 | 429 | 502..=504),
            Self::Failed { .. } => true,
        }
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
}

impl Client {
    pub fn new(connection: Connection) -> anyhow::Result<Self> {
        Ok(Self { http: client().read_timeout(Duration::from_secs(600)).build()?, connection })
    }

    /// `path` follows `/v1/ledgers/{ledger}`.
    pub fn call(&self, method: Method, service: ServiceName, path: &str) -> Call {
        let Connection { ledger, ingest_url, relay_url, view_url, token, .. } = &self.connection;
        let base = [ingest_url, relay_url, view_url][service as usize];
        let mut request =
            self.http.request(method, format!("{}/v1/ledgers/{ledger}{path}", base.as_str().trim_end_matches('/')));
        if let Some(token) = token {
            request = request.bearer_auth(token.reveal());
        }
        Call { service, origin: base.origin().ascii_serialization(), request }
    }

    pub fn get(&self, service: ServiceName, path: &str) -> Call {
        self.call(Method::GET, service, path)
    }

    pub fn post(&self, service: ServiceName, path: &str) -> Call {
        self.call(Method::POST, service, path)
    }

    pub async fn ledger(&self) -> Result<refold_ingest::replies::Ledger, ApiError> {
        self.get(ServiceName::Ingest, "").read().await
    }
}

#[derive(Deserialize)]
pub struct Page<T> {
    pub data: Vec<T>,
    pub next: Option<String>,
}

impl Call {
    fn map(self, change: impl FnOnce(RequestBuilder) -> RequestBuilder) -> Self {
        Self { request: change(self.request), ..self }
    }

    pub fn query(self, name: &str, value: impl ToString) -> Self {
        self.map(|request| request.query(&[(name, value.to_string())]))
    }

    pub fn query_if(self, name: &str, value: Option<impl ToString>) -> Self {
        value.into_iter().fold(self, |call, value| call.query(name, value))
    }

    pub fn header(self, name: &str, value: &str) -> Self {
        self.map(|request| request.header(name, value))
    }

    pub fn json(self, body: &impl serde::Serialize) -> Self {
        self.map(|request| request.json(body))
    }

    pub fn ndjson(self, body: String) -> Self {
        self.header("content-type", "application/x-ndjson").map(|request| request.body(body))
    }

    fn again(&self) -> Self {
        Self { request: self.request.try_clone().expect("bodies are bytes"), origin: self.origin.clone(), ..*self }
    }

    pub async fn send(self) -> Result<Response, ApiError> {
        let Self { service, origin, request } = self;
        let response = request.send().await.map_err(|error| failed(service, &origin, error))?;
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        let problem = response.json().await.unwrap_or_else(|_| foreign_problem(status));
        Err(ApiError::Refused { service, problem: Box::new(problem) })
    }

    pub async fn read<T: DeserializeOwned>(self) -> Result<T, ApiError> {
        let (service, origin) = (self.service, self.origin.clone());
        self.send().await?.json().await.map_err(|error| failed(service, &origin, error))
    }

    /// Tries again after passing failures, for about a minute. Only for requests that may be repeated.
    pub async fn read_patiently<T: DeserializeOwned>(self) -> Result<T, ApiError> {
        for wait_seconds in [1, 1, 2, 4, 8, 15, 15, 15] {
            match self.again().read().await {
                Err(error) if error.is_passing() => tracing::warn!("{error}; trying again"),
                answer => return answer,
            }
            tokio::time::sleep(Duration::from_secs(wait_seconds)).await;
        }
        self.read().await
    }

    /// Gives `visit` each row of a list, page after page.
    pub async fn each<T: DeserializeOwned>(self, mut visit: impl FnMut(T) -> anyhow::Result<()>) -> anyhow::Result<()> {
        let mut cursor = None;
        loop {
            let Page { data, next } = self.again().query("limit", 10_000).query_if("cursor", cursor).read().await?;
            data.into_iter().try_for_each(&mut visit)?;
            cursor = next;
            if cursor.is_none() {
                return Ok(());
            }
        }
    }

    /// The first page of a list.
    pub async fn first<T: DeserializeOwned>(self, limit: usize) -> Result<Vec<T>, ApiError> {
        self.query("limit", limit).read().await.map(|page: Page<T>| page.data)
    }
}

fn failed(service: ServiceName, origin: &str, error: reqwest::Error) -> ApiError {
    let chain = error_chain(&error.without_url());
    ApiError::Failed { service, origin: origin.into(), cause: chain.rsplit(": ").next().unwrap_or_default().into() }
}

/// For an answer from something in between, such as a proxy.
fn foreign_problem(status: StatusCode) -> ProblemDocument {
    let (kind, title, code, errors) = Default::default();
    ProblemDocument { kind, title, status: status.as_u16(), code, detail: "the reply is not Refold's".into(), errors }
}
