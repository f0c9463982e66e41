//! `refold up`: everything, in one command.

use std::net::IpAddr;
use std::path::PathBuf;
use std::pin::pin;
use std::time::Duration;

use refold_api::Connection;
use refold_platform::cluster::{Cluster, default_folder};
use refold_platform::database::DatabaseUrl;
use refold_platform::signing::Secret;
use refold_platform::tokens::Token;
use tokio::task::block_in_place;

use crate::demo;
use crate::serve::{Stack, StackOptions, stop_signal, view_secret};
use crate::show::say;

#[derive(clap::Args)]
pub struct Up {
    /// Ingest's port. The relay and the consumer take the next two
    #[arg(long, default_value_t = 7070, value_name = "N")]
    port: u16,
    /// The address to listen on
    #[arg(long, default_value = "127.0.0.1", value_name = "ADDRESS")]
    host: IpAddr,
    /// Where the private PostgreSQL keeps its data
    #[arg(long, default_value_os_t = default_folder(), value_name = "FOLDER")]
    data_dir: PathBuf,
    /// The folder of `postgres` and `initdb` [default: found by itself]
    #[arg(long, value_name = "FOLDER")]
    postgres_bin: Option<PathBuf>,
    /// Use this database, and start none
    #[arg(long, value_name = "URL")]
    database_url: Option<DatabaseUrl>,
    /// Keep the view in another database
    #[arg(long, value_name = "URL")]
    view_database_url: Option<DatabaseUrl>,
    /// Signs the view's webhooks [default: a new one at each start]
    #[arg(long, value_name = "SECRET")]
    view_secret: Option<Token>,
    /// Fill a ledger named `demo` with the worked examples and a small warehouse, with prices
    #[arg(long)]
    demo: bool,
    #[command(flatten)]
    options: StackOptions,
}

impl Up {
    pub async fn run(self) -> anyhow::Result<()> {
        let secret = match &self.view_secret {
            Some(given) => view_secret(given)?,
            None => Secret::generate(),
        };
        let listeners = Stack::bind(self.host, self.port)?;
        let mut stopped = pin!(stop_signal()?);
        tokio::spawn(exit_in_time(stop_signal()?));
        let (ledger, mut cluster) = match &self.database_url {
            Some(url) => (url.clone(), None),
            None => {
                let cluster = block_in_place(|| Cluster::start(&self.data_dir, self.postgres_bin.as_deref()))?;
                (cluster.url("postgres").as_str().into(), Some(cluster))
            }
        };
        let view = self.view_database_url.as_ref().unwrap_or(&ledger);
        let stack = tokio::select! {
            started = Stack::start(listeners, &ledger, view, secret, self.options.clone()) => started?,
            () = &mut stopped => return Ok(()),
        };
        if self.demo {
            demo::fill(&stack.client).await?;
        }
        self.greet(&stack.client.connection, &ledger)?;

        let ended = tokio::select! {
            () = stopped => Ok(()),
            error = keep_alive(cluster.as_mut()) => Err(error),
        };
        stack.drain().await;
        ended
    }

    fn greet(&self, connection: &Connection, database: &DatabaseUrl) -> std::io::Result<()> {
        let ingest = connection.ingest_url.origin().ascii_serialization();
        let relay = connection.relay_url.origin().ascii_serialization();
        let view = connection.view_url.origin().ascii_serialization();
        let data = match self.database_url {
            None => format!("  data       {}\n", self.data_dir.display()),
            Some(_) => String::new(),
        };
        let page = if self.demo { "?ledger=demo" } else { "" };
        say!(
            r#"Refold is up. Ctrl-C stops it.

  ingest     {ingest}  Swagger UI at /docs
  relay      {relay}  Swagger UI at /docs
  consumer   {view}  Swagger UI at /docs
  dashboard  {view}/{page}
  database   {database}
{data}
Try:
  curl {ingest}/v1/ledgers/default/movements -H 'Content-Type: application/json' -d '{{"id":"R1","type":"receipt","item":"NUT","location":"main","occurred_at":"2026-01-01","quantity":100}}'"#
        )
    }
}

/// Holds `up` to 25 seconds from the signal, whatever it is waiting for. A private server that is still writing its
/// checkpoint finishes by itself.
async fn exit_in_time(stopped: impl Future<Output = ()>) {
    stopped.await;
    // A task would be dropped with the runtime, whose own shutdown can wait too.
    std::thread::spawn(|| {
        std::thread::sleep(Duration::from_millis(24_500));
        tracing::warn!("exiting before everything has stopped");
        std::process::exit(0);
    });
}

/// Starts the private server again if it dies. Ends only if that fails.
async fn keep_alive(mut cluster: Option<&mut Cluster>) -> anyhow::Error {
    loop {
        tokio::time::sleep(Duration::from_secs(1)).await;
        if let Some(Err(error)) = cluster.as_mut().map(|cluster| block_in_place(|| cluster.revive())) {
            return error.into();
        }
    }
}
