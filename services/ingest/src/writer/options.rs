//! How a write is to be made, whatever it holds.

use refold_engine::Rules;
use refold_protocol::{Instant, OnConflict, OnNegative, Policy};

use crate::store::ledgers::Head;
use crate::store::rows::Origin;

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub origin: Origin,
    pub include_events: bool,
    pub dry_run: bool,
    pub backfill: bool,
    /// Where these two are not given, the ledger's policy decides.
    pub on_conflict: Option<OnConflict>,
    pub on_negative: Option<OnNegative>,
    pub pass_reverts: bool,
}

impl Options {
    /// An override passes the period lock and the policy, but not what the write itself asks for.
    pub fn rules(&self, head: &Head) -> Rules {
        let is_overriding = self.origin.override_reason.is_some();
        let policy = if is_overriding { Policy::default() } else { head.policy.thaw() };
        let today = || head.time_zone.day_of(Instant::now());
        Rules {
            reject_conflicts: self.on_conflict.unwrap_or(policy.on_conflict) == OnConflict::Reject,
            reject_negative: self.on_negative.unwrap_or(policy.on_negative) == OnNegative::Reject,
            known_keys_only: policy.known_keys_only,
            closed_through: head.closed_through.filter(|_| !is_overriding),
            last_day: policy.max_days_ahead.map(|days| today().plus(days.into())),
            pass_reverts: self.pass_reverts,
        }
    }
}
