//! No file makes the readers panic, and whatever they read comes back the same through CSV.

use std::ops::ControlFlow;

use refold_protocol::{Draft, FlatRecord, MissingRevision, Record, Zone};
use refold_tabular::{CsvWriter, DateCells, Options, Quotes, Source, Subject, Table};

fn records(source: Source, options: &Options) -> Vec<Record> {
    let mut records = Vec::new();
    let _ = Table::open(source, options).and_then(|mut table| {
        table.rows(|row| {
            assert!(serde_json::from_str::<serde_json::Value>(&row.raw()).is_ok());
            let read = row.read(|draft| draft.into_record(&Zone::UTC, MissingRevision::First));
            records.extend(read.map(|incoming| incoming.record));
            ControlFlow::Continue(())
        })
    });
    records
}

/// The length chooses, so that any file can be a seed.
fn options_for(bytes: &[u8]) -> Options {
    let pair = |field: &str, value: &str| (field.to_owned(), value.to_owned());
    let usual = Options::default();
    match bytes.len() % 8 {
        0 => Options { quotes: Some(Quotes::Backslash), date_format: Some("%d/%m/%y %H:%M %Z".into()), ..usual },
        1 => {
            Options { columns: vec![pair("in", "quantity"), pair("id", "id+item")], units: vec!["PCS".into()], ..usual }
        }
        2 => Options { as_written: true, date_cells: Some(DateCells::Swap), skips: vec![pair("item", "*x")], ..usual },
        _ => usual,
    }
}

pub fn check(bytes: &[u8]) {
    let path = std::env::temp_dir().join(format!("refold-fuzz-{}", std::process::id()));
    std::fs::write(&path, bytes).unwrap();
    let trusting = Options { as_written: true, quotes: Some(Quotes::Double), ..Options::default() };
    for record in records(Source::File(&path), &options_for(bytes)) {
        let mut csv = CsvWriter::new(Draft::RECORD_FIELDS.into());
        let text = [csv.header().to_vec(), csv.row(&FlatRecord::from(record.clone())).to_vec()].concat();
        let again = records(Source::Text(&text), &trusting);
        assert!(again.len() == 1 && again[0].id == record.id && again[0].same_content(&record), "{record:?} {again:?}");
    }
    if let Ok(mut table) = Table::open(Source::Text(bytes), &Options { subject: Subject::Keys, ..Options::default() }) {
        let _ = table.rows(|row| ControlFlow::Continue(drop(row.read(|draft| draft.into_settings()))));
    }
}
