//! `view.ledgers.progress`. The column `pass` is generated from `served.pass`.

use refold_protocol::EventMark;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::progress::{CatchingUp, Fault, Pass, Progress, Stretch};

#[derive(Debug, Serialize, Deserialize)]
pub struct ProgressV1 {
    served: PassV1,
    building: Option<PassV1>,
    fault: Option<FaultV1>,
}

#[derive(Debug, Serialize, Deserialize)]
struct FaultV1 {
    epoch: i64,
    detail: String,
}

#[derive(Debug, Serialize, Deserialize)]
struct PassV1 {
    pass: i32,
    epoch: i64,
    lowest_head: i64,
    run: StretchV1,
    beyond: Vec<StretchV1>,
    /// A release that skips values also drops this field whenever it saves, even after the schema's upgrade. So where
    /// it is absent, all that has arrived may have gone to such a release.
    skipped_values_through: Option<i64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    catching_up: Option<CatchingUpV1>,
}

#[derive(Debug, Serialize, Deserialize)]
struct CatchingUpV1 {
    from: StretchV1,
    sequence: i64,
    commit: i64,
    commit_id: Option<Uuid>,
}

#[derive(Debug, Serialize, Deserialize)]
struct StretchV1 {
    after: i64,
    through: i64,
    commit: i64,
    commit_id: Option<Uuid>,
    ends_commit: bool,
}

impl From<Progress> for ProgressV1 {
    fn from(Progress { served, building, fault }: Progress) -> Self {
        Self {
            served: served.into(),
            building: building.map(PassV1::from),
            fault: fault.map(|Fault { epoch, detail }| FaultV1 { epoch, detail }),
        }
    }
}

impl From<ProgressV1> for Progress {
    fn from(ProgressV1 { served, building, fault }: ProgressV1) -> Self {
        Self {
            served: served.into(),
            building: building.map(Pass::from),
            fault: fault.map(|FaultV1 { epoch, detail }| Fault { epoch, detail }),
        }
    }
}

impl From<Pass> for PassV1 {
    fn from(Pass { pass, epoch, lowest_head, run, beyond, skipped_values_through, catching_up }: Pass) -> Self {
        let beyond = beyond.into_iter().map(StretchV1::from).collect();
        let skipped_values_through = Some(skipped_values_through);
        let catching_up = catching_up.map(CatchingUpV1::from);
        Self { pass, epoch, lowest_head, run: run.into(), beyond, skipped_values_through, catching_up }
    }
}

impl From<PassV1> for Pass {
    fn from(PassV1 { pass, epoch, lowest_head, run, beyond, skipped_values_through, catching_up }: PassV1) -> Self {
        let furthest = beyond.last().unwrap_or(&run).through;
        let skipped_values_through = skipped_values_through.unwrap_or(furthest);
        let beyond = beyond.into_iter().map(Stretch::from).collect();
        let catching_up = catching_up.map(CatchingUp::from);
        Self { pass, epoch, lowest_head, run: run.into(), beyond, skipped_values_through, catching_up }
    }
}

impl From<CatchingUp> for CatchingUpV1 {
    fn from(CatchingUp { from, complete_at: EventMark { sequence, commit, commit_id } }: CatchingUp) -> Self {
        Self { from: from.into(), sequence, commit, commit_id }
    }
}

impl From<CatchingUpV1> for CatchingUp {
    fn from(CatchingUpV1 { from, sequence, commit, commit_id }: CatchingUpV1) -> Self {
        Self { from: from.into(), complete_at: EventMark { sequence, commit, commit_id } }
    }
}

impl From<Stretch> for StretchV1 {
    fn from(Stretch { after, through, commit, commit_id, ends_commit }: Stretch) -> Self {
        Self { after, through, commit, commit_id, ends_commit }
    }
}

impl From<StretchV1> for Stretch {
    fn from(StretchV1 { after, through, commit, commit_id, ends_commit }: StretchV1) -> Self {
        Self { after, through, commit, commit_id, ends_commit }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn version_1_keeps_its_json() {
        let id = "00000000-0000-0000-0000-000000000007";
        let mut golden = json!({
            "served": {
                "pass": 1, "epoch": 500, "lowest_head": 6,
                "run": { "after": 0, "through": 12, "commit": 3, "commit_id": id, "ends_commit": true },
                "beyond": [],
            },
            "building": {
                "pass": 2, "epoch": 600, "lowest_head": 12,
                "run": { "after": 0, "through": 0, "commit": 0, "commit_id": null, "ends_commit": true },
                "beyond": [{ "after": 6, "through": 9, "commit": 3, "commit_id": id, "ends_commit": false }],
            },
            "fault": { "epoch": 500, "detail": "two contents" },
        });
        let whole =
            Stretch { after: 0, through: 12, commit: 3, commit_id: Some(Uuid::from_u128(7)), ends_commit: true };
        let nothing = Stretch { through: 0, commit: 0, commit_id: None, ..whole };
        let part = Stretch { after: 6, through: 9, ends_commit: false, ..whole };
        let mut progress = Progress {
            served: Pass {
                pass: 1,
                epoch: 500,
                lowest_head: 6,
                run: whole,
                beyond: vec![],
                skipped_values_through: 12,
                catching_up: None,
            },
            building: Some(Pass {
                pass: 2,
                epoch: 600,
                lowest_head: 12,
                run: nothing,
                beyond: vec![part],
                skipped_values_through: 9,
                catching_up: None,
            }),
            fault: Some(Fault { epoch: 500, detail: "two contents".into() }),
        };
        assert_eq!(Progress::from(serde_json::from_value::<ProgressV1>(golden.clone()).unwrap()), progress);

        progress.served.skipped_values_through = 0;
        golden["served"]["skipped_values_through"] = json!(0);
        golden["building"]["skipped_values_through"] = json!(9);
        assert_eq!(json!(ProgressV1::from(progress.clone())), golden);

        let complete_at = EventMark { sequence: 20, commit: 4, commit_id: whole.commit_id };
        progress.served.catching_up = Some(CatchingUp { from: nothing, complete_at });
        golden["served"]["catching_up"] =
            json!({ "from": golden["building"]["run"], "sequence": 20, "commit": 4, "commit_id": id });
        assert_eq!(json!(ProgressV1::from(progress.clone())), golden);
        assert_eq!(Progress::from(serde_json::from_value::<ProgressV1>(golden).unwrap()), progress);
    }
}
