//! Reverting a changeset: what to write so that a movement, a document or some settings stand as they did before it.

use std::fmt;

use refold_protocol::{
    Document, Incoming, IncomingDocument, ItemPatch, ItemSettings, Key, Name, Record, Revision, Settings, SettingsPatch,
};

/// One stored content of a thing that the changeset touched.
#[derive(Clone, Debug)]
pub struct Version<T> {
    pub content: T,
    pub author: Author,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Author {
    /// The changeset that is being reverted.
    Changeset,
    /// An earlier revert of it.
    OwnRevert,
    /// A revert of another changeset.
    OtherRevert,
    Other,
}

#[derive(Debug)]
pub enum Plan {
    /// It stands as it did before, or was put back already.
    Leave,
    /// Somebody else has changed it again.
    ChangedSince(Subject),
    PutBack(Undo),
}

/// What puts one thing back, and how that thing stood when this was planned. Several contents restore a conflict.
#[derive(Clone, Debug)]
pub enum Undo {
    Movement { id: Name, highest: Revision, contents_now: usize, records: Vec<Incoming> },
    Document { id: Name, highest: Revision, contents_now: usize, lines_now: usize, contents: Vec<IncomingDocument> },
    Settings { current: Settings, patch: Box<SettingsPatch> },
    Item { current: ItemSettings, patch: Box<ItemPatch> },
}

#[derive(Clone, Debug, PartialEq)]
pub enum Subject {
    Movement(Name),
    Document(Name),
    Settings(Key),
    Item(Name),
}

impl Plan {
    /// Takes all the records of one id, in the order of their commits. A cancel carries the reason as its note.
    pub fn of_movement(versions: &[Version<Record>], reason: &str) -> Self {
        let id = versions[0].content.id.clone();
        let note = Some(reason.to_owned());
        let absent = Record { note, ..Record::cancel(id.clone(), Revision::FIRST) };
        let (highest, before) = match judge(versions, |_, record| record.revision, &absent, Record::same_content) {
            Verdict::Leave => return Self::Leave,
            Verdict::ChangedSince => return Self::ChangedSince(Subject::Movement(id)),
            Verdict::PutBack { highest, before } => (highest, before),
        };
        let Some(revision) = highest.next() else { return Self::ChangedSince(Subject::Movement(id)) };
        let again = |record: &Record| Incoming { record: Record { revision, ..record.clone() }, auto_revision: false };
        let contents_now = versions.iter().filter(|version| version.content.revision == highest).count();
        Self::PutBack(Undo::Movement { id, highest, contents_now, records: before.into_iter().map(again).collect() })
    }

    /// Takes all the contents of one document, in the order of their commits.
    pub fn of_document(versions: &[Version<Document>], reason: &str) -> Self {
        let id = versions[0].content.header.id.clone();
        let absent = Document::cancel(id.clone(), Revision::FIRST, Some(reason.to_owned()));
        let (highest, before) = match judge(versions, |_, it| it.header.revision, &absent, Document::same_content) {
            Verdict::Leave => return Self::Leave,
            Verdict::ChangedSince => return Self::ChangedSince(Subject::Document(id)),
            Verdict::PutBack { highest, before } => (highest, before),
        };
        let Some(revision) = highest.next() else { return Self::ChangedSince(Subject::Document(id)) };
        let again =
            |it: &Document| IncomingDocument { document: it.clone().at_revision(revision), auto_revision: false };
        let top = versions.iter().filter(|version| version.content.header.revision == highest);
        let contents_now = top.clone().count();
        let lines_now = top.map(|version| version.content.lines.len()).sum();
        Self::PutBack(Undo::Document {
            id,
            highest,
            contents_now,
            lines_now,
            contents: before.into_iter().map(again).collect(),
        })
    }

    /// Takes all the settings that a key has had, in order.
    pub fn of_settings(key: Key, versions: &[Version<Settings>]) -> Self {
        let absent = Settings::default();
        let (last, before) = match judge(versions, |place, _| place, &absent, Settings::eq) {
            Verdict::Leave => return Self::Leave,
            Verdict::ChangedSince => return Self::ChangedSince(Subject::Settings(key)),
            Verdict::PutBack { highest, before } => (highest, before[0].clone()),
        };
        let patch = Box::new(SettingsPatch::whole(key, before));
        Self::PutBack(Undo::Settings { current: versions[last].content.clone(), patch })
    }

    /// Likewise for an item. `absent` are the settings of one that has been given none.
    pub fn of_item(item: Name, versions: &[Version<ItemSettings>], absent: &ItemSettings) -> Self {
        match judge(versions, |place, _| place, absent, ItemSettings::eq) {
            Verdict::Leave => Self::Leave,
            Verdict::ChangedSince => Self::ChangedSince(Subject::Item(item)),
            Verdict::PutBack { highest, before } => {
                let patch = Box::new(ItemPatch::whole(item, before[0].clone()));
                Self::PutBack(Undo::Item { current: versions[highest].content.clone(), patch })
            }
        }
    }
}

enum Verdict<'a, T, R> {
    Leave,
    ChangedSince,
    PutBack { highest: R, before: Vec<&'a T> },
}

/// The rule for them all. The versions of the highest `rank` count, and `absent` stands for a thing before its first.
fn judge<'a, T, R: Ord + Copy>(
    versions: &'a [Version<T>],
    rank: impl Fn(usize, &T) -> R,
    absent: &'a T,
    is_same: impl Fn(&T, &T) -> bool,
) -> Verdict<'a, T, R> {
    // A stale version never counted, so it is no change by anyone.
    let mut counted: Vec<(R, &Version<T>)> = Vec::new();
    for (place, version) in versions.iter().enumerate() {
        let rank = rank(place, &version.content);
        if counted.last().is_none_or(|(highest, _)| rank >= *highest) {
            counted.push((rank, version));
        }
    }
    let is_by = |author: Author| move |(_, version): &(R, &Version<T>)| version.author == author;
    let Some(last) = counted.iter().rposition(is_by(Author::Changeset)) else { return Verdict::Leave };
    // A name may be used again after its revert. Then only its later writes are left to put back.
    let start = counted[..last].iter().rposition(is_by(Author::OwnRevert)).unwrap_or(0);
    let first = start + counted[start..].iter().position(is_by(Author::Changeset)).unwrap_or(0);

    let standing_after = |count: usize| -> Vec<&'a T> {
        let Some((highest, _)) = counted[..count].last() else { return vec![absent] };
        counted[..count].iter().filter(|(rank, _)| rank == highest).map(|(_, version)| &version.content).collect()
    };
    let are_same = |one: &[&T], other: &[&T]| {
        one.len() == other.len() && one.iter().all(|one| other.iter().any(|other| is_same(one, other)))
    };
    let before = standing_after(first);
    let left = standing_after(last + 1);
    let now = standing_after(counted.len());

    let (highest, latest) = counted[counted.len() - 1];
    let is_as_left = latest.author != Author::Other && are_same(&now, &left);
    let put_back_at = counted[last..].iter().rposition(is_by(Author::OwnRevert));
    let is_others_now = put_back_at.is_some_and(|at| counted[last + at..].iter().any(is_by(Author::Other)));
    let is_interleaved = counted[first..last].iter().any(is_by(Author::Other));
    if is_others_now || latest.author == Author::OwnRevert {
        Verdict::Leave
    } else if is_as_left && !is_interleaved {
        // Also where the content is the same: the source may differ, and an earlier changeset may be reverted next.
        Verdict::PutBack { highest, before }
    } else if put_back_at.is_some() || are_same(&now, &before) {
        Verdict::Leave
    } else {
        Verdict::ChangedSince
    }
}

impl Undo {
    /// At most how many records or settings it stores.
    pub fn size(&self) -> usize {
        match self {
            Self::Movement { records, .. } => records.len(),
            Self::Document { contents, lines_now, .. } => {
                lines_now + contents.iter().map(|it| it.document.lines.len().max(1)).sum::<usize>()
            }
            Self::Settings { .. } | Self::Item { .. } => 1,
        }
    }

    pub fn subject(&self) -> Subject {
        match self {
            Self::Movement { id, .. } => Subject::Movement(id.clone()),
            Self::Document { id, .. } => Subject::Document(id.clone()),
            Self::Settings { patch, .. } => Subject::Settings(patch.key.clone()),
            Self::Item { patch, .. } => Subject::Item(patch.item.clone()),
        }
    }
}

impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Movement(id) => write!(f, "the movement {id:?}"),
            Self::Document(id) => write!(f, "the document {id:?}"),
            Self::Settings(key) => write!(f, "the settings of {key}"),
            Self::Item(item) => write!(f, "the settings of the item {item:?}"),
        }
    }
}
