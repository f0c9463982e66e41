//! `refold import`, and the reader behind it.

mod cases;
mod doubts;
mod flags;
mod forms;
mod ledger;
mod limits;
mod misreads;
mod ordinary;
mod sending;

use std::io::Write;
use std::ops::ControlFlow;

use refold_protocol::{MissingRevision, Zone};
use refold_tabular::{Options, Source, Table};
use rust_xlsxwriter::{Workbook, Worksheet, XlsxError};

use crate::support::*;

const COLUMNS: [&str; 5] = ["id", "item", "location", "occurred_at", "quantity"];
const UNTYPED: &str = "id,item,location,occurred_at,quantity\n";
const HEADER: &str = "id,type,item,location,occurred_at,quantity\n";

async fn import(stack: &Stack, flags: &str, text: &str) -> Output {
    run(stack.command(&["import"]).args(flags.split_whitespace()), text.as_bytes()).await
}

/// It needs no server.
async fn preview(flags: &[&str], file: impl AsRef<[u8]>) -> Output {
    run(refold(&["import", "--preview"]).args(flags), file.as_ref()).await
}

/// Each row or its faults, or the file's fault.
fn read_with(bytes: &[u8], options: &Options) -> Vec<String> {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(bytes).unwrap();
    let mut rows = Vec::new();
    let read = Table::open(Source::File(file.path()), options).and_then(|mut table| {
        table.rows(|row| {
            rows.push(
                match row
                    .read(|draft| draft.into_record(&Zone::UTC, MissingRevision::First))
                    .map(|incoming| incoming.record)
                {
                    Ok(record) => record
                        .movement
                        .map(|m| format!("{} {} {} {}", record.id, m.key.item, m.occurred_at, m.quantity))
                        .unwrap(),
                    Err(errors) => format!("line {}: {} {}", row.line(), errors[0].field, errors[0].detail),
                },
            );
            ControlFlow::Continue(())
        })
    });
    read.map_or_else(|error| vec![error.to_string()], |()| rows)
}

fn read(bytes: impl AsRef<[u8]>) -> Vec<String> {
    read_with(bytes.as_ref(), &Options::default())
}

/// A sheet with [`COLUMNS`] and one good row below them, which `change` then works on.
fn workbook(change: impl FnOnce(&mut Worksheet) -> Result<&mut Worksheet, XlsxError>) -> Vec<u8> {
    let mut workbook = Workbook::new();
    let sheet = workbook.add_worksheet();
    sheet.write_row(0, 0, COLUMNS).unwrap();
    sheet.write_row(1, 0, ["a", "CUP", "shop", "2026-03-02", "10"]).unwrap();
    change(sheet).unwrap();
    workbook.save_to_buffer().unwrap()
}

#[track_caller]
fn assert_names(rows: &[String], words: &str) {
    assert!(rows.iter().any(|row| row.starts_with("line ") && row.contains(words)), "no {words:?} in {rows:?}");
}
