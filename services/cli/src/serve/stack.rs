//! All three services in one process. They still talk only through PostgreSQL and HTTP.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::time::Duration;

use anyhow::Context;
use refold_api::{Client, Connection};
use refold_consumer::ConsumerOptions;
use refold_ingest::IngestOptions;
use refold_platform::database::DatabaseUrl;
use refold_platform::signing::Secret;
use refold_platform::{PublicUrl, Running, ServeOptions, ServiceName};
use refold_relay::{RelayOptions, View};
use tokio::net::TcpListener;
use tokio::time::Instant;
use url::Url;

use super::bind;

/// The seconds from the start of a drain by which ingest, the relay and the consumer have each had their time. What is
/// left of 25 is for PostgreSQL.
const DRAINED_BY: [u64; 3] = [19, 22, 23];

#[derive(Clone, clap::Args)]
pub struct StackOptions {
    #[command(flatten, next_help_heading = "Ingest")]
    pub ingest: IngestOptions,
    #[command(flatten, next_help_heading = "Relay")]
    pub relay: RelayOptions,
    #[command(flatten, next_help_heading = "Each service")]
    pub serve: ServeOptions,
}

impl Default for StackOptions {
    fn default() -> Self {
        let matches = <Self as clap::Args>::augment_args(clap::Command::new("")).get_matches_from([""]);
        clap::FromArgMatches::from_arg_matches(&matches).expect("every flag has a default")
    }
}

pub struct Stack {
    pub client: Client,
    services: [Running; 3],
}

impl Stack {
    /// Listeners on three ports in a row, or with port 0, on any three.
    pub fn bind(host: IpAddr, port: u16) -> anyhow::Result<[TcpListener; 3]> {
        let listener = |offset: u16| {
            let port = if port == 0 { Some(0) } else { port.checked_add(offset) };
            let port = port.context("--port must leave room for two more")?;
            bind(SocketAddr::new(host, port))
        };
        Ok([listener(0)?, listener(1)?, listener(2)?])
    }

    pub async fn start(
        listeners: [TcpListener; 3],
        ledger: &DatabaseUrl,
        view: &DatabaseUrl,
        secret: Secret,
        options: StackOptions,
    ) -> anyhow::Result<Self> {
        let StackOptions { ingest: ingest_options, relay: relay_options, mut serve } = options;
        let [ingest, relay, consumer] = listeners;
        let ingest_url = url_of(&ingest)?;
        let relay_url = url_of(&relay)?;
        let view_url = url_of(&consumer)?;
        serve.public_url = PublicUrl::of_all(&serve.public_url, ServiceName::Ingest)?;
        if serve.docs_links.is_empty() && serve.public_url.is_empty() && ingest.local_addr()?.ip().is_loopback() {
            serve.docs_links = [&ingest_url, &relay_url, &view_url].map(Url::to_string).into();
        }
        let consumer_options =
            ConsumerOptions { ingest_url: Some(ingest_url.clone()), relay_url: Some(relay_url.clone()) };
        let consumer =
            refold_consumer::start_with(consumer, view, serve.clone(), secret.clone(), consumer_options).await?;
        let ingest = refold_ingest::start(ingest, ledger, serve.clone(), ingest_options).await?;
        let view = View { url: view_url.clone(), secret };
        let relay = refold_relay::start(relay, ledger, serve.clone(), relay_options, view).await?;

        let token = serve.admin_token.map(|token| token.reveal().to_owned());
        let connection = Connection { ledger: Default::default(), ingest_url, relay_url, view_url, token };
        let client = Client::new(connection)?;
        // So that a first read finds the default ledger. A view that is being rebuilt need not be waited for.
        let met = client.get(ServiceName::Consumer, "/position").query("min_sequence", 0).send();
        let _ = tokio::time::timeout(Duration::from_secs(2), met).await;
        Ok(Self { client, services: [ingest, relay, consumer] })
    }

    /// In the order in which data flows, so that each can hand on what it holds.
    pub async fn drain(self) {
        drop(self.client);
        let started = Instant::now();
        for (service, seconds) in self.services.into_iter().zip(DRAINED_BY) {
            service.drain_until(started + Duration::from_secs(seconds)).await;
        }
    }
}

fn url_of(listener: &TcpListener) -> anyhow::Result<Url> {
    let address = listener.local_addr()?;
    let host = match address.ip() {
        IpAddr::V4(any) if any.is_unspecified() => Ipv4Addr::LOCALHOST.into(),
        IpAddr::V6(any) if any.is_unspecified() => Ipv6Addr::LOCALHOST.into(),
        host => host,
    };
    Ok(format!("http://{}", SocketAddr::new(host, address.port())).parse()?)
}
