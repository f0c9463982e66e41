//! Reruns and quarantine.

use std::fmt;
use std::str::FromStr;

use refold_protocol::{Commit, Day, FieldError, Instant, Name, words};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

words! {
    /// How deep a rerun goes.
    pub enum RerunAction {
        Recompute = "recompute",
        Rebuild = "rebuild",
        Duplicate = "duplicate",
    }
}

words! {
    /// Where a rerun stands.
    pub enum RerunState {
        Pending = "pending",
        Running = "running",
        Done = "done",
        Dead = "dead",
        Dismissed = "dismissed",
    }
}

#[cfg(feature = "postgres")]
refold_protocol::sql_words!(RerunAction, RerunState);

/// The id of a rerun or a quarantine entry. It is text, like every id that an event's `cause` can hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[cfg_attr(feature = "postgres", derive(sqlx::Type))]
#[serde(into = "String", try_from = "String")]
#[schema(value_type = String, examples("1"))]
#[cfg_attr(feature = "postgres", sqlx(transparent))]
pub struct Serial(pub i64);

impl From<Serial> for String {
    fn from(serial: Serial) -> Self {
        serial.to_string()
    }
}

impl TryFrom<String> for Serial {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        i64::from_str(&text).map(Self).map_err(|_| "the id is not a whole number".to_owned())
    }
}

impl fmt::Display for Serial {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct RerunInput {
    pub action: RerunAction,
    /// Every item unless given.
    pub item: Option<Name>,
    /// Every location unless given.
    pub location: Option<Name>,
    /// The beginning unless given.
    pub from: Option<Day>,
    /// For `duplicate`: the id to cancel.
    pub movement: Option<Name>,
    pub reason: Option<String>,
    /// For `duplicate`: cancel the movement even if its twins are all cancelled already.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub force: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct RerunDismissal {
    pub reason: Option<String>,
}

/// "Redo this key from this day, this deep."
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Rerun {
    pub id: Serial,
    pub state: RerunState,
    pub action: RerunAction,
    pub item: Name,
    pub location: Name,
    /// Null means from the beginning.
    pub from: Option<Day>,
    /// The movement that a `duplicate` cancelled.
    pub movement: Option<Name>,
    pub reason: Option<String>,
    /// The name of the token that asked for it.
    pub sender: Option<String>,
    pub requested_at: Instant,
    /// Later requests for the key that were merged into this one while it waited.
    pub merged: Vec<MergedRerun>,
    pub attempts: i32,
    /// Why the last attempt failed.
    pub error: Option<String>,
    pub finished_at: Option<Instant>,
    /// The commit that holds its results.
    #[schema(value_type = Option<i64>)]
    pub commit: Option<Commit>,
    /// How many facts it changed: 0 when the data was sound.
    pub events: Option<i64>,
    /// The first day of the locked period on which it changed a fact, if it did.
    pub locked_day_changed: Option<Day>,
    pub dismissed_by: Option<String>,
    pub dismissed_reason: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct MergedRerun {
    pub action: RerunAction,
    pub from: Option<Day>,
    pub movement: Option<Name>,
    pub reason: Option<String>,
    pub sender: Option<String>,
    pub requested_at: Instant,
}

#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct RerunsQueued {
    /// One for each key, up to 10,000.
    pub data: Vec<Rerun>,
    /// How many there are in all.
    pub count: i64,
}

/// An invalid record that was set aside. It counts for nothing: send it again, corrected, and dismiss this.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Quarantined {
    pub id: Serial,
    /// The record as it was sent.
    pub raw: String,
    pub errors: Vec<FieldError>,
    #[schema(value_type = i64)]
    pub commit: Commit,
    pub received_at: Instant,
    pub sender: Option<String>,
    pub dismissed_at: Option<Instant>,
    pub dismissed_by: Option<String>,
    pub dismissed_reason: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct QuarantineDismissal {
    pub reason: String,
}
