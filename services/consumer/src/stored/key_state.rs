//! `view.facts.state`: a key's settings and conflicts. The SQL views read these fields too.

use refold_protocol::{Day, KeyState, Name, Quantity, Settings, ThresholdChange};
use serde::{Deserialize, Serialize};

#[derive(Debug, Serialize, Deserialize)]
pub struct KeyStateV1 {
    settings: SettingsV1,
    conflicts: Vec<String>,
    /// Where it is absent, `conflicts` is the whole list, however long.
    conflict_count: Option<u64>,
}

#[derive(Debug, Serialize, Deserialize)]
struct SettingsV1 {
    opening: Quantity,
    threshold: Option<Quantity>,
    threshold_changes: Vec<ThresholdChangeV1>,
}

#[derive(Debug, Serialize, Deserialize)]
struct ThresholdChangeV1 {
    from: Day,
    threshold: Option<Quantity>,
}

impl From<&KeyState> for KeyStateV1 {
    fn from(state: &KeyState) -> Self {
        let Settings { opening, threshold, ref threshold_changes } = state.settings;
        let threshold_changes = threshold_changes
            .iter()
            .map(|&ThresholdChange { from, threshold }| ThresholdChangeV1 { from, threshold })
            .collect();
        Self {
            settings: SettingsV1 { opening, threshold, threshold_changes },
            conflicts: state.conflicts.iter().map(Name::to_string).collect(),
            conflict_count: Some(state.conflict_count),
        }
    }
}

impl From<KeyStateV1> for KeyState {
    fn from(stored: KeyStateV1) -> Self {
        let SettingsV1 { opening, threshold, threshold_changes } = stored.settings;
        let threshold_changes = threshold_changes
            .into_iter()
            .map(|ThresholdChangeV1 { from, threshold }| ThresholdChange { from, threshold })
            .collect();
        let settings = Settings { opening, threshold, threshold_changes };
        let conflicts = stored.conflicts.iter().map(|id| Name::stored(id)).collect();
        Self::new(settings, conflicts, stored.conflict_count)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn read(stored: Value) -> KeyState {
        serde_json::from_value::<KeyStateV1>(stored).unwrap().into()
    }

    #[test]
    fn version_1_keeps_its_json() {
        let golden = json!({
            "settings": {
                "opening": "-0.5",
                "threshold": null,
                "threshold_changes": [{ "from": "2026-02-01", "threshold": "60" }],
            },
            "conflicts": ["a", "b"],
            "conflict_count": 7,
        });
        let change = ThresholdChange { from: "2026-02-01".parse().unwrap(), threshold: Some(60.into()) };
        let settings = Settings { opening: "-0.5".parse().unwrap(), threshold: None, threshold_changes: vec![change] };
        let state = KeyState::new(settings, vec![Name::stored("a"), Name::stored("b")], Some(7));
        assert_eq!(json!(KeyStateV1::from(&state)), golden);
        assert_eq!(read(golden), state);
    }

    #[test]
    fn a_whole_list_without_a_count_reads_as_its_start_and_its_length() {
        let ids: Vec<String> = (100..160).map(|id| id.to_string()).collect();
        let settings = json!({ "opening": "0", "threshold": null, "threshold_changes": [] });
        let state = read(json!({ "settings": settings, "conflicts": ids }));
        assert_eq!(json!(state.conflicts), json!(ids[..50]));
        assert_eq!(state.conflict_count, 60);
    }
}
