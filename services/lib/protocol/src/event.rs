//! Events as they travel in JSON.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

use crate::{Cause, Change, Commit, EventType, FactFields, Instant, Key, KeyChanges, Name, Revision, Sequence};

/// What the events of one commit share.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CommitMark {
    pub commit: Commit,
    pub commit_id: Uuid,
    pub committed_at: Instant,
    /// The ledger's last sequence after this commit.
    pub sequence: Sequence,
    pub backfill: bool,
}

/// One changed fact. Keep it only if its `version` is above the one you hold for that fact.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Event {
    #[schema(value_type = i64)]
    pub sequence: Sequence,
    /// The number of the commit that changed the fact.
    #[schema(value_type = i64)]
    pub version: Commit,
    #[serde(rename = "type")]
    pub kind: EventType,
    pub item: Name,
    pub location: Name,
    #[serde(flatten)]
    pub fields: FactFields,
    pub committed_at: Instant,
    pub cause: EventCause,
    /// Present, and true, on the events of a backfill.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub backfill: bool,
}

impl Event {
    pub fn new(mark: &CommitMark, sequence: Sequence, of: &KeyChanges, change: &Change) -> Self {
        Self {
            sequence,
            version: mark.commit,
            kind: change.event_type(),
            item: of.key.item.clone(),
            location: of.key.location.clone(),
            fields: change.into(),
            committed_at: mark.committed_at,
            cause: (&of.cause).into(),
            backfill: mark.backfill,
        }
    }

    /// The events of some keys' changes, numbered from `after` + 1.
    pub fn all(mark: &CommitMark, after: Sequence, keys: &[KeyChanges]) -> impl Iterator<Item = Self> {
        let changes = keys.iter().flat_map(|key| key.changes.iter().map(move |change| (key, change)));
        changes.zip(after + 1..).map(move |((key, change), sequence)| Self::new(mark, sequence, key, change))
    }

    pub fn key(&self) -> Key {
        Key { item: self.item.clone(), location: self.location.clone() }
    }
}

/// Why a fact changed. Where several things in one commit could have changed it, it is one of those.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(as = Cause)]
pub struct EventCause {
    /// Today one of `movement`, `settings`, `rerun`.
    #[schema(value_type = String)]
    pub kind: Cow<'static, str>,
    /// The movement's or the rerun's id.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<Name>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub revision: Option<Revision>,
}

impl From<&Cause> for EventCause {
    fn from(cause: &Cause) -> Self {
        let (kind, id, revision) = match cause {
            Cause::Movement { id, revision } => ("movement", Some(id.clone()), Some(*revision)),
            Cause::Settings => ("settings", None, None),
            Cause::Rerun { id } => ("rerun", Some(Name::stored(&id.to_string())), None),
        };
        Self { kind: kind.into(), id, revision }
    }
}
