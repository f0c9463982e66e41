//! A key's settings, and changes to them.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Day, Invalid, Key, Quantity};

/// A key's opening stock and its thresholds.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Settings {
    pub opening: Quantity,
    /// Holds until the first of `threshold_changes`. Null means none.
    #[schema(required)]
    pub threshold: Option<Quantity>,
    /// Sorted by day.
    pub threshold_changes: Vec<ThresholdChange>,
}

/// The threshold from one day on. Null means none.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct ThresholdChange {
    pub from: Day,
    #[schema(required)]
    pub threshold: Option<Quantity>,
}

impl Settings {
    pub const MAX_CHANGES: usize = 1_000;

    pub fn threshold_on(&self, day: Day) -> Option<Quantity> {
        let begun = self.threshold_changes.partition_point(|change| change.from <= day);
        self.threshold_changes[..begun].last().map_or(self.threshold, |change| change.threshold)
    }

    pub(crate) fn too_many_changes() -> Invalid {
        Invalid::new("too_many", "a key has at most 1,000 threshold changes")
    }
}

/// The settings that one request gives for one key. What it leaves out stays.
#[derive(Clone, Debug, PartialEq)]
pub struct SettingsPatch {
    pub key: Key,
    pub opening: Option<Quantity>,
    pub threshold: Option<Option<Quantity>>,
    /// With a day, `threshold` adds or replaces one dated change.
    pub threshold_from: Option<Day>,
    pub threshold_changes: Option<Vec<ThresholdChange>>,
}

impl SettingsPatch {
    /// The patch that leaves a key with exactly these settings.
    pub fn whole(key: Key, settings: Settings) -> Self {
        Self {
            key,
            opening: Some(settings.opening),
            threshold: Some(settings.threshold),
            threshold_from: None,
            threshold_changes: Some(settings.threshold_changes),
        }
    }

    pub fn applied_to(&self, settings: &Settings) -> Result<Settings, Invalid> {
        let mut patched = Settings {
            opening: self.opening.unwrap_or(settings.opening),
            threshold: settings.threshold,
            threshold_changes: self.threshold_changes.as_ref().unwrap_or(&settings.threshold_changes).clone(),
        };
        let changes = &mut patched.threshold_changes;
        match (self.threshold, self.threshold_from) {
            (None, _) => {}
            (Some(threshold), None) => patched.threshold = threshold,
            (Some(threshold), Some(from)) => match changes.binary_search_by_key(&from, |change| change.from) {
                Ok(place) => changes[place].threshold = threshold,
                Err(_) if changes.len() >= Settings::MAX_CHANGES => return Err(Settings::too_many_changes()),
                Err(place) => changes.insert(place, ThresholdChange { from, threshold }),
            },
        }
        Ok(patched)
    }
}
