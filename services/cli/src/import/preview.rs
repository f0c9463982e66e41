//! What `--preview` shows above the summary: where each field comes from, and the first rows.

use std::collections::BTreeMap;
use std::io;

use serde::Serialize;
use serde_json::{Map, Value};

use super::entry::Entry;
use crate::show::{self, plain, say};

const ROWS: usize = 10;
const COLUMNS: [&str; 19] = [
    "row",
    "id",
    "revision",
    "line",
    "type",
    "item",
    "location",
    "to_location",
    "occurred_at",
    "quantity",
    "method",
    "unit_cost",
    "cost",
    "revaluations",
    "opening",
    "threshold",
    "threshold_from",
    "source",
    "reference",
];

#[derive(Default, Serialize)]
pub struct Preview {
    /// For each file, each field and its origin.
    mappings: BTreeMap<String, Vec<(&'static str, String)>>,
    rows: Vec<Map<String, Value>>,
}

impl Preview {
    pub fn add_mapping(&mut self, file: &str, mapping: Vec<(&'static str, String)>) {
        self.mappings.insert(file.into(), mapping);
    }

    pub fn add_row(&mut self, entry: &Entry) {
        if self.rows.len() < ROWS {
            let mut row: Map<_, _> = serde_json::from_str(&entry.line()).expect("an entry is an object");
            row.insert("row".into(), entry.place.1.into());
            row.extend(entry.label.clone().map(|label| ("line".into(), label.into())));
            self.rows.push(row);
        }
    }

    pub fn print(&self) -> io::Result<()> {
        for (file, mapping) in &self.mappings {
            let rows = mapping.iter().map(|(field, origin)| [field.to_string(), origin.clone()]);
            say!("{}:\n{}", plain(file), show::table(["field", "from"], rows))?;
        }
        if self.rows.is_empty() {
            return Ok(());
        }
        let is_filled = |column: &&str| self.rows.iter().any(|row| row.contains_key(*column));
        let columns: Vec<_> = COLUMNS.into_iter().filter(is_filled).collect();
        let cells = |row: &Map<_, _>| columns.iter().map(|column| text(row.get(*column))).collect::<Vec<_>>();
        say!(
            "The first rows, before any are numbered or added up:\n{}",
            show::table(columns.iter().copied(), self.rows.iter().map(cells))
        )
    }
}

fn text(value: Option<&Value>) -> String {
    match value {
        Some(Value::String(text)) => text.clone(),
        other => show::or_blank(other),
    }
}
