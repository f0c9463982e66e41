//! Settles the ids, finds what has vanished from a re-export, and puts the entries in the order of sending.

use anyhow::ensure;
use refold_api::ServiceName::Ingest;
use refold_api::ingest::{DocumentSummary, MovementState};
use refold_protocol::{StoredRecord, Zone};

use super::entry::{Entry, Kind};
use super::report::Report;
use super::stored::{Comparison, Plan};
use super::target::Target;
use super::{Import, documents, ids};
use crate::client::Client;
use crate::show::count;
use crate::sorter::Sorter;

pub async fn plan(
    import: &Import,
    target: Option<&Target>,
    mut entries: Sorter<Entry>,
    report: &mut Report,
) -> anyhow::Result<Plan> {
    if import.numbers_repeats() {
        entries = ids::number_repeats(import, entries, report)?;
    }
    if import.sends_documents() {
        entries = documents::gather(entries, report)?;
    }
    if import.sync
        && let Some((source, target)) = import.source.as_ref().zip(target)
    {
        add_stored(import, &target.client, source, &mut entries).await?;
    }

    let mut repeats = Repeats::default();
    let mut comparison = Comparison::new(import, target);
    for entry in entries.sorted()? {
        let entry = entry?;
        if repeats.keeps(import, &entry, report)? {
            comparison.push(entry, report).await?;
        }
    }
    repeats.refuse_clashes(import)?;
    let plan = comparison.finish(report).await?;
    ensure!(
        report.vanished <= import.max_cancel,
        "{} would be cancelled, more than --max-cancel {}, so nothing was sent; is the export complete?",
        count(report.vanished, if import.sends_documents() { "document" } else { "movement" }),
        import.max_cancel,
    );
    Ok(plan)
}

/// Adds a cancel for each movement, or document, that the ledger has from the re-export's source and days.
async fn add_stored(import: &Import, client: &Client, source: &str, entries: &mut Sorter<Entry>) -> anyhow::Result<()> {
    ensure!(import.from <= import.to, "--from is after --to");
    let list =
        |path| client.get(Ingest, path).query("source", source).query_if("from", import.from).query_if("to", import.to);
    if import.sends_documents() {
        let each_document = list("/documents").each(|stored: DocumentSummary| match stored.state {
            MovementState::Applied => Ok(entries.push(documents::cancel_of(stored.header))?),
            _ => Ok(()),
        });
        return each_document.await;
    }
    let each_movement = list("/movements").each(|stored: StoredRecord| {
        // A line goes only with a new revision of its document.
        if stored.record.id.is_line() {
            return Ok(());
        }
        let cancel = Entry::cancel_of(stored.record.try_into()?, source);
        Ok(entries.push(cancel)?)
    });
    each_movement.await
}

/// Goes through the entries by id, and finds the rows that would conflict with each other.
#[derive(Default)]
struct Repeats {
    last_id: String,
    /// Of the id and revision at hand.
    first: Option<Entry>,
    clashes: u64,
}

impl Repeats {
    /// A cancel that no row asks for is kept only if no row has its id.
    fn keeps(&mut self, import: &Import, entry: &Entry, report: &mut Report) -> anyhow::Result<bool> {
        let is_known = self.last_id == entry.id;
        entry.id.clone_into(&mut self.last_id);
        let first = self.first.as_ref().filter(|first| first.id == entry.id && first.rank() == entry.rank());
        match (entry.kind, first) {
            (Kind::Stored | Kind::Nothing, _) if is_known => return Ok(false),
            (Kind::Stored, _) => report.vanished += 1,
            (Kind::Nothing, _) => {}
            (Kind::Invalid, _) => ensure!(
                !import.sync || !entry.id.is_empty(),
                "{} has no readable id, so --sync cannot tell what has vanished; nothing was sent",
                report.place(entry.place),
            ),
            (_, None) => self.first = Some(entry.clone()),
            (_, Some(first)) if first.content == entry.content => {
                report.exact_repeats += 1;
                if let Some((figures, repeat)) = report.figures.as_mut().zip(entry.incoming(&Zone::UTC)) {
                    figures.take_back(&repeat.record);
                }
            }
            (_, Some(first)) => {
                self.clashes += 1;
                let cause = format!("{} is also on {}, with other content", entry.id, report.place(first.place));
                report.bad_entry(entry.place, if import.sends_settings() { "item" } else { "id" }, cause);
            }
        }
        Ok(true)
    }

    fn refuse_clashes(&self, import: &Import) -> anyhow::Result<()> {
        let advice = if import.keys {
            "give each key one row"
        } else if import.items {
            "give each item one row"
        } else if import.auto_id {
            "--auto-id gives rows that differ only in price the same id, so tell them apart with --column reference=HEADER"
        } else if import.sends_documents() {
            "give each document in one file"
        } else if import.number_repeats {
            "--number-repeats numbers only within each file, so make the ids differ between files"
        } else {
            "if they are separate movements, --number-repeats numbers them within each file"
        };
        ensure!(
            self.clashes == 0,
            "{} with an earlier row's id and other content, so nothing was sent; {advice}",
            count(self.clashes, "row")
        );
        Ok(())
    }
}
