//! `refold import`: checks the whole input, orders it, and only then sends it.
//!
//! [`read`] turns files into entries, [`plan`] settles their ids and order and holds them against the ledger, and
//! [`send`] posts them. Between the steps the entries lie in a [`sorter`](crate::sorter) on disk, so that memory grows
//! only with the number of keys.

mod consent;
mod counts;
mod documents;
mod doubts;
mod entry;
mod figures;
mod flags;
mod ids;
mod names;
mod plan;
mod preview;
mod prices;
mod profile;
mod read;
mod report;
mod send;
mod standing;
mod stored;
mod target;

use std::process::ExitCode;

use anyhow::anyhow;
use refold_protocol::Zone;

use self::entry::Entry;
pub use self::flags::{Import, Reading};
pub use self::names::likeness;
pub use self::profile::{GivenFlags, with_profile};
use self::read::Input;
pub use self::read::copy_of_stream;
use self::report::Report;
use self::target::Target;
use crate::changeset;
use crate::sorter::Sorter;

impl Import {
    pub async fn run(mut self) -> anyhow::Result<ExitCode> {
        if self.files.is_empty() {
            self.files.push("-".into());
        }
        self.changeset.get_or_insert_with(|| changeset::new_name("import"));
        let mut report = Report::new(&self);
        let mut outcome = self.import(&mut report).await;
        if let (Ok(()), Some(path)) = (&outcome, &self.save_profile) {
            outcome = self.given.save(path);
        }
        report.error = outcome.err().map(|error| format!("{error:#}"));
        report.print(self.connection.json)?;
        Ok(if report.error.is_none() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }

    async fn import(&self, report: &mut Report) -> anyhow::Result<()> {
        self.check().map_err(|fault| anyhow!(fault))?;
        let target = if self.preview { None } else { Some(Target::at(&self.connection).await?) };
        let zone = target.as_ref().map_or(Zone::UTC, |target| target.ledger.time_zone.clone());
        let valuation = target.as_ref().and_then(|target| target.ledger.valuation);
        if target.is_some() {
            self.check_valuation(valuation).map_err(|fault| anyhow!(fault))?;
        }
        let input = tokio::task::block_in_place(|| read::read(self, &zone, valuation, report))?;
        let planned = self.check_and_plan(target.as_ref(), input, report).await;
        report.doubts.retain(|doubt| !self.accept.contains(&doubt.kind));
        let entries = planned?;
        consent::refuse_if_strict(self, report)?;

        let Some(Target { client, .. }) = &target else { return Ok(()) };
        if !self.dry_run {
            consent::ask(report)?;
        }
        let sent = send::send(self, client, entries, report).await;
        if let Some(name) = self.changeset.as_ref().filter(|_| report.sent > 0 && !self.dry_run) {
            // If the ledger cannot be asked, the name may still be of use.
            let is_stored = changeset::exists(client, name).await.unwrap_or(true);
            report.changeset = is_stored.then(|| name.clone());
        }
        sent
    }

    /// All that comes before sending. It stores nothing.
    async fn check_and_plan(
        &self,
        target: Option<&Target>,
        input: Input,
        report: &mut Report,
    ) -> anyhow::Result<Sorter<Entry>> {
        input.names.compare(self, target, report).await?;
        let plan = plan::plan(self, target, input.entries, report).await?;
        if let Some(target) = target {
            input.slots.compare(self, target, report).await?;
            send::rehearse(self, &target.client, plan.suspects, report).await?;
        }
        Ok(plan.entries)
    }
}
