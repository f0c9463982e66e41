//! Bounds the bytes of the deliveries that are being cut, or that wait for their receivers.

use refold_platform::budget::{Budget, Share};
use refold_protocol::Delivery;

use crate::store::held::Held;

pub struct InFlight {
    /// Apart, so that no receiver can hold the view back.
    views: Budget,
    others: Budget,
}

impl Default for InFlight {
    fn default() -> Self {
        Self { views: Budget::new(32 << 20, Delivery::MAX_BYTES), others: Budget::new(64 << 20, 40 << 20) }
    }
}

impl InFlight {
    /// Waits until there is room for the largest delivery. Shrink the share once the real size is known.
    pub async fn reserve(&self, held: &Held) -> Share {
        let budget = if held.is_view() { &self.views } else { &self.others };
        budget.take(held.ledger_name.as_str(), Delivery::MAX_BYTES).await
    }
}
