//! The ledger that an import goes to.

use refold_api::ingest::Ledger;

use crate::client::{Client, Connection};

/// A preview has none.
pub struct Target {
    pub client: Client,
    /// As it stood when the import began.
    pub ledger: Ledger,
}

impl Target {
    pub async fn at(connection: &Connection) -> anyhow::Result<Self> {
        let client = Client::new(connection.clone())?;
        let ledger = client.ledger().await?;
        Ok(Self { client, ledger })
    }
}
