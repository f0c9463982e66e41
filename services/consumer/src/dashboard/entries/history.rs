//! A movement's or a document's revisions, in one shape: a movement is like a document of one line.

use refold_api::ingest::{DocumentHistory, MovementHistory, MovementState};
use refold_protocol::{
    DocumentHeader, FlatRecord, MovementType, Name, Provenance, Revision, StoredDocument, StoredRecord, words,
};

use crate::dashboard::links;
use crate::dashboard::refusal::Refusal;
use crate::dashboard::visit::Visit;
use crate::upstream::segment;

/// A page shows no more, however many there are.
const CONTENTS_KEPT: usize = 100;

words! {
    /// What an entry is.
    pub enum Kind {
        Movement = "movement",
        Document = "document",
    }
}

impl Kind {
    pub fn api_path(self, id: &str) -> String {
        format!("/{self}s/{}", segment(id))
    }

    /// `action` is empty for the entry's own page.
    pub fn page(self, visit: &Visit, action: &str, id: &str) -> String {
        links::to(visit, &format!("/{self}{action}"), &[("id", id)])
    }
}

pub struct History {
    pub kind: Kind,
    pub id: Name,
    /// The highest.
    pub revision: Revision,
    pub state: MovementState,
    /// The last ones, from the lowest revision up. A cancel has no lines.
    pub contents: Vec<StoredDocument>,
    pub has_earlier: bool,
}

impl History {
    pub async fn load(visit: &Visit, kind: Kind, id: &Name) -> Result<Self, Refusal> {
        let mut contents = Vec::new();
        let mut has_earlier = false;
        let mut cursor = None;
        loop {
            let call = visit.ingest()?.get(&kind.api_path(id.as_str())).query_if("cursor", cursor);
            let page: DocumentHistory = match kind {
                Kind::Movement => as_document(call.read().await?),
                Kind::Document => call.read().await?,
            };
            contents.extend(page.revisions);
            has_earlier |= contents.len() > CONTENTS_KEPT;
            contents.drain(..contents.len().saturating_sub(CONTENTS_KEPT));
            cursor = page.next;
            if cursor.is_none() {
                return Ok(Self {
                    kind,
                    id: page.id,
                    revision: page.revision,
                    state: page.state,
                    contents,
                    has_earlier,
                });
            }
        }
    }

    /// Each content of the highest revision, with its place among all. Several are a conflict.
    pub fn highest(&self) -> impl Iterator<Item = (usize, &StoredDocument)> {
        self.contents.iter().enumerate().filter(|(_, content)| content.header.revision == self.revision)
    }

    /// What a form starts from: the chosen content, or else the last that is no cancel.
    pub fn to_edit(&self, chosen: Option<usize>) -> Option<&StoredDocument> {
        let chosen = chosen.and_then(|place| self.contents.get(place));
        chosen.into_iter().chain(self.contents.iter().rev()).find(|content| !content.lines.is_empty())
    }
}

fn as_document(MovementHistory { id, revision, state, revisions, next }: MovementHistory) -> DocumentHistory {
    let revisions = revisions.into_iter().map(|StoredRecord { record, receipt, .. }| one_line(record, receipt));
    DocumentHistory { id, revision, state, lines: Vec::new(), revisions: revisions.collect(), next }
}

fn one_line(record: FlatRecord, receipt: Provenance) -> StoredDocument {
    let FlatRecord { id, revision, occurred_at, day, source, reference, note, .. } = record.clone();
    let lines = if record.kind == MovementType::Cancel { Vec::new() } else { vec![record] };
    StoredDocument {
        header: DocumentHeader { id, revision, occurred_at, day, source, reference, note },
        lines,
        receipt,
    }
}
