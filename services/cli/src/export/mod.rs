//! `refold export`: CSV of any length in constant memory.

mod facts;
mod flags;
mod items;
mod movements;
mod reports;
mod rows;

pub use self::flags::Export;
use self::flags::Subject;
use crate::client::Client;

impl Export {
    pub async fn run(self) -> anyhow::Result<()> {
        self.check()?;
        let client = Client::new(self.connection.clone())?;
        match self.subject {
            Subject::Balances | Subject::Alerts | Subject::Stock => facts::export(&self, &client).await,
            Subject::Movements => movements::export(&self, &client).await,
            Subject::Items => items::export(&self, &client).await,
            Subject::Valuation => facts::valuation(&self, &client).await,
            Subject::Journal => reports::journal(&self, &client).await,
            Subject::Summary
            | Subject::Card
            | Subject::Counts
            | Subject::Changes
            | Subject::Locks
            | Subject::Values => reports::export(&self, &client).await,
        }
    }
}
