//! `refold listen`: a local receiver for trying things out.

use std::net::SocketAddr;

use axum::body::Bytes;
use axum::extract::DefaultBodyLimit;
use axum::http::HeaderMap;
use refold_api::relay::{Start, SubscriptionInput};
use refold_platform::Problem;
use refold_platform::ServiceName::Relay;
use refold_platform::http::Submission;
use refold_platform::signing::Secret;
use refold_protocol::{Delivery, Event, LedgerName, Name};
use reqwest::Method;
use tokio::sync::mpsc;

use crate::client::{Client, Connection};
use crate::serve::{bind, stop_signal};
use crate::show::{self, say};

#[derive(clap::Args)]
pub struct Listen {
    /// The address to receive on
    #[arg(long, default_value = "127.0.0.1:0", value_name = "ADDRESS")]
    listen: SocketAddr,
    /// Where the relay can reach that address, if it is elsewhere
    #[arg(long, value_name = "URL")]
    url: Option<String>,
    /// Only these event types, such as alert.*
    #[arg(long, value_delimiter = ',')]
    types: Vec<String>,
    /// Only this item. May be repeated
    #[arg(long)]
    item: Vec<Name>,
    /// Only this location. May be repeated
    #[arg(long)]
    location: Vec<Name>,
    /// Where to start
    #[arg(long, default_value = "now", value_parser = ["now", "beginning"])]
    start: String,
    #[command(flatten)]
    connection: Connection,
}

impl Listen {
    pub async fn run(self) -> anyhow::Result<()> {
        let client = Client::new(self.connection.clone())?;
        let listener = bind(self.listen)?;
        let secret = Secret::generate();
        let url = self.url.unwrap_or(format!("http://{}/", listener.local_addr()?));
        let name: LedgerName = format!("listen-{:08x}", rand::random::<u32>()).parse()?;
        let subscription = SubscriptionInput {
            url: url.clone(),
            secret: Some(secret.reveal().into()),
            start: Some(if self.start == "beginning" { Start::Beginning } else { Start::Now }),
            types: Some(self.types),
            items: Some(self.item),
            locations: Some(self.location),
            ..SubscriptionInput::default()
        };

        let (arrived, batches) = mpsc::channel(1);
        let receive = async move |headers: HeaderMap, body: Bytes| {
            secret.verify(&headers, &body).inspect_err(|problem| eprintln!("{problem}"))?;
            let events = Delivery::read(&body).map_err(Submission::malformed)?.data.events;
            arrived.send(events).await.map_err(|_| Problem::unavailable("stopping", "the listener is stopping"))
        };
        let app = axum::Router::new().fallback(receive).layer(DefaultBodyLimit::max(Delivery::MAX_BYTES));
        tokio::spawn(axum::serve(listener, app).into_future());

        let path = format!("/subscriptions/{name}");
        let stopped = stop_signal()?;
        client.call(Method::PUT, Relay, &path).json(&subscription).send().await?;
        eprintln!("Listening at {url} as the subscription {name}. Ctrl-C unsubscribes.");
        let printed = tokio::select! {
            printed = print(batches, self.connection.json) => printed,
            () = stopped => Ok(()),
        };
        client.call(Method::DELETE, Relay, &path).send().await?;
        printed
    }
}

async fn print(mut batches: mpsc::Receiver<Vec<Event>>, json: bool) -> anyhow::Result<()> {
    while let Some(events) = batches.recv().await {
        for event in events {
            say!("{}", if json { serde_json::to_string(&event)? } else { show::event(&event) })?;
        }
    }
    Ok(())
}
