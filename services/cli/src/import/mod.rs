//! `refold import`: checks the whole input, orders it, and only then sends it.
//!
//! [`read`] turns files into entries, [`plan`] settles their ids and order, and [`send`] posts them. Between the
//! steps the entries lie in a [`sorter`](crate::sorter) on disk, so that memory does not grow with the input.

mod entry;
mod flags;
mod plan;
mod read;
mod report;
mod send;

use std::process::ExitCode;

use anyhow::anyhow;

pub use self::flags::{Import, decimal_mark, pair};
pub use self::read::copy_of_stream;
use self::report::Report;
use crate::changeset;
use crate::client::Client;

impl Import {
    pub async fn run(mut self) -> anyhow::Result<ExitCode> {
        if self.files.is_empty() {
            self.files.push("-".into());
        }
        self.changeset.get_or_insert_with(|| changeset::new_name("import"));
        let mut report = Report::new(&self);
        let outcome = self.import(&mut report).await;
        report.error = outcome.err().map(|error| format!("{error:#}"));
        report.print(self.connection.json)?;
        Ok(if report.error.is_none() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }

    async fn import(&self, report: &mut Report) -> anyhow::Result<()> {
        let options = self.options();
        options.check().map_err(|fault| anyhow!(fault))?;
        let client = Client::new(self.connection.clone())?;
        let zone = client.ledger().await?.time_zone;
        let entries = tokio::task::block_in_place(|| read::read(self, &options, &zone, report))?;
        let entries = plan::plan(self, &client, entries, report).await?;
        let sent = send::send(self, &client, entries, report).await;
        if let Some(name) = self.changeset.as_ref().filter(|_| report.sent > 0 && !self.dry_run) {
            // If the ledger cannot be asked, the name may still be of use.
            let is_stored = changeset::exists(&client, name).await.unwrap_or(true);
            report.changeset = is_stored.then(|| name.clone());
        }
        sent
    }
}
