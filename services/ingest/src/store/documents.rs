//! Documents. Their contents are found first, and then read with their lines, so that a reader can bound how many.

use futures_util::TryStreamExt;
use refold_api::ingest::{DocumentSummary, MovementState};
use refold_platform::http::DayFilter;
use refold_protocol::{
    Commit, Document, DocumentHeader, MAX_RECORDS, MovementType, Name, Provenance, Record, Revision, StoredDocument,
};
use sqlx::{PgConnection, query_file, query_file_as};

use super::records::{ContentRow, occurred_at};
use super::{LedgerId, column};

/// One content of one revision of a document.
#[derive(Clone)]
pub struct ContentId {
    pub id: Name,
    pub revision: Revision,
    pub variant: i32,
    /// How many it has.
    pub lines: i32,
}

/// How many of the first contents can be read at once. There is always room for one.
pub fn at_once(contents: &[ContentId]) -> usize {
    let mut lines = 0;
    let has_room = |content: &&ContentId| {
        lines += content.lines.max(1) as usize;
        lines <= MAX_RECORDS
    };
    contents.iter().take_while(has_room).count().max(1).min(contents.len())
}

/// In the order asked.
pub async fn read(db: &mut PgConnection, ledger: LedgerId, wanted: &[ContentId]) -> sqlx::Result<Vec<StoredDocument>> {
    let mut documents: Vec<StoredDocument> = Vec::with_capacity(wanted.len());
    if wanted.is_empty() {
        return Ok(documents);
    }
    let ids = column(wanted, |content| content.id.as_str());
    let revisions = column(wanted, |content| content.revision.number());
    let variants = column(wanted, |content| content.variant);
    let mut rows = query_file!("sql/documents/contents.sql", ledger, ids as _, &revisions, &variants).fetch(db);
    let mut place = 0;
    while let Some(row) = rows.try_next().await? {
        if row.place != std::mem::replace(&mut place, row.place) {
            let header = DocumentHeader {
                id: row.document,
                revision: row.revision,
                occurred_at: row.document_day.map(|day| occurred_at(row.document_occurred_at, day)),
                day: row.document_day,
                source: row.document_source,
                reference: row.document_reference,
                note: row.document_note,
            };
            let receipt = Provenance {
                commit: row.commit,
                committed_at: row.committed_at,
                sender: row.sender,
                override_reason: row.override_reason,
                changeset: row.changeset,
            };
            documents.push(StoredDocument { header, lines: Vec::new(), receipt });
        }
        if let (Some(id), Some(kind), Some(document)) = (row.id, row.kind, documents.last_mut()) {
            let content = ContentRow {
                id,
                revision: row.revision,
                kind,
                item: row.item,
                location: row.location,
                to_location: row.to_location,
                occurred_at: row.occurred_at,
                day: row.day,
                quantity: row.quantity,
                unit_cost: row.unit_cost,
                cost: row.cost,
            };
            let line = Record { source: row.source, reference: row.reference, note: row.note, ..content.into() };
            document.lines.push(line.into());
        }
    }
    Ok(documents)
}

/// As the engine takes it.
pub fn content(stored: StoredDocument) -> sqlx::Result<Document> {
    stored.try_into().map_err(|invalid| sqlx::Error::Decode(Box::new(invalid)))
}

/// For each document, the contents of its highest revision and of the given one.
pub async fn wanted(
    db: &mut PgConnection,
    ledger: LedgerId,
    wanted: &[(&Name, Revision)],
) -> sqlx::Result<Vec<ContentId>> {
    if wanted.is_empty() {
        return Ok(Vec::new());
    }
    let ids = column(wanted, |(id, _)| id.as_str());
    let revisions = column(wanted, |(_, revision)| revision.number());
    query_file_as!(ContentId, "sql/documents/wanted.sql", ledger, ids as _, &revisions).fetch_all(db).await
}

/// The contents that follow a place, of one document or of all, up to a commit.
pub async fn following(
    db: &mut PgConnection,
    ledger: LedgerId,
    only: Option<&Name>,
    through: Commit,
    after: Option<(&Name, Revision, i32)>,
    limit: i64,
) -> sqlx::Result<Vec<ContentId>> {
    let only = only.map(Name::as_str);
    let (id, revision, variant) =
        after.map_or(("", 0, 0), |(id, revision, variant)| (id.as_str(), revision.number(), variant));
    query_file_as!(ContentId, "sql/documents/following.sql", ledger, only, through, id, revision, variant, limit)
        .fetch_all(db)
        .await
}

#[derive(Default)]
pub struct Selection<'a> {
    pub id: Option<&'a Name>,
    pub source: Option<&'a str>,
    pub reference: Option<&'a str>,
    pub days: DayFilter,
    pub after: Option<Name>,
}

/// Each document's highest revision, by id.
pub fn list<'a>(
    db: &'a mut PgConnection,
    ledger: LedgerId,
    selection: Selection<'a>,
    limit: i64,
) -> impl futures_util::Stream<Item = sqlx::Result<DocumentSummary>> + use<'a> {
    let Selection { id, source, reference, days, after } = selection;
    let id = id.map(Name::as_str);
    let after = after.as_ref().map_or("", Name::as_str);
    let rows = query_file!("sql/documents/list.sql", ledger, id, source, reference, days.from, days.to, after, limit);
    rows.fetch(db).map_ok(|row| DocumentSummary {
        header: DocumentHeader {
            id: row.id,
            revision: row.revision,
            occurred_at: row.day.map(|day| occurred_at(row.occurred_at, day)),
            day: row.day,
            source: row.source,
            reference: row.reference,
            note: row.note,
        },
        state: match (row.variant, row.lines) {
            (1.., _) => MovementState::Conflict,
            (_, 0) => MovementState::Cancelled,
            _ => MovementState::Applied,
        },
        line_count: row.lines,
        receipt: Provenance {
            commit: row.commit,
            committed_at: row.committed_at,
            sender: row.sender,
            override_reason: row.override_reason,
            changeset: row.changeset,
        },
    })
}
