//! Reads every file to its end, and notes each bad line.

use std::fs::File;
use std::io;
use std::ops::ControlFlow;
use std::path::Path;

use anyhow::{Context, ensure};
use refold_protocol::{MissingRevision, Name, Zone};
use refold_tabular::{Options, Row, Source, Table};
use tempfile::NamedTempFile;

use super::Import;
use super::entry::Entry;
use super::report::{BadLine, Report};
use crate::show::count;
use crate::sorter::Sorter;

/// The rows of all the files, by id.
pub fn read(import: &Import, options: &Options, zone: &Zone, report: &mut Report) -> anyhow::Result<Sorter<Entry>> {
    let mut entries = Sorter::new(Entry::by_id);
    for (file, path) in import.files.iter().enumerate() {
        let name = report.files[file].name.clone();
        let copy = copy_of_stream(path).with_context(|| name.clone())?;
        let source = Source::File(copy.as_ref().map_or(path, |copy| copy.path()));
        let mut table = Table::open(source, options).with_context(|| name.clone())?;
        report.files[file].unused_columns = table.unused.iter().cloned().collect();
        report.files[file].notes = table.notes.clone();

        let mut pushed = Ok(());
        let rows = table.rows(|row| {
            pushed = entries.push(entry(import, zone, file, &row, report));
            if pushed.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        });
        rows.with_context(|| name.clone())?;
        pushed.context("cannot write a temporary file")?;
    }
    let advice = if import.keys { "" } else { " (--on-invalid quarantine sends the rest)" };
    ensure!(
        report.bad_lines == 0 || import.quarantines(),
        "{}, so nothing was sent{advice}",
        count(report.bad_lines, "bad line")
    );
    Ok(entries)
}

/// A table is read more than once, which standard input and pipes don't allow.
pub fn copy_of_stream(path: &Path) -> io::Result<Option<NamedTempFile>> {
    let mut stream: Box<dyn io::Read> = match path {
        _ if path == Path::new("-") => Box::new(io::stdin()),
        _ if path.metadata()?.is_file() => return Ok(None),
        _ => Box::new(File::open(path)?),
    };
    let mut copy = NamedTempFile::new()?;
    io::copy(&mut stream, &mut copy)?;
    Ok(Some(copy))
}

fn entry(import: &Import, zone: &Zone, file: usize, row: &Row, report: &mut Report) -> Entry {
    let place = (file, row.line());
    let missing = if import.takes_next_revision() { MissingRevision::Auto } else { MissingRevision::First };
    let read = match import.keys {
        true => row.read(|draft| draft.into_settings()).map(|patch| Entry::settings(place, patch)),
        false => row.read(|draft| draft.into_record(zone, missing)).map(|incoming| Entry::record(place, incoming)),
    };
    report.rows += 1;
    read.unwrap_or_else(|errors| {
        let faults = errors.into_iter().map(|error| BadLine {
            file: report.files[file].name.clone(),
            line: row.line(),
            column: row.header_of(&error.field),
            field: error.field,
            cause: error.detail,
        });
        let faults: Vec<_> = faults.collect();
        report.bad_line(faults);
        Entry::invalid(place, row.value("id").and_then(|id| Name::id(id).ok()), row.raw())
    })
}
