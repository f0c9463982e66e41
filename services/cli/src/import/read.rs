//! Reads every file to its end, and notes each bad line.

use std::fs::File;
use std::io;
use std::ops::ControlFlow;
use std::path::Path;

use anyhow::{Context, ensure};
use refold_protocol::{FieldError, Incoming, Key, MissingRevision, Name, Record, Revision, Valuation, Zone};
use refold_tabular::{Doubt, DoubtKind, Options, Prices, Row, Source, Subject, Table};
use tempfile::NamedTempFile;

use super::counts::{Counts, Slots};
use super::entry::{Entry, Kind, Place};
use super::figures::Figures;
use super::names::Names;
use super::prices::{self, Costs, PriceCheck};
use super::report::{BadLine, Report};
use super::{Import, ids};
use crate::show::count;
use crate::sorter::Sorter;

const PREVIEW_DECIMALS: u8 = 2;

/// The rows of all the files.
pub struct Input {
    /// By id.
    pub entries: Sorter<Entry>,
    pub names: Names,
    pub slots: Slots,
}

pub fn read(import: &Import, zone: &Zone, valuation: Option<Valuation>, report: &mut Report) -> anyhow::Result<Input> {
    let options = import.options(valuation);
    let has_costs = options.prices != Prices::Unread && !import.sends_settings();
    let decimals = valuation.map_or(PREVIEW_DECIMALS, |valuation| valuation.decimals);
    let costs = has_costs.then(|| Costs::new(options.currency, decimals));
    let mut reader = Reader {
        import,
        options: &options,
        zone,
        entries: Sorter::new(Entry::by_id),
        counts: Counts::new(),
        names: Names::default(),
        figures: Figures::new(import.items, costs),
        price_check: PriceCheck::default(),
        report,
    };
    for (file, path) in import.files.iter().enumerate() {
        let name = reader.report.files[file].name.clone();
        reader.read_file(file, path).context(name)?;
    }
    let Reader { mut entries, counts, names, figures, .. } = reader;
    let can_quarantine = !import.sends_settings() && !import.sends_documents();
    let advice = if can_quarantine { " (--on-invalid quarantine sends the rest)" } else { "" };
    ensure!(
        report.bad_lines == 0 || import.quarantines(),
        "{}, so nothing was sent{advice}",
        count(report.bad_lines, "bad line")
    );

    report.figures = Some(figures);
    let slots = counts.settle(import, zone, &mut entries, report)?;
    if import.sync && report.rows == 0 {
        report.doubts.push(Doubt {
            kind: DoubtKind::NoRows,
            cause: "the export has no rows, so --sync would cancel all that its source has on those days".into(),
            examples: Vec::new(),
            advice: "check that the export has run".into(),
        });
    }
    Ok(Input { entries, names, slots })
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

struct Reader<'a> {
    import: &'a Import,
    options: &'a Options,
    zone: &'a Zone,
    entries: Sorter<Entry>,
    counts: Counts,
    names: Names,
    figures: Figures,
    /// Of the file at hand.
    price_check: PriceCheck,
    report: &'a mut Report,
}

impl Reader<'_> {
    fn read_file(&mut self, file: usize, path: &Path) -> anyhow::Result<()> {
        let copy = copy_of_stream(path)?;
        let source = Source::File(copy.as_ref().map_or(path, |copy| copy.path()));
        let mut table = Table::open(source, self.options).inspect_err(|error| self.suggest(&error.suggested_flags))?;

        let bad_lines = self.report.bad_lines;
        let mut kept = Ok(());
        table.rows(|row| {
            kept = self.take_row((file, row.line()), &row);
            if kept.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        })?;
        kept.context("cannot write a temporary file")?;
        if self.report.bad_lines > bad_lines {
            self.suggest(&table.suggested_flags());
        }

        let unused = Vec::from_iter(table.unused.clone());
        table.doubts.extend(self.price_doubts(&table, &unused));
        table.notes.extend(self.unread_prices_note(&unused));

        let about = &mut self.report.files[file];
        if let Some(preview) = &mut self.report.preview {
            preview.add_mapping(&about.name, table.mapping());
        }
        about.unused_columns = unused;
        about.notes = table.notes;
        let in_file = |doubt: Doubt| Doubt { cause: format!("{}: {}", about.name, doubt.cause), ..doubt };
        self.report.doubts.extend(table.doubts.into_iter().map(in_file));
        self.report.skipped += table.skipped;
        Ok(())
    }

    fn price_doubts(&mut self, table: &Table, unused: &[String]) -> Vec<Doubt> {
        let check = std::mem::take(&mut self.price_check);
        if self.import.items && !table.mapping().iter().any(|(field, _)| *field == "unit_cost") {
            return Vec::from_iter(prices::unused_prices(self.options, unused));
        }
        check.doubts(self.options, unused)
    }

    fn unread_prices_note(&self, unused: &[String]) -> Option<String> {
        let is_unread = self.import.preview && !self.import.keys && self.options.prices == Prices::Unread;
        let is_price = |header: &&String| {
            let letters = header.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
            letters == "cost" || letters == "unitcost"
        };
        let header = unused.iter().find(is_price).filter(|_| is_unread)?;
        Some(format!("a ledger with valuation would read the column {header}; --currency CODE previews that"))
    }

    fn suggest(&mut self, flags: &[String]) {
        if !flags.is_empty() {
            self.report.suggestion = self.import.given.command_line(&self.import.files, flags);
        }
    }

    fn take_row(&mut self, place: Place, row: &Row) -> io::Result<()> {
        self.report.rows += 1;
        if row.is_nothing() {
            self.report.empty_rows += 1;
            return self.cancel_for(place, row).map_or(Ok(()), |cancel| self.entries.push(cancel));
        }
        let read = match self.options.subject {
            Subject::Keys => self.read_settings(place, row),
            Subject::Items => self.read_item(place, row),
            _ => self.read_record(place, row),
        };
        match read {
            Ok((entry, slot)) => {
                if let Some(preview) = &mut self.report.preview {
                    preview.add_row(&entry);
                }
                match slot {
                    Some(slot) => self.counts.push(slot, entry),
                    None => self.entries.push(entry),
                }
            }
            Err(errors) => {
                self.note_faults(place, row, errors);
                self.entries.push(Entry::invalid(place, self.own_id(row), row.raw()))
            }
        }
    }

    fn read_settings(&mut self, place: Place, row: &Row) -> Result<(Entry, Option<String>), Vec<FieldError>> {
        let patch = row.read(|draft| draft.into_settings())?;
        self.names.add(patch.key.clone());
        Ok((Entry::settings(place, patch), None))
    }

    fn read_item(&mut self, place: Place, row: &Row) -> Result<(Entry, Option<String>), Vec<FieldError>> {
        let patch = row.read(|draft| draft.into_item())?;
        self.names.add(Key::whole_item(patch.item.clone()));
        Ok((Entry::item_settings(place, patch), None))
    }

    /// A count comes with its [slot](Counts::slot).
    fn read_record(&mut self, place: Place, row: &Row) -> Result<(Entry, Option<String>), Vec<FieldError>> {
        let mut incoming = row.read(|draft| draft.into_record(self.zone, self.missing_revision()))?;
        if self.import.auto_id {
            incoming.record.id = ids::auto_id(self.import, &incoming.record).map_err(|it| vec![it.in_field("id")])?;
        }
        let label = row.value("line").map(str::parse::<Name>).transpose().map_err(|it| vec![it.in_field("line")])?;
        let record = &incoming.record;
        record.keys().for_each(|key| self.names.add(key));
        self.figures.add(record);
        if let Some(costs) = &mut self.figures.costs {
            costs.ignored_prices += u64::from(row.has_ignored_price());
            self.price_check.observe(row, record);
        }
        let slot = Counts::slot(record);
        Ok((Entry { label: label.map(|label| label.to_string()), ..Entry::record(place, incoming) }, slot))
    }

    /// The row's id may have had a quantity in an earlier export.
    fn cancel_for(&self, place: Place, row: &Row) -> Option<Entry> {
        let revision = row.value("revision").and_then(|revision| revision.parse().ok());
        let cancel = Record::cancel(self.own_id(row)?, revision.unwrap_or(Revision::FIRST));
        let record = Record { source: row.value("source").map(str::to_owned), ..cancel };
        let auto_revision = revision.is_none() && self.import.takes_next_revision();
        Some(Entry { kind: Kind::Nothing, ..Entry::record(place, Incoming { record, auto_revision }) })
    }

    fn own_id(&self, row: &Row) -> Option<Name> {
        Name::id(row.value("id").filter(|_| !self.import.auto_id)?).ok()
    }

    fn missing_revision(&self) -> MissingRevision {
        if self.import.takes_next_revision() { MissingRevision::Auto } else { MissingRevision::First }
    }

    fn note_faults(&mut self, (file, line): Place, row: &Row, errors: Vec<FieldError>) {
        let file = &self.report.files[file].name;
        let fault = |FieldError { field, code, mut detail, .. }| {
            if code == "negative" && field == "quantity" && row.value("type") == Some("issue") {
                detail += " (if all the file's issues carry their own minus, give --map type:issue=adjustment)";
            }
            BadLine { file: file.clone(), line, column: row.header_of(&field), field, cause: detail }
        };
        let faults = errors.into_iter().map(fault).collect();
        self.report.bad_line(faults);
    }
}
