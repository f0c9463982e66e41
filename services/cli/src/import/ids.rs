//! Ids for rows that have none of their own, or share one.

use std::collections::HashSet;

use anyhow::Context;
use refold_protocol::{Invalid, Name, Record};
use ring::digest::{SHA256, digest};

use super::entry::{Entry, json};
use super::report::Report;
use super::{Import, figures};
use crate::sorter::Sorter;

/// The row's day, and a digest of what it says. Ledgers hold these ids, so the recipe must never change. A receipt and an
/// adjustment of the same effect have the same one, so that `--type-by-sign` makes no second movement. The price is
/// left out, so that a late or a changed one amends its receipt.
pub fn auto_id(import: &Import, record: &Record) -> Result<Name, Invalid> {
    let movement =
        record.movement.as_ref().ok_or_else(|| Invalid::new("required", "a cancel needs an id of its own"))?;
    let (kind, quantity) = match figures::effect(movement) {
        Some(effect) => ("adjustment", effect),
        None => (movement.kind.as_str(), movement.quantity),
    };
    let key = &movement.key;
    let content = (kind, &key.item, &key.location, &movement.to_location, movement.occurred_at.to_string(), quantity);
    let digest = digest(&SHA256, json(&(content, &record.reference)).as_bytes());
    let digits: String = digest.as_ref()[..8].iter().map(|byte| format!("{byte:02x}")).collect();
    Name::id(&format!("{}{}-{digits}", import.id_prefix.as_deref().unwrap_or_default(), movement.day))
}

/// An invalid row takes its number too, so that mending it later renumbers nothing.
pub fn number_repeats(import: &Import, entries: Sorter<Entry>, report: &mut Report) -> anyhow::Result<Sorter<Entry>> {
    let mut numbered = Sorter::new(Entry::by_id);
    let mut contents = HashSet::new();
    let mut nth = 0;
    let mut entries = entries.sorted()?.peekable();
    while let Some(mut entry) = entries.next().transpose()? {
        let is_repeat = |next: &Entry| {
            !entry.id.is_empty() && (&next.id, next.rank(), next.place.0) == (&entry.id, entry.rank(), entry.place.0)
        };
        let is_last = !matches!(entries.peek(), Some(Ok(next)) if is_repeat(next));
        nth += 1;
        let is_exact = !contents.insert(entry.content);
        if is_last && !import.auto_id {
            entry.next_id = Some(format!("{}#{}", entry.id, nth + 1));
        }
        if nth > 1 {
            report.numbered += u64::from(!import.auto_id);
            report.numbered_exact += u64::from(!import.auto_id && is_exact);
            let id = Name::id(&format!("{}#{nth}", entry.id));
            let cannot = || format!("{}: the id cannot be numbered", report.place(entry.place));
            entry.id = id.with_context(cannot)?.to_string();
        }
        if is_last {
            nth = 0;
            contents.clear();
        }
        numbered.push(entry)?;
    }
    Ok(numbered)
}
