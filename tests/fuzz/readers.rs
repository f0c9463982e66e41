//! No file makes the readers panic, and whatever they read comes back the same through CSV.
#![no_main]

use std::ops::ControlFlow;

use refold_protocol::{Draft, FlatRecord, MissingRevision, Record, Zone};
use refold_tabular::{CsvWriter, Options, Source, Subject, Table};

fn records(source: Source) -> Vec<Record> {
    let mut records = Vec::new();
    let _ = Table::open(source, &Options::default()).and_then(|mut table| {
        table.rows(|row| {
            assert!(serde_json::from_str::<serde_json::Value>(&row.raw()).is_ok());
            let read = row.read(|draft| draft.into_record(&Zone::UTC, MissingRevision::First));
            records.extend(read.map(|incoming| incoming.record));
            ControlFlow::Continue(())
        })
    });
    records
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let path = std::env::temp_dir().join(format!("refold-fuzz-{}", std::process::id()));
    std::fs::write(&path, bytes).unwrap();
    for record in records(Source::File(&path)) {
        let mut csv = CsvWriter::new(Draft::RECORD_FIELDS.into());
        let text = [csv.header().to_vec(), csv.row(&FlatRecord::from(record.clone())).to_vec()].concat();
        let again = records(Source::Text(&text));
        assert!(again.len() == 1 && again[0].id == record.id && again[0].same_content(&record), "{record:?} {again:?}");
    }
    if let Ok(mut table) = Table::open(Source::Text(bytes), &Options { subject: Subject::Keys, ..Options::default() }) {
        let _ = table.rows(|row| ControlFlow::Continue(drop(row.read(|draft| draft.into_settings()))));
    }
});
