//! Gathers the rows that share a document's id, within each file, into that document.

use std::collections::BTreeMap;

use anyhow::ensure;
use itertools::Itertools;
use refold_protocol::{Day, DocumentHeader, MAX_RECORDS};
use serde_json::{Value, json};

use super::entry::{self, Entry, Kind, VANISHED};
use super::report::Report;
use crate::show::count;
use crate::sorter::Sorter;

pub fn gather(rows: Sorter<Entry>, report: &mut Report) -> anyhow::Result<Sorter<Entry>> {
    let mut documents = Sorter::new(Entry::by_id);
    let mut rows = rows.sorted()?.peekable();
    while let Some(first) = rows.next().transpose()? {
        let (id, revision, file) = (first.id.clone(), first.revision, first.place.0);
        let belongs = |next: &Entry| next.id == id && next.revision == revision && next.place.0 == file;
        let mut lines = vec![first];
        while let Some(line) = rows.next_if(|next| next.as_ref().is_ok_and(belongs)) {
            lines.push(line?);
            let place = || report.place(lines[0].place);
            ensure!(lines.len() <= MAX_RECORDS, "{}: the document {id:?} has more than 10,000 lines", place());
        }
        documents.push(document(&lines, report)?)?;
        report.documents += 1;
    }
    ensure!(report.bad_lines == 0, "{}, so nothing was sent", count(report.bad_lines, "bad line"));
    Ok(documents)
}

/// A line without a label takes its place in the document. Rows that are all cancels cancel the document.
fn document(rows: &[Entry], report: &mut Report) -> serde_json::Result<Entry> {
    let first = &rows[0];
    let mut contents = BTreeMap::new();
    let mut lines = Vec::new();
    for (row, place) in rows.iter().filter(|row| !row.is_cancel()).zip(1..) {
        let label = row.label.clone().unwrap_or_else(|| u32::to_string(&place));
        if contents.insert(label.clone(), row.content).is_some() {
            report.bad_entry(row.place, "line", format!("{label:?} is the label of an earlier line of {} too", row.id));
        }
        let mut line: Value = serde_json::from_str(&row.json)?;
        line["line"] = label.into();
        lines.push(line);
    }

    let shared = |field: &str| lines.iter().map(|line| line[field].clone()).all_equal_value().unwrap_or_default();
    let occurred_at = lines.first().map(|line| &line["occurred_at"]);
    let source = if lines.is_empty() { json!(first.source) } else { shared("source") };
    let json =
        json!({ "occurred_at": occurred_at, "source": source, "reference": shared("reference"), "lines": lines });
    let day = rows.iter().filter(|row| !row.is_cancel()).map(|row| row.order.1).min();
    Ok(Entry {
        revision: first.revision,
        content: entry::hash(&contents),
        order: (String::new(), day.unwrap_or(Day::FIRST)),
        source: first.source.clone(),
        records: lines.len().max(1),
        ..Entry::new(Kind::Document, first.id.clone(), first.place, json.to_string())
    })
}

/// The cancellation that follows a stored document, should it have vanished.
pub fn cancel_of(stored: DocumentHeader) -> Entry {
    let json = json!({ "source": stored.source, "note": VANISHED, "lines": [] });
    Entry {
        revision: stored.revision.next(),
        order: (String::new(), stored.day.unwrap_or(Day::FIRST)),
        ..Entry::new(Kind::Stored, stored.id.to_string(), (usize::MAX, 0), json.to_string())
    }
}
