//! Documents: sets of movements, such as a delivery note, that are only ever revised whole.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Day, Name, OccurredAt, Record, Revision};

/// One complete revision of a document. One without lines is a cancellation.
#[derive(Clone, Debug, PartialEq)]
pub struct Document {
    pub header: DocumentHeader,
    /// Each has the document's revision, and an id made by [`Name::line`]. No line is a cancel.
    pub lines: Vec<Record>,
}

/// A document's revision without its lines.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct DocumentHeader {
    pub id: Name,
    pub revision: Revision,
    /// A cancellation need not have one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub occurred_at: Option<OccurredAt>,
    /// The date of `occurred_at` in the ledger's zone.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub day: Option<Day>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reference: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
}

impl Document {
    pub fn cancel(id: Name, revision: Revision, note: Option<String>) -> Self {
        let header = DocumentHeader { id, revision, occurred_at: None, day: None, source: None, reference: None, note };
        Self { header, lines: Vec::new() }
    }

    /// The same content as another revision.
    pub fn at_revision(mut self, revision: Revision) -> Self {
        self.header.revision = revision;
        for line in &mut self.lines {
            line.revision = revision;
        }
        self
    }

    /// Whether both have the same labels with the same contents, in whatever order.
    pub fn same_content(&self, other: &Self) -> bool {
        if self.lines.len() != other.lines.len() {
            return false;
        }
        let by_id: HashMap<&Name, &Record> = self.lines.iter().map(|line| (&line.id, line)).collect();
        other.lines.iter().all(|line| by_id.get(&line.id).is_some_and(|own| own.same_content(line)))
    }
}
