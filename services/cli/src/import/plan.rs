//! Settles the ids, finds what has vanished from a re-export, and puts the entries in the order of sending.

use std::collections::HashSet;

use anyhow::{Context, ensure};
use refold_platform::ServiceName::Ingest;
use refold_protocol::{Name, StoredRecord};

use super::Import;
use super::entry::{Entry, Kind};
use super::report::{BadLine, Report};
use crate::client::Client;
use crate::show::count;
use crate::sorter::Sorter;

pub async fn plan(
    import: &Import,
    client: &Client,
    mut entries: Sorter<Entry>,
    report: &mut Report,
) -> anyhow::Result<Sorter<Entry>> {
    if import.number_repeats {
        entries = number_repeats(entries, report)?;
    }
    if import.sync
        && let Some(source) = &import.source
    {
        add_stored(import, client, source, &mut entries).await?;
    }
    let ordered = check_ids(import, entries, report)?;
    ensure!(
        report.vanished <= import.max_cancel,
        "{} would be cancelled, more than --max-cancel {}, so nothing was sent; is the export complete?",
        count(report.vanished, "movement"),
        import.max_cancel,
    );
    Ok(ordered)
}

/// Adds a cancel for each movement that the ledger has from the re-export's source and days.
async fn add_stored(import: &Import, client: &Client, source: &str, entries: &mut Sorter<Entry>) -> anyhow::Result<()> {
    ensure!(import.from <= import.to, "--from is after --to");
    let list = client.get(Ingest, "/movements").query("source", source);
    let list = list.query_if("from", import.from).query_if("to", import.to);
    list.each(|stored: StoredRecord| {
        // A line goes only with a new revision of its document.
        if stored.record.id.is_line() {
            return Ok(());
        }
        let cancel = Entry::cancel_of(stored.record.try_into()?, source);
        Ok(entries.push(cancel)?)
    })
    .await
}

/// An invalid row takes its number too, so that mending it later renumbers nothing.
fn number_repeats(entries: Sorter<Entry>, report: &mut Report) -> anyhow::Result<Sorter<Entry>> {
    let mut numbered = Sorter::new(Entry::by_id);
    let mut first: Option<Entry> = None;
    let mut contents = HashSet::new();
    let mut nth = 0;
    for entry in entries.sorted()? {
        let mut entry = entry?;
        let repeats = |first: &Entry| {
            !entry.id.is_empty()
                && (&first.id, first.revision, first.place.0) == (&entry.id, entry.revision, entry.place.0)
        };
        if first.as_ref().is_some_and(repeats) {
            nth += 1;
            report.numbered += 1;
            report.numbered_exact += u64::from(!contents.insert(entry.content));
            let id = Name::id(&format!("{}#{nth}", entry.id));
            let cannot = || format!("{}: the id cannot be numbered", report.place(entry.place));
            entry.id = id.with_context(cannot)?.to_string();
        } else {
            contents.clear();
            contents.insert(entry.content);
            nth = 1;
            first = Some(entry.clone());
        }
        numbered.push(entry)?;
    }
    Ok(numbered)
}

/// Refuses rows that would conflict with each other, and keeps a stored movement's cancel only if no row has its id.
fn check_ids(import: &Import, entries: Sorter<Entry>, report: &mut Report) -> anyhow::Result<Sorter<Entry>> {
    let mut ordered = Sorter::new(Entry::by_history);
    let mut clashes = 0;
    let mut last_id = String::new();
    let mut first: Option<Entry> = None;
    for entry in entries.sorted()? {
        let entry = entry?;
        let is_known = std::mem::replace(&mut last_id, entry.id.clone()) == entry.id;
        let is_same_revision = |first: &&Entry| first.id == entry.id && first.revision == entry.revision;
        match (entry.kind, first.as_ref().filter(is_same_revision)) {
            (Kind::Stored, _) if is_known => continue,
            (Kind::Stored, _) => report.vanished += 1,
            (Kind::Invalid, _) => {
                let place = report.place(entry.place);
                ensure!(
                    !import.sync || !entry.id.is_empty(),
                    "{place} has no readable id, so --sync cannot tell what has vanished; nothing was sent"
                )
            }
            (_, None) => first = Some(entry.clone()),
            (_, Some(first)) if first.content == entry.content => report.exact_repeats += 1,
            (_, Some(first)) => {
                clashes += 1;
                let cause = format!("{} is also on {}, with other content", entry.id, report.place(first.place));
                let file = report.files[entry.place.0].name.clone();
                let field = if import.keys { "item" } else { "id" }.into();
                report.bad_line(vec![BadLine { file, line: entry.place.1, column: None, field, cause }]);
            }
        }
        ordered.push(entry)?;
    }
    let advice = match (import.keys, import.number_repeats) {
        (true, _) => "give each key one row",
        (_, false) => "if they are separate movements, --number-repeats numbers them within each file",
        (_, true) => "--number-repeats numbers only within each file, so make the ids differ between files",
    };
    ensure!(
        clashes == 0,
        "{} with an earlier row's id and other content, so nothing was sent; {advice}",
        count(clashes, "row")
    );
    Ok(ordered)
}
