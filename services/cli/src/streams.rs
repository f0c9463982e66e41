//! Reads streamed replies piece by piece, and notices when one was cut.

use std::io;
use std::pin::Pin;

use anyhow::{Context, bail, ensure};
use futures_util::TryStreamExt;
use refold_api::stream::{CUT_LINE, count_line};
use refold_protocol::{
    Change, Damage, Document, Facts, HistoryHeader, HistoryLine, ItemFacts, Key, Position, Record, SnapshotLine,
    StoredItemSettings, StoredSettings,
};
use serde::de::DeserializeOwned;
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncSeekExt, BufReader};
use tokio_util::io::StreamReader;

struct Lines {
    name: &'static str,
    text: Pin<Box<dyn AsyncBufRead + Send>>,
    line: Vec<u8>,
    read: u64,
}

impl Lines {
    fn new(name: &'static str, response: reqwest::Response) -> Self {
        let chunks = response.bytes_stream().map_err(|error| io::Error::other(error.without_url()));
        Self { name, text: Box::pin(StreamReader::new(chunks)), line: Vec::new(), read: 0 }
    }

    fn cut_short(&self) -> String {
        format!("the {} was cut short", self.name)
    }

    /// Reads a whole line into `self.line`. False if the reply has ended instead.
    async fn advance(&mut self) -> anyhow::Result<bool> {
        self.line.clear();
        let length = self.text.read_until(b'\n', &mut self.line).await.with_context(|| self.cut_short())?;
        if length == 0 {
            return Ok(false);
        }
        ensure!(self.line.ends_with(b"\n") && self.line != CUT_LINE.as_bytes(), self.cut_short());
        self.read += 1;
        Ok(true)
    }

    async fn next<T: DeserializeOwned>(&mut self) -> anyhow::Result<T> {
        ensure!(self.advance().await?, self.cut_short());
        serde_json::from_slice(&self.line)
            .with_context(|| format!("line {} of the {} cannot be read", self.read, self.name))
    }

    fn check_count(&self, count: u64) -> anyhow::Result<()> {
        let before = self.read - 1;
        ensure!(count == before, "the {} has {before} lines, and says it has {count}", self.name);
        Ok(())
    }
}

/// A list as CSV, which was asked to end with its count line.
pub struct Csv {
    lines: Lines,
    /// A consumer of the first release sends none.
    has_count_line: bool,
    /// The last line ended within a quoted cell, so the next is that cell's text.
    is_within_cell: bool,
}

impl Csv {
    pub fn open(response: reqwest::Response) -> Self {
        let has_count_line = response.headers().contains_key("preference-applied");
        Self { lines: Lines::new("export", response), has_count_line, is_within_cell: false }
    }

    /// The header, then each row, and `None` in place of the count line.
    pub async fn next(&mut self) -> anyhow::Result<Option<&[u8]>> {
        let lines_before = self.lines.read;
        if !self.lines.advance().await? {
            ensure!(!self.has_count_line, self.lines.cut_short());
            return Ok(None);
        }
        let line = self.lines.line.as_slice();
        let is_count_line =
            !self.is_within_cell && line.starts_with(b"#") && line == count_line(lines_before).as_bytes();
        self.is_within_cell ^= line.iter().filter(|byte| **byte == b'"').count() % 2 == 1;
        Ok((!is_count_line).then_some(line))
    }
}

pub struct History {
    pub header: HistoryHeader,
    lines: Lines,
    /// The line that ended the last piece.
    ahead: Option<HistoryLine>,
}

pub enum Piece {
    Settings(StoredSettings),
    ItemSettings(StoredItemSettings),
    /// All the contents of one document, by revision.
    Document(Vec<Document>),
    /// All the records of one id, by revision. The lines of documents come this way too.
    Movement(Vec<Record>),
}

impl History {
    pub async fn open(response: reqwest::Response) -> anyhow::Result<Self> {
        let mut lines = Lines::new("history", response);
        let HistoryLine::Ledger(header) = lines.next().await? else { bail!("the history has no header") };
        Ok(Self { header, lines, ahead: None })
    }

    /// The next line as it came, for a reader that needs to know each record's commit. `None` after the last.
    pub async fn next_line(&mut self) -> anyhow::Result<Option<HistoryLine>> {
        match self.lines.next().await? {
            HistoryLine::Count { count } => self.lines.check_count(count).map(|()| None),
            line => Ok(Some(line)),
        }
    }

    pub async fn next(&mut self) -> anyhow::Result<Option<Piece>> {
        let mut records: Vec<Record> = Vec::new();
        loop {
            let line = match self.ahead.take() {
                Some(line) => line,
                None => self.lines.next().await?,
            };
            let id = records.first().map(|first| &first.id);
            match (line, id) {
                (HistoryLine::Record(stored), Some(id)) if stored.record.id < *id => {
                    bail!("the history's records are out of order")
                }
                (HistoryLine::Record(stored), id) if id.is_none_or(|id| stored.record.id == *id) => {
                    records.push(stored.record.try_into()?);
                }
                (line, Some(_)) => {
                    self.ahead = Some(line);
                    return Ok(Some(Piece::Movement(records)));
                }
                (HistoryLine::Settings(settings), None) => return Ok(Some(Piece::Settings(settings))),
                (HistoryLine::ItemSettings(settings), None) => return Ok(Some(Piece::ItemSettings(settings))),
                (HistoryLine::Document(first), None) => return self.rest_of_document((*first).try_into()?).await,
                (HistoryLine::Count { count }, None) => return self.lines.check_count(count).map(|()| None),
                (_, None) => bail!("the history has two headers"),
            }
        }
    }

    async fn rest_of_document(&mut self, first: Document) -> anyhow::Result<Option<Piece>> {
        let mut contents = vec![first];
        loop {
            match self.lines.next().await? {
                HistoryLine::Document(next) if next.header.id == contents[0].header.id => {
                    contents.push((*next).try_into()?);
                }
                line => {
                    self.ahead = Some(line);
                    return Ok(Some(Piece::Document(contents)));
                }
            }
        }
    }
}

pub struct Snapshot {
    pub position: Position,
    lines: Lines,
    ahead: Option<SnapshotLine>,
}

/// What a snapshot says of one key, or of one item under the location `*`.
pub struct KeyFacts<F = Facts> {
    pub key: Key,
    pub facts: F,
    pub damage: Option<Damage>,
}

impl<F: Default> KeyFacts<F> {
    pub fn empty(key: Key) -> Self {
        Self { key, facts: F::default(), damage: None }
    }
}

/// The two parts of a snapshot, in their order.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Section {
    Keys,
    Items,
}

impl Snapshot {
    pub async fn open(response: reqwest::Response) -> anyhow::Result<Self> {
        let mut lines = Lines::new("snapshot", response);
        let SnapshotLine::Position(position) = lines.next().await? else { bail!("the snapshot has no position") };
        Ok(Self { position, lines, ahead: None })
    }

    /// Takes the rest to a temporary file, so that the service is not kept waiting with a transaction open.
    pub async fn spool(&mut self) -> anyhow::Result<()> {
        let mut file = tokio::fs::File::from_std(tempfile::tempfile()?);
        tokio::io::copy_buf(&mut self.lines.text, &mut file).await.context("the snapshot was cut short")?;
        file.rewind().await?;
        self.lines.text = Box::pin(BufReader::with_capacity(1 << 20, file));
        Ok(())
    }

    /// The next key. `None` where the items begin.
    pub async fn next(&mut self) -> anyhow::Result<Option<KeyFacts>> {
        self.next_in(Section::Keys, Facts::apply).await
    }

    /// The next item, once all the keys have been read.
    pub async fn next_item(&mut self) -> anyhow::Result<Option<KeyFacts<ItemFacts>>> {
        self.next_in(Section::Items, |facts: &mut ItemFacts, change| facts.apply_all([change])).await
    }

    async fn next_in<F: Default>(
        &mut self,
        section: Section,
        apply: impl Fn(&mut F, Change),
    ) -> anyhow::Result<Option<KeyFacts<F>>> {
        let mut current: Option<KeyFacts<F>> = None;
        loop {
            let line = match self.ahead.take() {
                Some(line) => line,
                None => self.lines.next().await?,
            };
            let subject = match &line {
                SnapshotLine::Fact(fact) if fact.kind.is_of_item() => Some((Section::Items, &fact.key)),
                SnapshotLine::Fact(fact) => Some((Section::Keys, &fact.key)),
                SnapshotLine::Damaged(damage) => Some((Section::Keys, &damage.key)),
                SnapshotLine::DamagedItem(damage) => Some((Section::Items, &damage.key)),
                SnapshotLine::Count { count } => self.lines.check_count(*count).map(|()| None)?,
                SnapshotLine::Position(_) => bail!("the snapshot has two positions"),
            };
            let is_later = |&(its_section, key): &(Section, &Key)| {
                its_section > section || current.as_ref().is_some_and(|current| *key > current.key)
            };
            let Some((its_section, key)) = subject.filter(|subject| !is_later(subject)) else {
                self.ahead = Some(line);
                return Ok(current);
            };
            let current = current.get_or_insert_with(|| KeyFacts::empty(key.clone()));
            ensure!(its_section == section && current.key == *key, "the snapshot's keys are out of order");
            match line {
                // A fact that lacks its figures is as good as missing, and shows as such.
                SnapshotLine::Fact(fact) => {
                    if let Ok(change) = fact.change() {
                        apply(&mut current.facts, change);
                    }
                }
                SnapshotLine::Damaged(damage) | SnapshotLine::DamagedItem(damage) => current.damage = Some(damage),
                _ => {}
            }
        }
    }
}
