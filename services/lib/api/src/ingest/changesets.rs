//! Changesets, and reverting one.

use refold_protocol::{Commit, Instant, Key, Name, words};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Written;

/// The writes that were sent under one name.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Changeset {
    pub name: Name,
    #[schema(value_type = i64)]
    pub first_commit: Commit,
    #[schema(value_type = i64)]
    pub last_commit: Commit,
    pub first_committed_at: Option<Instant>,
    pub last_committed_at: Option<Instant>,
    /// How many it stored, without the lines of documents.
    pub records: i64,
    pub documents: i64,
    pub settings: i64,
    /// The token that sent its first write.
    #[schema(required)]
    pub sender: Option<String>,
    /// For a revert: the changeset that it puts back, and why.
    #[schema(required)]
    pub reverts: Option<Name>,
    #[schema(required)]
    pub reason: Option<String>,
    /// Its latest revert.
    #[schema(required)]
    pub reverted_by: Option<Name>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct RevertInput {
    /// Kept with the revert, and as the note of each cancel.
    pub reason: String,
    /// Leaves alone whatever has been changed again since, and reverts the rest.
    pub skip_changed: Option<bool>,
}

/// What a revert put back. A repeat finds nothing left to do.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Reverted {
    #[serde(flatten)]
    pub written: Written,
    /// The revert is a changeset itself, of this name.
    pub changeset: Name,
    pub movements: u64,
    pub documents: u64,
    pub settings: u64,
    /// With `skip_changed`: the first 1,000.
    pub skipped: Vec<ChangedSince>,
    pub skipped_count: u64,
}

words! {
    /// What a changeset can touch.
    pub enum SubjectKind {
        Movement = "movement",
        Document = "document",
        Settings = "settings",
        ItemSettings = "item_settings",
    }
}

/// Something that has been changed again since the changeset.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct ChangedSince {
    pub kind: SubjectKind,
    /// Of a movement or a document.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<Name>,
    /// Of a key's settings, or with the location `*`, of an item's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key: Option<Key>,
}
