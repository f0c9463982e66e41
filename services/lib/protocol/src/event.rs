//! Events as they travel in JSON.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

use crate::{
    Cause, Change, Commit, Day, EventType, Figures, Instant, Invalid, Key, KeyChanges, KeyState, Name, Quantity,
    Revision, Sequence, Settings, Status, ThresholdChange,
};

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

/// What is said about a fact. Which fields are present depends on its kind.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct FactFields {
    /// Of a balance, an alert or a recovery.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub day: Option<Day>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub close: Option<Quantity>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<Status>,
    /// The sorted ids of the movements that block the key: the first 50.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub conflicts: Option<Vec<Name>>,
    /// How many movements block the key.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub conflict_count: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub opening: Option<Quantity>,
    /// Null means none.
    #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "present")]
    #[schema(value_type = Option<Quantity>)]
    pub threshold: Option<Option<Quantity>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub threshold_changes: Option<Vec<ThresholdChange>>,
}

fn present<'de, D: serde::Deserializer<'de>>(from: D) -> Result<Option<Option<Quantity>>, D::Error> {
    Option::deserialize(from).map(Some)
}

impl From<&Change> for FactFields {
    fn from(change: &Change) -> Self {
        use Change::*;
        let figures = |day, figures: &Figures| Self {
            day,
            close: Some(figures.close),
            threshold: Some(figures.threshold),
            ..Self::default()
        };
        match change {
            BalanceStated(day, close) => Self { day: Some(*day), close: Some(*close), ..Self::default() },
            BalanceWithdrawn(day) | AlertWithdrawn(day) | RecoveryWithdrawn(day) => {
                Self { day: Some(*day), ..Self::default() }
            }
            AlertRaised(day, of) | AlertRestated(day, of) | RecoveryStated(day, of) => figures(Some(*day), of),
            ShortageOpened(of) | ShortageClosed(of) => figures(None, of),
            KeyBlocked(state) | KeyUnblocked(state) | KeyStated(state) => Self {
                status: Some(state.status()),
                conflicts: Some(state.conflicts.clone()),
                conflict_count: Some(state.conflict_count),
                opening: Some(state.settings.opening),
                threshold: Some(state.settings.threshold),
                threshold_changes: Some(state.settings.threshold_changes.clone()),
                ..Self::default()
            },
        }
    }
}

impl FactFields {
    /// Reads the fields as the change that an event of this type carries.
    pub fn change(&self, kind: EventType) -> Result<Change, Invalid> {
        let lacks = |field| Invalid::new("required", format!("{kind} needs `{field}`"));
        let day = || self.day.ok_or_else(|| lacks("day"));
        let close = || self.close.ok_or_else(|| lacks("close"));
        let threshold = self.threshold.flatten();
        let figures = || close().map(|close| Figures { close, threshold });
        let state = || {
            let opening = self.opening.ok_or_else(|| lacks("opening"))?;
            let threshold_changes = self.threshold_changes.clone().unwrap_or_default();
            let settings = Settings { opening, threshold, threshold_changes };
            let conflicts = self.conflicts.clone().unwrap_or_default();
            Ok::<_, Invalid>(Box::new(KeyState::new(settings, conflicts, self.conflict_count)))
        };
        Ok(match kind {
            EventType::BalanceStated => Change::BalanceStated(day()?, close()?),
            EventType::BalanceWithdrawn => Change::BalanceWithdrawn(day()?),
            EventType::AlertRaised => Change::AlertRaised(day()?, figures()?),
            EventType::AlertRestated => Change::AlertRestated(day()?, figures()?),
            EventType::AlertWithdrawn => Change::AlertWithdrawn(day()?),
            EventType::RecoveryStated => Change::RecoveryStated(day()?, figures()?),
            EventType::RecoveryWithdrawn => Change::RecoveryWithdrawn(day()?),
            EventType::ShortageOpened => Change::ShortageOpened(figures()?),
            EventType::ShortageClosed => Change::ShortageClosed(figures()?),
            EventType::KeyBlocked => Change::KeyBlocked(state()?),
            EventType::KeyUnblocked => Change::KeyUnblocked(state()?),
            EventType::KeyStated => Change::KeyStated(state()?),
        })
    }
}
