//! Puts a ledger's history, which comes by id, back into the order of its commits.

use std::cmp::Ordering;

use itertools::Itertools;
use refold_protocol::{
    Commit, DocumentInput, HistoryHeader, HistoryLine, Incoming, IncomingDocument, ItemInput, ItemPatch, RecordInput,
    SettingsInput, SettingsPatch, StoredDocument, StoredItemSettings, StoredRecord, StoredSettings,
};
use serde::{Deserialize, Serialize};

use crate::show::count;
use crate::sorter::{Sortable, Sorter};
use crate::streams::History;

/// The order within one commit. A commit may need several requests, and a key that it blocks must freeze as it stood
/// before that commit, so whatever can block a key goes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Part {
    /// A record of an id that has several contents under some revision.
    ContestedRecord,
    ContestedDocument,
    Record,
    Document,
    Settings,
    ItemSettings,
}

impl Part {
    pub fn path(self) -> &'static str {
        match self {
            Self::ContestedRecord | Self::Record => "/movements",
            Self::ContestedDocument | Self::Document => "/documents",
            Self::Settings => "/keys",
            Self::ItemSettings => "/items",
        }
    }

    pub fn is_settings(self) -> bool {
        matches!(self, Self::Settings | Self::ItemSettings)
    }
}

/// A record, a document or a key's or an item's settings, ready to be sent.
#[derive(Serialize, Deserialize)]
pub struct Line {
    pub commit: Commit,
    pub part: Part,
    /// Keeps the history's order otherwise.
    number: u64,
    pub json: String,
}

impl Line {
    fn by_commit(&self, other: &Self) -> Ordering {
        (self.commit, self.part, self.number).cmp(&(other.commit, other.part, other.number))
    }
}

impl Sortable for Line {
    fn size(&self) -> usize {
        size_of::<Self>() + self.json.len()
    }
}

pub struct Input {
    pub header: HistoryHeader,
    pub lines: Sorter<Line>,
    records: i64,
    settings: i64,
}

impl Input {
    pub async fn read(mut history: History) -> anyhow::Result<Self> {
        let header = history.header.clone();
        let mut input = Self { header, lines: Sorter::new(Line::by_commit), records: 0, settings: 0 };
        let mut movement: Vec<StoredRecord> = Vec::new();
        let mut document: Vec<StoredDocument> = Vec::new();
        while let Some(line) = history.next_line().await? {
            match line {
                HistoryLine::Settings(stored) => input.add_settings(stored)?,
                HistoryLine::ItemSettings(stored) => input.add_item_settings(stored)?,
                HistoryLine::Document(stored) => {
                    if document.first().is_some_and(|first| first.header.id != stored.header.id) {
                        input.add_document(std::mem::take(&mut document))?;
                    }
                    document.push(*stored);
                }
                // Sending its document makes it again.
                HistoryLine::Record(stored) if stored.record.id.is_line() => input.records += 1,
                HistoryLine::Record(stored) => {
                    if movement.first().is_some_and(|first| first.record.id != stored.record.id) {
                        input.add_movement(std::mem::take(&mut movement))?;
                    }
                    movement.push(*stored);
                }
                _ => anyhow::bail!("the history has two headers"),
            }
        }
        input.add_document(document)?;
        input.add_movement(movement)?;
        Ok(input)
    }

    /// Says where the history differs from what the ledger counted in.
    pub fn missing(&self) -> Vec<String> {
        let header = &self.header;
        let counts = [
            ("record", header.records - header.lost_records, self.records),
            ("setting", header.settings - header.lost_settings, self.settings),
        ];
        let unequal = counts.into_iter().filter(|(_, stored, found)| stored != found);
        let describe = |(noun, stored, found)| {
            format!("history is missing or was altered: the ledger stored {} and has {found}", count(stored, noun))
        };
        unequal.map(describe).collect()
    }

    /// Takes all the records of one id, by revision.
    fn add_movement(&mut self, records: Vec<StoredRecord>) -> anyhow::Result<()> {
        let is_contested = !records.iter().map(|stored| stored.record.revision).all_unique();
        let part = if is_contested { Part::ContestedRecord } else { Part::Record };
        for stored in records {
            let record = RecordInput::from(Incoming { record: stored.record.try_into()?, auto_revision: false });
            self.add(stored.receipt.commit, part, &record)?;
            self.records += 1;
        }
        Ok(())
    }

    /// Takes all the contents of one document, by revision.
    fn add_document(&mut self, contents: Vec<StoredDocument>) -> anyhow::Result<()> {
        let is_contested = !contents.iter().map(|stored| stored.header.revision).all_unique();
        let part = if is_contested { Part::ContestedDocument } else { Part::Document };
        for stored in contents {
            let commit = stored.receipt.commit;
            let incoming = IncomingDocument { document: stored.try_into()?, auto_revision: false };
            self.add(commit, part, &DocumentInput::from(incoming))?;
        }
        Ok(())
    }

    fn add_settings(&mut self, stored: StoredSettings) -> anyhow::Result<()> {
        let complete = SettingsInput::from(SettingsPatch::whole(stored.key, stored.settings));
        self.settings += 1;
        self.add(stored.receipt.commit, Part::Settings, &complete)
    }

    fn add_item_settings(&mut self, stored: StoredItemSettings) -> anyhow::Result<()> {
        let complete = ItemInput::from(ItemPatch::whole(stored.item, stored.settings));
        self.settings += 1;
        self.add(stored.receipt.commit, Part::ItemSettings, &complete)
    }

    fn add(&mut self, commit: Commit, part: Part, body: &impl Serialize) -> anyhow::Result<()> {
        let json = serde_json::to_string(body)? + "\n";
        Ok(self.lines.push(Line { commit, part, number: self.lines.len, json })?)
    }
}
