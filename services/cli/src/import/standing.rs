//! How ids stand in the ledger.

use std::collections::HashMap;

use refold_api::ServiceName::Ingest;
use refold_api::ingest::{Found, FoundDocument, FoundMovement, Lookup, MovementState};
use refold_protocol::{Day, Invalid, Name, Record, Revision};

use super::entry::{self, Entry, VANISHED};
use crate::client::Client;

/// The highest revision of a movement or a document.
pub struct Standing {
    pub revision: Revision,
    pub state: MovementState,
    /// As an entry's. A document's is not known.
    pub content: Option<u64>,
    pub day: Option<Day>,
    pub source: Option<String>,
    pub has_vanished: bool,
    /// A document's lines are not known.
    pub has_price: bool,
}

impl Standing {
    fn of_movement(FoundMovement { state, record }: FoundMovement) -> Result<Self, Invalid> {
        let record = Record::try_from(record)?;
        Ok(Self {
            revision: record.revision,
            state,
            content: (state != MovementState::Conflict).then(|| entry::hash(record.content())),
            day: record.day(),
            has_vanished: record.note.as_deref() == Some(VANISHED),
            has_price: record.movement.is_some_and(|movement| movement.price.is_some()),
            source: record.source,
        })
    }

    fn of_document(FoundDocument { state, header }: FoundDocument) -> Self {
        Self {
            revision: header.revision,
            state,
            content: None,
            day: header.day,
            has_vanished: header.note.as_deref() == Some(VANISHED),
            has_price: false,
            source: header.source,
        }
    }

    /// Whether the ledger would call the entry a duplicate, so that it need not be sent.
    pub fn applies(&self, entry: &Entry) -> bool {
        self.content == Some(entry.content) && entry.revision.is_none_or(|revision| revision == self.revision)
    }
}

/// Those of the ids that are stored.
pub async fn look_up(
    client: &Client,
    ids: Vec<Name>,
    are_documents: bool,
) -> anyhow::Result<HashMap<String, Standing>> {
    let lookup = match are_documents {
        true => Lookup { documents: ids, movements: Vec::new() },
        false => Lookup { movements: ids, documents: Vec::new() },
    };
    let Found { movements, documents } = client.post(Ingest, "/lookups").json(&lookup).read_patiently().await?;
    let mut standings = HashMap::new();
    for found in movements {
        standings.insert(found.record.id.to_string(), Standing::of_movement(found)?);
    }
    for found in documents {
        standings.insert(found.header.id.to_string(), Standing::of_document(found));
    }
    Ok(standings)
}
