//! What a decision asks its caller to load, and what it gets back. All of it is as it stood before the commit.

use std::collections::BTreeSet;

use refold_protocol::{Day, Document, Facts, ItemSettings, Key, KeyState, Name, Record, Revision};

use crate::damage::Missing;
use crate::duplicate::Neighbour;
use crate::tail::Tail;
use crate::totals::{Leg, Span};
use crate::valuation::{ItemHistory, ItemTail};

/// Each field is answered by the field of the same name in [`Loaded`]. Most are empty most of the time.
#[derive(Debug, Default, PartialEq)]
pub struct Needs<'a> {
    /// For each of these documents, every content of its highest revision and of the given one.
    pub documents: Vec<(&'a Name, Revision)>,
    /// For each of these sorted ids, its highest revision and every one from the given revision up. A store answers
    /// [`Self::revisions_with`] in its place.
    pub revisions: Vec<(&'a Name, Revision)>,
    /// Which of those movements and documents have their highest revision from a revert.
    pub reverted: bool,
    /// The records of other ids that may have the same content as this id's applying record.
    pub neighbours: Option<&'a Name>,
    /// Which of these raw texts quarantine holds already.
    pub quarantined: Vec<&'a str>,
    /// Each key's row and its last so many pages.
    pub tails: Vec<(Key, usize)>,
    /// The legs that apply on those days.
    pub legs: Vec<(Key, Span)>,
    pub conflicts: Vec<ConflictsWanted>,
    pub histories: Vec<Key>,
    pub item_logs: Vec<&'a Name>,
    pub item_tails: Vec<PagesWanted>,
    pub item_histories: Vec<HistoryWanted>,
    /// The keys that any stored revision of these ids names.
    pub mentions: Vec<&'a Name>,
    /// Whether any of the ledger's records or settings are missing. This counts them all, so it is asked rarely.
    pub census: bool,
}

impl Needs<'_> {
    /// `revisions`, and the highest revision of each line of the loaded documents, which may have to be withdrawn.
    pub fn revisions_with<'b>(&'b self, documents: &'b [Document]) -> Vec<(&'b Name, Revision)> {
        let lines = documents.iter().flat_map(|document| &document.lines);
        let mut wanted = self.revisions.clone();
        wanted.extend(lines.map(|line| (&line.id, Revision::LAST)));
        wanted.sort();
        wanted.dedup_by_key(|(id, _)| *id);
        wanted
    }
}

#[derive(Debug, Default)]
pub struct Loaded {
    /// Each once.
    pub documents: Vec<Document>,
    pub revisions: Vec<Record>,
    pub reverted_movements: Vec<Reversal>,
    pub reverted_documents: Vec<Reversal>,
    pub neighbours: Vec<Neighbour>,
    pub quarantined: BTreeSet<String>,
    /// One for each key asked, new ones too.
    pub tails: Vec<(Key, Tail)>,
    /// One for each span asked.
    pub legs: Vec<(Key, Span, Vec<Leg>)>,
    pub conflicts: Vec<(Key, Vec<Name>)>,
    pub histories: Vec<(Key, History)>,
    /// One for each item asked, new ones too.
    pub item_logs: Vec<(Name, ItemLog)>,
    pub item_tails: Vec<(Name, ItemTail)>,
    pub item_histories: Vec<(Name, ItemHistory)>,
    pub mentions: Vec<Mention>,
    pub census: Missing,
}

/// Up to `limit` of the sorted ids whose conflicts block a key, starting at `from`.
#[derive(Debug, PartialEq)]
pub struct ConflictsWanted {
    pub key: Key,
    pub from: Name,
    pub limit: usize,
}

/// What the ledger knows of a key apart from its row and its pages.
#[derive(Debug)]
pub struct History {
    /// Its state as the stored settings and records have it.
    pub recorded: KeyState,
    /// Its facts as its events have stated them.
    pub published: Facts,
    /// An admin has accepted the loss of some of those events, and no rerun has made up for them yet.
    pub lacks_events: bool,
}

/// What the log says of an item, as far as that bears on new settings.
#[derive(Debug, Default)]
pub struct ItemLog {
    pub settings: Option<ItemSettings>,
    /// The first day that a record of it names, or with opening stock, the first day of all.
    pub first_day: Option<Day>,
}

/// An item's row, and up to `count` pages from the one with the day `from`. Any answer with that page will do.
#[derive(Clone, Debug, PartialEq)]
pub struct PagesWanted {
    pub item: Name,
    pub from: Day,
    pub count: usize,
}

#[derive(Debug, PartialEq)]
pub struct HistoryWanted {
    pub item: Name,
    /// With what its events have stated.
    pub published: bool,
}

#[derive(Debug)]
pub struct Mention {
    pub id: Name,
    pub key: Key,
    pub is_blocked: bool,
}

/// What reverts have done to a movement or a document.
#[derive(Clone, Debug)]
pub struct Reversal {
    pub id: Name,
    /// The last revision that a revert wrote.
    pub revision: Revision,
    /// The highest revision that is neither a revert nor reverted.
    pub standing: Option<Revision>,
}
