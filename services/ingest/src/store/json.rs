//! The `jsonb` columns. These types are frozen, apart from the domain's and the API's: a field may be added with a
//! default, and none may be renamed or removed. A column's version is that of the last migration.

use refold_api::ingest::MergedRerun;
use refold_protocol::{
    Commit, Currency, Day, FieldError, Instant, Invalid, ItemSettings, Method, Name, OnConflict, OnNegative, Policy,
    Quantity, Revaluation, Sequence, Settings, ThresholdChange, Valuation,
};
use serde::{Deserialize, Serialize};

/// `threshold_changes`, of keys and of settings.
#[derive(Debug, Serialize, Deserialize)]
pub struct ThresholdChanges(Vec<DatedThreshold>);

#[derive(Debug, Serialize, Deserialize)]
struct DatedThreshold {
    from: Day,
    threshold: Option<Quantity>,
}

impl ThresholdChanges {
    pub fn of(settings: &Settings) -> Self {
        let frozen = |&ThresholdChange { from, threshold }| DatedThreshold { from, threshold };
        Self(settings.threshold_changes.iter().map(frozen).collect())
    }

    /// Whether decoding it takes a noticeable time.
    pub fn is_long(&self) -> bool {
        self.0.len() > 100
    }

    /// With the two columns that stand beside it.
    pub fn into_settings(self, opening: Quantity, threshold: Option<Quantity>) -> Settings {
        let thawed = |DatedThreshold { from, threshold }| ThresholdChange { from, threshold };
        Settings { opening, threshold, threshold_changes: self.0.into_iter().map(thawed).collect() }
    }
}

/// `ledgers.policy`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct StoredPolicy {
    reject_negative: bool,
    reject_conflicts: bool,
    known_keys_only: bool,
    max_days_ahead: Option<u16>,
}

impl StoredPolicy {
    pub fn of(policy: Policy) -> Self {
        Self {
            reject_negative: policy.on_negative == OnNegative::Reject,
            reject_conflicts: policy.on_conflict == OnConflict::Reject,
            known_keys_only: policy.known_keys_only,
            max_days_ahead: policy.max_days_ahead,
        }
    }

    pub fn thaw(&self) -> Policy {
        Policy {
            on_negative: if self.reject_negative { OnNegative::Reject } else { OnNegative::Allow },
            on_conflict: if self.reject_conflicts { OnConflict::Reject } else { OnConflict::Block },
            known_keys_only: self.known_keys_only,
            max_days_ahead: self.max_days_ahead,
        }
    }
}

/// `ledgers.valuation`. The relay reads its `sequence`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StoredValuation {
    currency: Currency,
    decimals: u8,
    method: Method,
    /// Where the ledger stood when it was turned on.
    pub commit: Commit,
    sequence: Sequence,
}

impl StoredValuation {
    pub fn of(Valuation { currency, decimals, method }: Valuation, commit: Commit, sequence: Sequence) -> Self {
        Self { currency, decimals, method, commit, sequence }
    }

    pub fn thaw(&self) -> Valuation {
        Valuation { currency: self.currency, decimals: self.decimals, method: self.method }
    }
}

/// `item_settings.revaluations`.
#[derive(Debug, Serialize, Deserialize)]
pub struct Revaluations(Vec<DatedCost>);

#[derive(Debug, Serialize, Deserialize)]
struct DatedCost {
    on: Day,
    unit_cost: Quantity,
}

impl Revaluations {
    pub fn of(settings: &ItemSettings) -> Self {
        Self(settings.revaluations.iter().map(|&Revaluation { on, unit_cost }| DatedCost { on, unit_cost }).collect())
    }

    /// With the two columns that stand beside it.
    pub fn into_settings(self, method: Method, unit_cost: Quantity) -> ItemSettings {
        let thawed = |DatedCost { on, unit_cost }| Revaluation { on, unit_cost };
        ItemSettings { method, unit_cost, revaluations: self.0.into_iter().map(thawed).collect() }
    }
}

/// `keys.conflicts`.
#[derive(Debug, Serialize, Deserialize)]
pub struct Conflicts(Vec<String>);

impl Conflicts {
    pub fn of(ids: &[Name]) -> Self {
        Self(ids.iter().map(Name::to_string).collect())
    }

    pub fn ids(&self) -> Vec<Name> {
        self.0.iter().map(|id| Name::stored(id)).collect()
    }
}

/// An element of `quarantine.errors`.
#[derive(Debug, Serialize, Deserialize)]
pub struct Complaint {
    index: usize,
    field: String,
    code: String,
    detail: String,
}

impl From<&FieldError> for Complaint {
    fn from(error: &FieldError) -> Self {
        let FieldError { index, field, code, detail } = error.clone();
        Self { index, field, code: code.into(), detail }
    }
}

impl From<Complaint> for FieldError {
    fn from(Complaint { index, field, code, detail }: Complaint) -> Self {
        Self { index, field, code: code.into(), detail }
    }
}

/// An element of `reruns.merged`.
#[derive(Debug, Serialize, Deserialize)]
pub struct MergedRequest {
    pub action: String,
    pub from: Option<Day>,
    pub movement: Option<String>,
    pub reason: Option<String>,
    pub sender: Option<String>,
    pub requested_at: Instant,
}

impl TryFrom<MergedRequest> for MergedRerun {
    type Error = Invalid;

    fn try_from(request: MergedRequest) -> Result<Self, Invalid> {
        Ok(Self {
            action: request.action.parse()?,
            from: request.from,
            movement: request.movement.as_deref().map(Name::stored),
            reason: request.reason,
            sender: request.sender,
            requested_at: request.requested_at,
        })
    }
}

#[cfg(test)]
mod tests {
    use serde::de::DeserializeOwned;

    use super::*;

    fn keeps_its_text<T: Serialize + DeserializeOwned>(golden: &str) {
        let value: T = serde_json::from_str(golden).unwrap();
        assert_eq!(serde_json::to_string(&value).unwrap(), golden);
    }

    #[test]
    fn each_column_keeps_its_text() {
        keeps_its_text::<ThresholdChanges>(r#"[{"from":"2026-01-02","threshold":"0.5"}]"#);
        keeps_its_text::<Revaluations>(r#"[{"on":"2026-01-02","unit_cost":"0.5"}]"#);
        keeps_its_text::<StoredValuation>(r#"{"currency":"EUR","decimals":2,"method":"fifo","commit":3,"sequence":9}"#);
        keeps_its_text::<Conflicts>(r#"["a","b"]"#);
        keeps_its_text::<Complaint>(r#"{"index":1,"field":"id","code":"empty","detail":"must not be empty"}"#);
        keeps_its_text::<MergedRequest>(concat!(
            r#"{"action":"rebuild","from":"2026-01-02","movement":"m","reason":"r","sender":null,"#,
            r#""requested_at":"2026-01-02T03:04:05Z"}"#
        ));
    }
}
