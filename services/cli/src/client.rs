//! The flags that say where a command finds the services.

pub use refold_api::{ApiError, Call, Client};
use refold_platform::tokens::Token;
use refold_protocol::LedgerName;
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

impl From<Connection> for refold_api::Connection {
    fn from(flags: Connection) -> Self {
        let Connection { ledger, ingest_url, relay_url, view_url, token, .. } = flags;
        let token = token.map(|token| token.reveal().to_owned());
        Self { ledger, ingest_url, relay_url, view_url, token }
    }
}
