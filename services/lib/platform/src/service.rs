//! What every service starts from: its flags, its database and its tokens.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::http::uri::Authority;
use axum::http::{HeaderMap, header};
use refold_api::ServiceName;
use refold_migrations::Schema;
use sqlx::PgPool;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::access::{Access, Policy};
use crate::database::{Database, DatabaseUrl, Workload};
use crate::starting::outlasting_a_failover;
use crate::telemetry::Gauges;
use crate::tokens::Token;
use crate::{Problem, PublicUrl, StartError};

/// The flags that every service takes.
#[derive(Clone, Debug, clap::Args)]
pub struct ServeOptions {
    /// An admin token that needs no database row, for a first start beyond loopback (24 characters or more)
    #[arg(long, value_name = "TOKEN")]
    pub admin_token: Option<Token>,
    /// Never be open, even while the database has no tokens, as after a restore
    #[arg(long)]
    pub require_token: bool,
    /// Leave the schema alone, and refuse to start unless `refold migrate` has brought it up to date
    #[arg(long)]
    pub no_migrate: bool,
    /// Database connections for reads. Writers have as many again, or twice as many for large requests
    #[arg(long, default_value_t = 8, value_name = "N", value_parser = clap::value_parser!(u32).range(2..=1000))]
    pub connections: u32,
    /// Requests in progress before more are answered 503
    #[arg(long, default_value_t = 4096, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    pub max_requests: u32,
    /// How long a client may take over its headers, or fall silent within its body
    #[arg(long, default_value = "30", value_name = "SECONDS", value_parser = ServeOptions::seconds)]
    pub read_timeout: Duration,
    /// How old the copy of the tokens may be, when it cannot be refreshed, before requests are answered 503
    #[arg(long, default_value = "10", value_name = "SECONDS", value_parser = token_max_age)]
    pub token_max_age: Duration,
    /// How long a frozen process keeps its locks and leases, and a silent database connection is kept (5 at least)
    #[arg(long, default_value = "5", value_name = "SECONDS", value_parser = ServeOptions::seconds)]
    pub stall_timeout: Duration,
    /// Where browsers reach the service through a proxy, or three URLs: ingest, relay, consumer. With `up`, one URL is
    /// ingest's, and the others take its next two ports
    #[arg(long, value_name = "URL", value_delimiter = ',')]
    pub public_url: Vec<PublicUrl>,
    /// Base URLs of ingest, relay and consumer, for the links between their /docs [default: neighbouring ports]
    #[arg(long, value_name = "URL,URL,URL", value_delimiter = ',')]
    pub docs_links: Vec<String>,
}

impl ServeOptions {
    /// Reads a flag's value.
    pub fn seconds(text: &str) -> Result<Duration, &'static str> {
        let seconds = text.parse().ok().filter(|seconds| (0.001..=31_536_000.0).contains(seconds));
        seconds.map(Duration::from_secs_f64).ok_or("expected seconds, from 0.001 up to a year")
    }

    fn token_policy(&self) -> Policy<'_> {
        Policy { admin: self.admin_token.as_ref(), require_token: self.require_token, max_age: self.token_max_age }
    }
}

fn token_max_age(text: &str) -> Result<Duration, &'static str> {
    ServeOptions::seconds(text).ok().filter(|age| age.as_secs() >= 1).ok_or("expected seconds, from 1 up to a year")
}

/// What a service's own code builds on.
#[derive(Clone)]
pub struct Service {
    pub name: ServiceName,
    pub address: SocketAddr,
    pub options: ServeOptions,
    pub database: Database,
    pub pool: PgPool,
    pub access: Arc<Access>,
    /// Cancelled when the service is to drain.
    pub stopping: CancellationToken,
    /// Work that the drain waits for.
    pub tasks: TaskTracker,
}

/// What a service answers.
pub struct Api {
    /// The routes that `document` describes. It says which role and which query parameters each one takes.
    pub routes: Router,
    pub document: serde_json::Value,
    /// Routes for browsers, which check access themselves.
    pub pages: Router,
    pub gauges: Gauges,
}

impl Service {
    pub async fn open(
        name: ServiceName,
        schema: Schema,
        listener: &TcpListener,
        url: &DatabaseUrl,
        mut options: ServeOptions,
    ) -> Result<Self, StartError> {
        if ![0, 3].contains(&options.docs_links.len()) {
            return Err(StartError::Option("--docs-links takes three URLs: ingest, relay, consumer".into()));
        }
        options.public_url = PublicUrl::of_all(&options.public_url, name)?;
        let address = listener.local_addr().map_err(|error| StartError::Option(error.to_string()))?;
        let (database, access) = outlasting_a_failover(|| connect(name, schema, address, url, &options)).await?;
        let service = Self {
            name,
            address,
            pool: database.pool(options.connections, Workload::Mixed),
            options,
            database,
            access: Arc::new(access),
            stopping: CancellationToken::new(),
            tasks: TaskTracker::new(),
        };
        let access = service.access.clone();
        service.background(async move { access.keep_fresh().await });
        let checking_pool = service.database.pool(1, Workload::Polling);
        service.background(service.database.workers.clone().keep_checking(checking_pool));
        service.background(crate::telemetry::keep_tidy(name));
        Ok(service)
    }

    /// Its own, if it has been given one.
    pub fn public_url(&self) -> Option<&PublicUrl> {
        self.options.public_url.get(self.name as usize)
    }

    /// Where the browser that sent these headers finds one of the services.
    pub fn base_url(&self, of: ServiceName, headers: &HeaderMap) -> String {
        if let Some(base) = self.options.docs_links.get(of as usize) {
            return base.trim_end_matches('/').to_owned();
        }
        if let Some(public) = self.options.public_url.get(of as usize) {
            return public.origin();
        }
        let authority = headers.get(header::HOST).and_then(|host| Authority::try_from(host.as_bytes()).ok());
        let host = authority.as_ref().map_or("localhost", Authority::host);
        let port = authority.as_ref().and_then(Authority::port_u16).unwrap_or(self.address.port());
        format!("http://{host}:{}", i32::from(port) - self.name as i32 + of as i32)
    }

    /// Whether the service can do its job: tell who is calling, and commit.
    pub async fn readiness(&self) -> Result<(), Problem> {
        if let Some(fault) = self.database.fault() {
            return Err(Problem::unavailable("database_unavailable", fault));
        }
        if !self.access.database_answers().await {
            return Err(Problem::unavailable("database_unavailable", "the database does not answer"));
        }
        self.access.require_fresh()
    }

    /// Runs work that may be dropped at any point, until the service stops.
    pub fn background(&self, work: impl Future<Output = ()> + Send + 'static) {
        self.tasks.spawn(self.stopping.clone().run_until_cancelled_owned(work));
    }
}

async fn connect(
    name: ServiceName,
    schema: Schema,
    address: SocketAddr,
    url: &DatabaseUrl,
    options: &ServeOptions,
) -> Result<(Database, Access), StartError> {
    let database = match options.no_migrate {
        true => Database::open_migrated(url, schema, name.as_str(), options.stall_timeout).await?,
        false => Database::open(url, schema, name.as_str(), options.stall_timeout).await?,
    };
    let token_pool = database.pool(1, Workload::Polling);
    let access = Access::load(token_pool, schema, address, &options.token_policy()).await?;
    Ok((database, access))
}
