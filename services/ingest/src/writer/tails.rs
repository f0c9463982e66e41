//! The rows and last pages of the keys that this process has written lately. Nearly every write is near its key's
//! end, so most need read nothing else.

use std::sync::Arc;

use quick_cache::Weighter;
use quick_cache::sync::Cache;
use refold_engine::{KeyRow, Page, PageSpan, Stored, Update};
use refold_protocol::{Key, Name, ThresholdChange};
use uuid::Uuid;

/// For all ledgers together: some 20,000 keys that move every day.
const BYTES: u64 = 24 << 20;
const PAGES: usize = 2;

#[derive(Clone)]
struct Tail {
    row: KeyRow,
    /// The key's last two, or all if it has fewer.
    pages: Vec<Page>,
}

/// One run of a ledger's commits, all made by this process. Whatever else changes the ledger ends it, and the tails
/// kept under it are never asked for again.
type Run = Uuid;

#[derive(Clone)]
pub struct TailCache(Arc<Cache<(Run, Key), Tail, Bytes>>);

impl Default for TailCache {
    fn default() -> Self {
        Self(Arc::new(Cache::with_weighter(BYTES as usize / 1024, BYTES, Bytes)))
    }
}

/// One group's use of the cache. The default knows and keeps nothing.
#[derive(Default)]
pub struct Tails {
    kept: Option<(TailCache, Run)>,
    /// `None` where the group has not seen the key's end.
    changed: Vec<(Key, Option<Tail>)>,
}

impl Tails {
    pub fn new(cache: &TailCache, run: Run) -> Self {
        Self { kept: Some((cache.clone(), run)), changed: Vec::new() }
    }

    /// The key's row and the pages of a span, if they are all here.
    pub fn get(&self, key: &Key, span: PageSpan) -> Option<Stored> {
        let (TailCache(cache), run) = self.kept.as_ref()?;
        let Tail { row, pages } = cache.get(&(*run, key.clone()))?;
        let reaches_back = pages.len() < PAGES || pages[0].number < span.first;
        reaches_back.then(|| Stored { row: Some(row), pages, ..Stored::default() })
    }

    /// Works out a key's new tail from what was loaded for `span` and what the engine made of it.
    pub fn change(&mut self, key: &Key, span: PageSpan, stored: Stored, update: &Update) {
        let ends_at_a_count = stored.pages.last().is_some_and(|page| page.has_count && page.number > span.last_touched);
        let was_whole = stored.pages.len() < PAGES;
        let mut pages = stored.pages;
        pages.retain(|old| {
            update.emptied_pages.binary_search(&old.number).is_err()
                && update.pages.binary_search_by_key(&old.number, |new| new.number).is_err()
        });
        pages.extend(update.pages.iter().rev().take(PAGES).cloned());
        pages.sort_by_key(|page| page.number);
        let pages = pages.split_off(pages.len().saturating_sub(PAGES));
        let is_known = !ends_at_a_count && (was_whole || pages.len() == PAGES);
        let row = update.row.clone().or(stored.row).filter(|_| is_known);
        self.changed.push((key.clone(), row.map(|row| Tail { row, pages })));
    }

    /// Call this once the commit is certain.
    pub fn keep(self) -> Option<Run> {
        let (TailCache(cache), run) = self.kept?;
        for (key, tail) in self.changed {
            match tail {
                Some(tail) => cache.insert((run, key), tail),
                None => _ = cache.remove(&(run, key)),
            }
        }
        Some(run)
    }
}

#[derive(Clone)]
struct Bytes;

impl Weighter<(Run, Key), Tail> for Bytes {
    fn weight(&self, (_, key): &(Run, Key), Tail { row, pages }: &Tail) -> u64 {
        let names = [&key.item, &key.location].into_iter().chain(&row.state.conflicts);
        let names: usize = names.map(|name| size_of::<Name>() + name.as_str().len()).sum();
        let pages: usize = pages.iter().map(|page| size_of::<Page>() + page.totals.len() + page.results.len()).sum();
        let thresholds = row.state.settings.threshold_changes.len() * size_of::<ThresholdChange>();
        (size_of::<(Run, Key, Tail)>() + names + pages + thresholds) as u64
    }
}
