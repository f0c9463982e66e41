//! Running one service.

mod stack;

use std::net::SocketAddr;

use anyhow::{Context, anyhow};
use refold_consumer::ConsumerOptions;
use refold_ingest::IngestOptions;
use refold_platform::database::DatabaseUrl;
use refold_platform::signing::Secret;
use refold_platform::tokens::Token;
use refold_platform::{Running, ServeOptions, StartError};
use refold_relay::{RelayOptions, View};
pub use stack::{Stack, StackOptions};
use tokio::net::{TcpListener, TcpSocket};
use tokio::signal::unix::{SignalKind, signal};
use url::Url;

use crate::show::say;

#[derive(clap::Args)]
pub struct Ingest {
    /// The address to listen on
    #[arg(long, default_value = "127.0.0.1:7070", value_name = "ADDRESS")]
    listen: SocketAddr,
    /// The ledger's database
    #[arg(long, value_name = "URL")]
    database_url: DatabaseUrl,
    #[command(flatten)]
    options: IngestOptions,
    #[command(flatten)]
    serve: ServeOptions,
}

#[derive(clap::Args)]
pub struct Relay {
    /// The address to listen on
    #[arg(long, default_value = "127.0.0.1:7071", value_name = "ADDRESS")]
    listen: SocketAddr,
    /// The ledger's database
    #[arg(long, value_name = "URL")]
    database_url: DatabaseUrl,
    /// The consumer's base URL
    #[arg(long, default_value = "http://127.0.0.1:7072", value_name = "URL")]
    view_url: Url,
    /// Signs the view's webhooks: whsec_ and 24 to 64 bytes in base64
    #[arg(long, value_name = "SECRET")]
    view_secret: Token,
    #[command(flatten)]
    options: RelayOptions,
    #[command(flatten)]
    serve: ServeOptions,
}

#[derive(clap::Args)]
pub struct Consumer {
    /// The address to listen on
    #[arg(long, default_value = "127.0.0.1:7072", value_name = "ADDRESS")]
    listen: SocketAddr,
    /// The view's database, which may be the ledger's or another
    #[arg(long, value_name = "URL")]
    database_url: DatabaseUrl,
    /// The relay's --view-secret
    #[arg(long, value_name = "SECRET")]
    view_secret: Token,
    /// Where the consumer reaches ingest, for the dashboard's movements, forms and reports
    #[arg(long, value_name = "URL")]
    ingest_url: Option<Url>,
    /// Where it reaches the relay, for the dashboard's subscriptions
    #[arg(long, value_name = "URL")]
    relay_url: Option<Url>,
    #[command(flatten)]
    serve: ServeOptions,
}

impl Ingest {
    pub async fn run(self) -> anyhow::Result<()> {
        let Self { listen, database_url, options, serve } = self;
        let start = |listener| refold_ingest::start(listener, &database_url, serve, options);
        serve_until_stopped(listen, start).await
    }
}

impl Relay {
    pub async fn run(self) -> anyhow::Result<()> {
        let view = View { url: self.view_url, secret: view_secret(&self.view_secret)? };
        let Self { listen, database_url, options, serve, .. } = self;
        let start = |listener| refold_relay::start(listener, &database_url, serve, options, view);
        serve_until_stopped(listen, start).await
    }
}

impl Consumer {
    pub async fn run(self) -> anyhow::Result<()> {
        let secret = view_secret(&self.view_secret)?;
        let Self { listen, database_url, ingest_url, relay_url, serve, .. } = self;
        let options = ConsumerOptions { ingest_url, relay_url };
        let start = |listener| refold_consumer::start_with(listener, &database_url, serve, secret, options);
        serve_until_stopped(listen, start).await
    }
}

/// Read here rather than by clap, which would echo a mistyped secret.
pub fn view_secret(given: &Token) -> anyhow::Result<Secret> {
    given.reveal().parse().context("--view-secret (try: whsec_$(openssl rand -base64 32))")
}

async fn serve_until_stopped<F: Future<Output = Result<Running, StartError>>>(
    address: SocketAddr,
    start: impl FnOnce(TcpListener) -> F,
) -> anyhow::Result<()> {
    let listener = bind(address)?;
    let address = listener.local_addr()?;
    let running = start(listener).await?;
    let stopped = stop_signal()?;
    say!("listening on http://{address}")?;
    stopped.await;
    running.drain().await;
    Ok(())
}

pub fn bind(address: SocketAddr) -> anyhow::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(true)?;
    socket.bind(address).and_then(|()| socket.listen(4096)).map_err(|error| match error.kind() {
        std::io::ErrorKind::AddrInUse => {
            anyhow!("port {} is already in use; stop what is using it, or choose another", address.port())
        }
        _ => anyhow!("cannot listen on {address}: {error}"),
    })
}

/// Ends at Ctrl-C or SIGTERM. They are caught from this call on, not from the first poll.
pub fn stop_signal() -> std::io::Result<impl Future<Output = ()>> {
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}
