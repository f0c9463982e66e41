//! `refold revert`: undoes a changeset.

use anyhow::anyhow;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use refold_api::ServiceName::Ingest;
use refold_api::ingest::{ChangedSince, RevertInput, Reverted, SubjectKind};
use refold_protocol::Name;

use crate::client::{ApiError, Client, Connection};
use crate::show::{self, count, or_blank, plain, say};

const SHOWN: usize = 20;

#[derive(clap::Args)]
pub struct Revert {
    /// The changeset, as `refold import` printed it
    #[arg(value_parser = Name::id)]
    name: Name,
    /// Why, for the audit
    #[arg(long, default_value = "reverted from the command line")]
    reason: String,
    /// Leave alone whatever has been changed again since, and revert the rest
    #[arg(long)]
    skip_changed: bool,
    /// Report what would happen, and store nothing
    #[arg(long)]
    dry_run: bool,
    /// If the revert would take stock below zero: stop, or go on [default: the ledger's policy]
    #[arg(long, value_name = "WHAT", value_parser = ["reject", "allow"])]
    on_negative: Option<String>,
    /// Change a locked period, or pass the ledger's policy, for this reason. Needs an admin
    #[arg(long = "override", value_name = "REASON")]
    override_reason: Option<String>,
    #[command(flatten)]
    connection: Connection,
}

impl Revert {
    pub async fn run(self) -> anyhow::Result<()> {
        let name = utf8_percent_encode(self.name.as_str(), NON_ALPHANUMERIC);
        let call = Client::new(self.connection.clone())?
            .post(Ingest, &format!("/changesets/{name}/revert"))
            .query("dry_run", self.dry_run)
            .query_if("on_negative", self.on_negative.as_ref())
            .query_if("override", self.override_reason.as_ref())
            .json(&RevertInput { reason: self.reason.clone(), skip_changed: Some(self.skip_changed) });
        let reverted: Reverted = call.read_patiently().await.map_err(with_advice)?;
        if self.connection.json {
            return Ok(show::json(&reverted)?);
        }
        for line in self.describe(&reverted) {
            say!("{}", plain(&line))?;
        }
        Ok(())
    }

    fn describe(&self, reverted: &Reverted) -> Vec<String> {
        let mut lines: Vec<_> = reverted.skipped.iter().take(SHOWN).map(skipped).collect();
        if reverted.skipped_count > 0 {
            lines.push(format!("Skipped {} that had been changed again.", count(reverted.skipped_count, "thing")));
        }
        let &Reverted { movements, documents, settings, .. } = reverted;
        let what = format!(
            "{}, {} and {} of settings",
            count(movements, "movement"),
            count(documents, "document"),
            count(settings, "change"),
        );
        lines.push(match movements + documents + settings {
            0 if reverted.skipped_count > 0 => "Put nothing back.".into(),
            0 => format!("Nothing of {} is left to put back.", self.name),
            _ if self.dry_run => format!("Would put back {what}. This was a dry run: nothing was stored."),
            _ => format!("Put back {what}, as changeset {}.", reverted.changeset),
        });
        lines
    }
}

fn skipped(ChangedSince { kind, id, key }: &ChangedSince) -> String {
    match (kind, key) {
        (SubjectKind::ItemSettings, Some(key)) => format!("Skipped: the settings of the item {}", key.item),
        (_, Some(key)) => format!("Skipped: {kind} {key}"),
        (_, None) => format!("Skipped: {kind} {}", or_blank(id.as_ref())),
    }
}

/// Lists what stands in the way, and names the flag that would let the revert through.
fn with_advice(error: ApiError) -> anyhow::Error {
    let ApiError::Refused { problem, .. } = &error else { return error.into() };
    let advice = match problem.code.as_str() {
        "changed_since" if !problem.errors.is_empty() => {
            for fault in problem.errors.iter().take(SHOWN) {
                eprintln!("{}", plain(&fault.detail));
            }
            "--skip-changed"
        }
        "period_closed" | "too_far_ahead" => "--override REASON",
        "insufficient_stock" => "--on-negative allow",
        _ => return error.into(),
    };
    anyhow!("{error} (here: {advice})")
}
