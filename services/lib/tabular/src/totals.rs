//! Tells the rows that only add others up from movements. A label alone proves little, since `Total` is also a brand, so
//! the row's figure is held against the sums of the rows above it.

use std::collections::HashMap;

use refold_protocol::{Invalid, Quantity};

use crate::fields::is_identifying;
use crate::{Doubt, DoubtKind, Row, quoted};

const TOTALS: [&str; 22] = [
    "total",
    "totals",
    "subtotal",
    "subtotals",
    "sum",
    "totaal",
    "subtotaal",
    "totale",
    "totales",
    "totalt",
    "summa",
    "suma",
    "summe",
    "zwischensumme",
    "gesamt",
    "gesamtsumme",
    "gesamtergebnis",
    "ergebnis",
    "razem",
    "Итого",
    "合計",
    "小計",
];
const QUALIFIERS: [&str; 8] = ["grand", "sub", "sous", "page", "general", "général", "generale", "geral"];

enum Label<'a> {
    /// `Total`, `Grand total:`.
    Alone,
    /// `CUP Total`, `Total for March`, or the stars of a SAP list. It holds the other words.
    Beside(&'a str),
}

fn label(text: &str) -> Option<Label<'_>> {
    let is_among = |words: &[&str], word: &str| words.iter().any(|known| known.eq_ignore_ascii_case(word));
    let mut words = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    let Some(first) = words.clone().next() else { return text.starts_with('*').then_some(Label::Beside("")) };
    let last = words.clone().next_back().unwrap_or(first);
    if !is_among(&TOTALS, first) && !is_among(&TOTALS, last) {
        return None;
    }
    if words.all(|word| is_among(&TOTALS, word) || is_among(&QUALIFIERS, word)) {
        return Some(Label::Alone);
    }
    let others = if is_among(&TOTALS, last) { text.rsplit_once(last)?.0 } else { text.split_once(first)?.1 };
    Some(Label::Beside(others.trim_matches([' ', ':', '-'])))
}

#[derive(Default)]
pub(crate) struct Totals {
    sum: Quantity,
    rows: u64,
    /// The sum and the number of rows at each total so far. A later one may add up from any of them, or from the top.
    marks: HashMap<Quantity, u64>,
    /// The item and the location of the last row.
    previous: [String; 2],
    /// The first item that reads like a total and adds nothing up, as one above its rows would.
    pub doubt: Option<Doubt>,
}

enum Verdict {
    Data,
    Total,
    /// Its label's column.
    Unsure(usize),
}

impl Totals {
    /// Whether the row is to be left out. One that could be either gets a fault.
    pub fn take(&mut self, row: &mut Row) -> bool {
        match self.judge(row) {
            Verdict::Data => {
                if self.doubt.is_none() {
                    self.doubt = doubt(row);
                }
                self.sum += row.amount.unwrap_or_default();
                self.rows += 1;
                for (previous, field) in self.previous.iter_mut().zip(["item", "location"]) {
                    row.value(field).unwrap_or_default().clone_into(previous);
                }
                false
            }
            Verdict::Total => {
                self.marks.insert(self.sum, self.rows);
                true
            }
            Verdict::Unsure(column) => {
                self.marks.insert(self.sum, self.rows);
                let fault = unsure(row, column);
                row.refuse("", fault);
                false
            }
        }
    }

    fn judge(&self, row: &Row) -> Verdict {
        let identifying = || row.layout.feeds.iter().filter(|feed| is_identifying(feed.field));
        let columns = || identifying().flat_map(|feed| &feed.columns).copied();
        let first_column = row.line.cells.first().map(|(column, _)| *column);
        let labelled = columns().chain(first_column).find_map(|column| Some((column, label(row.line.text(column))?)));
        let Some((column, label)) = labelled else {
            let is_bare = columns().next().is_some() && columns().all(|column| row.line.get(column).is_none());
            return if is_bare && self.rows_added_up(row) >= 2 { Verdict::Total } else { Verdict::Data };
        };

        let added_up = self.rows_added_up(row);
        let is_item = row.layout.columns_of("item").contains(&column);
        let is_complete = identifying().all(|feed| row.value(feed.field).is_some());
        let has_own_id = matches!(row.layout.columns_of("id"), [id] if *id != column && row.line.get(*id).is_some());
        match label {
            Label::Alone if !has_own_id && (!is_complete || added_up > 0) => Verdict::Total,
            Label::Alone if is_item || !has_own_id || added_up > 0 => Verdict::Unsure(column),
            Label::Beside(_) if !has_own_id && !is_complete && added_up > 0 => Verdict::Total,
            Label::Beside(name)
                if added_up >= 2 || added_up == 1 && self.previous.iter().any(|known| known == name) =>
            {
                Verdict::Unsure(column)
            }
            _ => Verdict::Data,
        }
    }

    /// How many of the rows above it the row's figure is the sum of.
    fn rows_added_up(&self, row: &Row) -> u64 {
        let Some(amount) = row.amount else { return 0 };
        let since = if amount == self.sum { Some(&0) } else { self.marks.get(&(self.sum - amount)) };
        since.map_or(0, |rows| self.rows - rows)
    }
}

fn doubt(row: &Row) -> Option<Doubt> {
    let &[item] = row.layout.columns_of("item") else { return None };
    let has_own_id = matches!(row.layout.columns_of("id"), [id] if *id != item);
    let text = row.line.text(item);
    let is_labelled = !has_own_id && matches!(label(text), Some(Label::Beside(name)) if !name.is_empty());
    is_labelled.then(|| Doubt {
        kind: DoubtKind::Totals,
        cause: "an item reads like a total, though it is not the sum of the rows above it".into(),
        examples: vec![format!("{} on line {}", quoted(text), row.line())],
        advice: format!("leave such rows out with --skip {}", skip_for(row, item)),
    })
}

fn unsure(row: &Row, column: usize) -> Invalid {
    let skip = skip_for(row, column);
    let complaint =
        format!("looks like a total; leave such rows out with --skip {skip}, or keep them with --as-written");
    Invalid::about("total_row", row.line.text(column), &complaint)
}

/// The value of `--skip` for the rows with such a label.
fn skip_for(row: &Row, column: usize) -> String {
    let text = row.line.text(column);
    let pattern = match label(text) {
        Some(Label::Beside(name)) if !name.is_empty() => text.replacen(name, "*", 1),
        _ => text.to_owned(),
    };
    let header = row.layout.headers.get(column).map_or("", String::as_str);
    format!("{:?}", format!("{header}={pattern}"))
}
