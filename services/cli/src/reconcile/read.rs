//! Reads the other system's balances. One bad line refuses the file, since its key would look as if it were missing.

use std::collections::BTreeMap;
use std::ops::ControlFlow;

use anyhow::{Context, anyhow, ensure};
use refold_protocol::{Key, Quantity};
use refold_tabular::{Doubt, Row, Source, Table};

use super::flags::Reconcile;
use super::report::Report;
use crate::import::copy_of_stream;
use crate::show::count;

pub fn read(reconcile: &Reconcile, report: &mut Report) -> anyhow::Result<BTreeMap<Key, Quantity>> {
    let name = reconcile.file_name();
    let options = reconcile.options();
    options.check().map_err(|fault| anyhow!(fault))?;
    let copy = copy_of_stream(&reconcile.file).with_context(|| name.clone())?;
    let source = Source::File(copy.as_ref().map_or(&reconcile.file, |copy| copy.path()));
    let mut table = Table::open(source, &options).with_context(|| name.clone())?;

    let mut balances = Balances::default();
    let mut bad_lines = 0;
    let rows = table.rows(|row| {
        if let Err(faults) = balances.add(reconcile, &row) {
            bad_lines += 1;
            report.add_faults(faults.into_iter().map(|fault| format!("{name} line {}{fault}", row.line())));
        }
        ControlFlow::Continue(())
    });
    rows.with_context(|| name.clone())?;
    report.notes.extend(table.notes.iter().map(|note| format!("{name}: {note}")));
    if !table.unused.is_empty() {
        report.notes.push(format!("{name}: unused columns: {}", Vec::from_iter(table.unused.clone()).join(", ")));
    }
    for Doubt { cause, examples, advice, .. } in &table.doubts {
        report.notes.push(format!("{name}: in doubt: {cause} ({}); {advice}", examples.join(", ")));
    }
    ensure!(bad_lines == 0, "{}, so nothing was compared", count(bad_lines, "bad line"));
    Ok(balances.0.into_iter().map(|(key, balance)| (key, balance.quantity)).collect())
}

#[derive(Default)]
struct Balances(BTreeMap<Key, Balance>);

struct Balance {
    quantity: Quantity,
    first_line: u64,
}

impl Balances {
    /// Each fault is worded to follow the number of its line.
    fn add(&mut self, reconcile: &Reconcile, row: &Row) -> Result<(), Vec<String>> {
        let (key, quantity) = row.read(|draft| draft.into_balance()).map_err(|errors| {
            let faults = errors.into_iter().map(|error| match row.header_of(&error.field) {
                Some(header) => format!(", column {header}: {}", error.detail),
                None if error.field.is_empty() => format!(": {}", error.detail),
                None => format!(", {}: {}", error.field, error.detail),
            });
            Vec::from_iter(faults)
        })?;
        if reconcile.location.as_ref().is_some_and(|location| *location != key.location) {
            return Ok(());
        }
        match self.0.get_mut(&key) {
            Some(earlier) if reconcile.sum_repeats => earlier.quantity += quantity,
            Some(Balance { first_line, .. }) => {
                return Err(vec![format!(": {key} is also on line {first_line}; --sum-repeats adds such rows up")]);
            }
            None => _ = self.0.insert(key, Balance { quantity, first_line: row.line() }),
        }
        Ok(())
    }
}
