//! Which events a subscription wants.

use std::collections::BTreeSet;

use refold_protocol::{EventType, Invalid, Key, Name};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// An empty list lets everything through.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Filter {
    /// Event types, or patterns such as `alert.*`.
    pub types: Vec<String>,
    #[schema(value_type = Vec<Name>)]
    pub items: BTreeSet<Name>,
    /// `*` lets through the events of whole items: `value.*` and `item.stated`.
    #[schema(value_type = Vec<Name>)]
    pub locations: BTreeSet<Name>,
    /// Drops a backfill's `alert.raised` and `recovery.stated`, but never a withdrawal.
    pub skip_backfill: bool,
}

impl Filter {
    pub fn wants_key(&self, key: &Key) -> bool {
        let admits = |names: &BTreeSet<Name>, name| names.is_empty() || names.contains(name);
        admits(&self.items, &key.item) && admits(&self.locations, &key.location)
    }

    pub fn wants_type(&self, kind: EventType, backfill: bool) -> bool {
        let is_old_news = backfill && matches!(kind, EventType::AlertRaised | EventType::RecoveryStated);
        (self.types.is_empty() || self.types.iter().any(|pattern| matches(pattern, kind)))
            && !(self.skip_backfill && is_old_news)
    }

    /// A pattern that matches nothing is a typing mistake, and would silence the subscription.
    pub fn check_types(&self) -> Result<(), Invalid> {
        for pattern in &self.types {
            if !EventType::ALL.iter().any(|kind| matches(pattern, *kind)) {
                let complaint = "matches no event type; try alert.raised or alert.*";
                return Err(Invalid::about("unknown_value", pattern, complaint));
            }
        }
        Ok(())
    }
}

fn matches(pattern: &str, kind: EventType) -> bool {
    match pattern.split_once('*') {
        Some((start, end)) => kind.as_str().strip_prefix(start).is_some_and(|rest| rest.ends_with(end)),
        None => pattern == kind.as_str(),
    }
}
