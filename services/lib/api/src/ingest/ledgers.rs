//! Ledgers: making one, locking its periods, and where it stands.

use refold_protocol::{
    Commit, Currency, Day, Instant, LedgerName, Method, OnConflict, OnNegative, Policy, Sequence, Valuation, Zone,
};
use serde::{Deserialize, Serialize};
use serde_with::rust::double_option;
use utoipa::ToSchema;
use uuid::Uuid;

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct LedgerInput {
    /// UTC for a new ledger, unless given. It is fixed once the ledger has a commit.
    pub time_zone: Option<Zone>,
}

/// The period lock, the policy, valuation, or several. What is left out stays.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = PeriodLock)]
pub struct LedgerPatch {
    /// The last locked day. Null opens every period.
    #[serde(default, with = "double_option", skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Day>)]
    pub closed_through: Option<Option<Day>>,
    /// Null takes every rule back to its default.
    #[serde(default, with = "double_option", skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<PolicyPatch>)]
    pub policy: Option<Option<PolicyPatch>>,
    /// Turns valuation on, for good.
    #[serde(default, with = "double_option", skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<ValuationInput>, nullable = false)]
    pub valuation: Option<Option<ValuationInput>>,
}

/// The three are fixed once valuation is on.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ValuationInput {
    pub currency: Currency,
    /// 2 unless given.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(maximum = 6)]
    pub decimals: Option<u8>,
    /// `average` unless given.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub method: Option<Method>,
}

/// A rule that is left out stays.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct PolicyPatch {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub on_negative: Option<OnNegative>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub on_conflict: Option<OnConflict>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub known_keys_only: Option<bool>,
    /// Null means no limit.
    #[serde(default, with = "double_option", skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<u16>, maximum = 65_535)]
    pub max_days_ahead: Option<Option<u16>>,
}

impl PolicyPatch {
    pub fn applied_to(&self, policy: Policy) -> Policy {
        Policy {
            on_negative: self.on_negative.unwrap_or(policy.on_negative),
            on_conflict: self.on_conflict.unwrap_or(policy.on_conflict),
            known_keys_only: self.known_keys_only.unwrap_or(policy.known_keys_only),
            max_days_ahead: self.max_days_ahead.unwrap_or(policy.max_days_ahead),
        }
    }
}

/// The body that only moves the lock.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PeriodLock {
    pub closed_through: Option<Day>,
}

/// An isolated book, where it stands, and what in it needs attention.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Ledger {
    pub name: LedgerName,
    pub time_zone: Zone,
    /// The last day of the locked period.
    #[schema(required)]
    pub closed_through: Option<Day>,
    #[serde(default)]
    pub policy: Policy,
    /// Absent while the ledger does not value its stock.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub valuation: Option<Valuation>,
    #[schema(value_type = i64)]
    pub commit: Commit,
    #[schema(required)]
    pub commit_id: Option<Uuid>,
    #[schema(required)]
    pub committed_at: Option<Instant>,
    #[schema(value_type = i64)]
    pub sequence: Sequence,
    pub records: i64,
    pub blocked_keys: i64,
    /// Quarantined records that nobody has dismissed.
    pub quarantined: i64,
    pub pending_reruns: i64,
    pub running_reruns: i64,
    pub dead_reruns: i64,
    /// On Citus, the `host:port` of the worker that holds the ledger. Only reading one ledger gives it, and only with a
    /// token for all ledgers.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub worker: Option<String>,
}

impl Ledger {
    /// What waits for a person: how many of each kind that there is, and its noun.
    pub fn troubles(&self) -> Vec<(i64, &'static str)> {
        let kinds = [
            (self.blocked_keys, "blocked key"),
            (self.quarantined, "quarantined record"),
            (self.dead_reruns, "dead rerun"),
        ];
        kinds.into_iter().filter(|(number, _)| *number > 0).collect()
    }
}

/// Where a ledger stood after a commit. Before the first, everything is 0 or null.
#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Standing {
    #[schema(value_type = i64)]
    pub commit: Commit,
    pub commit_id: Option<Uuid>,
    pub committed_at: Option<Instant>,
    #[schema(value_type = i64)]
    pub sequence: Sequence,
    /// How many it held by then.
    pub records: i64,
    pub settings: i64,
}
