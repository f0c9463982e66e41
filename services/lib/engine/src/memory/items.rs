//! Values a ledger in memory, and answers what the engine asks of its items.

use std::collections::{BTreeMap, BTreeSet};

use refold_protocol::{Day, ItemFacts, Key, KeyChanges, Name, Quantity, Valuation};

use super::ledger::{Ids, Memory, SOUND};
use super::stored_items::Items;
use crate::needs::{HistoryWanted, ItemLog, PagesWanted};
use crate::request::{Input, Revalue, Rules};
use crate::tail::KeyRow;
use crate::totals::Span;
use crate::valuation::{ItemHistory, ItemTail, KeyHistory, Presence, Published};

impl Memory {
    /// An empty ledger that values its stock.
    pub fn valued(valuation: Valuation) -> Self {
        Self { items: Items { valuation: Some(valuation), ..Items::default() }, ..Self::default() }
    }

    /// Turns valuation on, and values the items that there are already. Gives the new facts.
    pub fn value(&mut self, valuation: Valuation) -> Vec<KeyChanges> {
        self.items.valuation = Some(valuation);
        let items: BTreeSet<Name> = self.rows.keys().map(|key| key.item.clone()).collect();
        let reruns = items.into_iter().zip(1..).map(|(item, id)| Input::Revalue(Revalue { id, item }));
        reruns.flat_map(|rerun| self.write(&[rerun], Rules::default()).1).collect()
    }

    /// Every item's facts, read back from its pages.
    pub fn item_facts(&self) -> BTreeMap<Name, ItemFacts> {
        let facts = |item| self.stored_item(item, Day::FIRST, usize::MAX).facts().expect(SOUND);
        self.items.rows.keys().map(|item| (item.clone(), facts(item))).collect()
    }

    pub(super) fn item_log(&self, item: &Name) -> ItemLog {
        let has_opening = self.keys_of(item).any(|(_, row)| row.state.settings.opening != Quantity::ZERO);
        let movements = self.records().filter_map(|record| record.movement.as_ref());
        let days = movements.filter(|movement| movement.key.item == *item).map(|movement| movement.day);
        let first_day = days.chain(has_opening.then_some(Day::FIRST)).min();
        ItemLog { settings: self.items.settings.get(item).cloned(), first_day }
    }

    pub(super) fn item_tail(&self, PagesWanted { item, from, count }: &PagesWanted) -> ItemTail {
        let remembered = self.items.tails.get(item).filter(|tail| tail.page(*from).is_some());
        remembered.cloned().unwrap_or_else(|| self.stored_item(item, *from, *count))
    }

    pub(crate) fn stored_item(&self, item: &Name, from: Day, count: usize) -> ItemTail {
        let presence = match self.items.rows.get(item) {
            Some(row) => Presence::Valued(row.clone()),
            None if self.keys_of(item).next().is_some() || self.items.settings.contains_key(item) => Presence::Unvalued,
            None => Presence::New,
        };
        let pages = self.items.pages.get(item).into_iter().flat_map(|pages| pages.range(from..));
        ItemTail { presence, pages: pages.take(count).map(|(_, page)| page.clone()).collect() }
    }

    pub(crate) fn item_history(&self, HistoryWanted { item, published }: &HistoryWanted) -> ItemHistory {
        let ids = Ids::of(&self.records);
        let key = |(key, row): (&Key, &KeyRow)| {
            let opening = self.settings.get(key).map_or(Quantity::ZERO, |settings| settings.opening);
            let history = KeyHistory { opening, is_blocked: row.state.is_blocked(), legs: ids.legs(key, Span::ALL) };
            (key.location.clone(), history)
        };
        let prices = ids.0.iter().filter_map(|(id, revisions)| Some((id.clone(), revisions.top().movement()?.price?)));
        let facts = || self.items.published.get(item).cloned().unwrap_or_default();
        ItemHistory {
            settings: self.items.settings.get(item).cloned(),
            keys: self.keys_of(item).map(key).collect(),
            prices: prices.collect(),
            stored: self.stored_item(item, Day::FIRST, usize::MAX),
            published: published.then(|| Published { facts: facts(), lacks_events: false }),
        }
    }

    fn keys_of(&self, item: &Name) -> impl Iterator<Item = (&Key, &KeyRow)> {
        self.rows.iter().filter(move |(key, _)| key.item == *item)
    }
}
