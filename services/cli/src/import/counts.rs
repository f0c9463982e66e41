//! Counts of one key at one moment. Only the last would stand, though they are mostly of several bins or lots.

use std::cmp::Ordering;
use std::collections::HashMap;
use std::io;

use itertools::Itertools;
use refold_api::ServiceName::Ingest;
use refold_api::ingest::CountRow;
use refold_protocol::{Day, Incoming, Key, MovementType, OccurredAt, Quantity, Record, Zone};
use refold_tabular::DoubtKind;
use serde::{Deserialize, Serialize};

use super::doubts::Examples;
use super::entry::{Entry, hash};
use super::report::Report;
use super::target::Target;
use super::{Import, ids};
use crate::show::count;
use crate::sorter::{Sortable, Sorter};

pub struct Counts(Sorter<Count>);

#[derive(Serialize, Deserialize)]
struct Count {
    slot: String,
    entry: Entry,
}

impl Sortable for Count {
    fn size(&self) -> usize {
        size_of::<String>() + self.slot.len() + self.entry.size()
    }
}

impl Count {
    fn by_slot(&self, other: &Self) -> Ordering {
        self.slot.cmp(&other.slot).then_with(|| self.entry.by_id(&other.entry))
    }
}

impl Counts {
    pub fn new() -> Self {
        Self(Sorter::new(Count::by_slot))
    }

    /// A count's key and moment.
    pub fn slot(record: &Record) -> Option<String> {
        let count = record.movement.as_ref().filter(|movement| movement.kind == MovementType::Count)?;
        Some(slot(&count.key, count.occurred_at))
    }

    pub fn push(&mut self, slot: String, entry: Entry) -> io::Result<()> {
        self.0.push(Count { slot, entry })
    }

    /// Hands the counts on to `entries`, added up or with a doubt.
    pub fn settle(
        self,
        import: &Import,
        zone: &Zone,
        entries: &mut Sorter<Entry>,
        report: &mut Report,
    ) -> anyhow::Result<Slots> {
        let mut slots = Slots::default();
        let mut examples = Examples::default();
        let mut counts = self.0.sorted()?.peekable();
        while let Some(Count { slot, entry }) = counts.next().transpose()? {
            let mut all = vec![entry];
            while let Some(next) = counts.next_if(|next| next.as_ref().is_ok_and(|next| next.slot == slot)) {
                all.push(next?.entry);
            }
            let (separate, mut repeats) = part_from_repeats(import, all);
            if separate.len() > 1 && import.sum_counts {
                report.summed_counts += separate.len() as u64 - 1;
                report.exact_repeats += repeats.len() as u64;
                let sum = sum(import, zone, &separate)?;
                slots.add(&slot, &sum);
                entries.push(sum)?;
                continue;
            }
            if let [only] = &separate[..] {
                slots.add(&slot, only);
            }
            if let [one, other, ..] = &separate[..] {
                examples.add(|| format!("{slot}: {} and {}", report.place(one.place), report.place(other.place)));
            }
            repeats.extend(separate);
            repeats.into_iter().try_for_each(|entry| entries.push(entry))?;
        }
        let cause = format!(
            "{} counted more than once at one moment, and only one count would stand",
            count(examples.count, "key")
        );
        let advice = match import.sends_documents() {
            true => "add them up in the file",
            false => "if they are of several bins or lots, --sum-counts adds them up",
        };
        report.doubts.extend(examples.into_doubt(DoubtKind::TwoCounts, cause, advice.into()));
        Ok(slots)
    }
}

fn slot(key: &Key, occurred_at: OccurredAt) -> String {
    format!("{:?} at {:?} on {occurred_at}", key.item, key.location)
}

/// The counts that are to be sent, as hashes of their slots and their ids.
#[derive(Default)]
pub struct Slots {
    ids: HashMap<u64, u64>,
    first_day: Option<Day>,
    last_day: Option<Day>,
}

impl Slots {
    fn add(&mut self, slot: &str, count: &Entry) {
        self.ids.insert(hash(slot), hash(count.id.as_str()));
        self.first_day = self.first_day.into_iter().chain([count.order.1]).min();
        self.last_day = self.last_day.max(Some(count.order.1));
    }

    /// Looks for stored counts in the same slots under other ids, but for those that a re-export will cancel.
    pub async fn compare(self, import: &Import, target: &Target, report: &mut Report) -> anyhow::Result<()> {
        if self.ids.is_empty() || target.ledger.commit == 0 {
            return Ok(());
        }
        let mut examples = Examples::default();
        let list = target.client.get(Ingest, "/counts").query_if("from", self.first_day).query_if("to", self.last_day);
        let each_count = list.each(|stored: CountRow| {
            let slot = slot(&stored.key, stored.occurred_at);
            let id = stored.document.as_ref().unwrap_or(&stored.id);
            let is_rival = self.ids.get(&hash(slot.as_str())).is_some_and(|own| *own != hash(id.as_str()));
            if is_rival && !import.syncs(stored.source.as_deref(), Some(stored.day)) {
                examples.add(|| format!("{slot}: the ledger has the count {id:?} of {}", stored.counted));
            }
            anyhow::Ok(())
        });
        each_count.await?;
        let cause = format!(
            "{} for a key and a moment that the ledger has another count of; only the greater id would stand",
            count(examples.count, "count")
        );
        let advice = "if the file corrects an earlier import, `refold revert` that one first; \
            if it has other bins, revert it too, and import both files together with --sum-counts";
        report.doubts.extend(examples.into_doubt(DoubtKind::TwoCounts, cause, advice.into()));
        Ok(())
    }
}

/// Takes counts in the order of their ids. A repeat is a lower revision, or the same row in another file.
fn part_from_repeats(import: &Import, all: Vec<Entry>) -> (Vec<Entry>, Vec<Entry>) {
    let repeats_are_separate = import.sum_counts || import.numbers_repeats() || import.sends_documents();
    let mut separate: Vec<Entry> = Vec::new();
    let mut repeats = Vec::new();
    for entry in all {
        while let Some(lower) = separate.pop_if(|last| last.id == entry.id && last.rank() < entry.rank()) {
            repeats.push(lower);
        }
        let is_repeat = separate.last().is_some_and(|last| {
            let is_same_row = last.id == entry.id && last.content == entry.content;
            is_same_row && !(repeats_are_separate && last.place.0 == entry.place.0)
        });
        if is_repeat { &mut repeats } else { &mut separate }.push(entry);
    }
    (separate, repeats)
}

/// The sum takes the greatest id, which is the one that stands if the parts were stored before.
fn sum(import: &Import, zone: &Zone, parts: &[Entry]) -> anyhow::Result<Entry> {
    let mut counts: Vec<Incoming> = parts.iter().filter_map(|part| part.incoming(zone)).collect_vec();
    let total: Quantity = counts.iter().flat_map(|count| &count.record.movement).map(|count| count.quantity).sum();
    let mut sum = counts.pop().expect("an entry reads back as it was read");
    sum.record.movement.iter_mut().for_each(|count| count.quantity = total);
    if import.auto_id {
        sum.record.id = ids::auto_id(import, &sum.record)?;
    }
    Ok(Entry::record(parts[parts.len() - 1].place, sum))
}
