//! What the view's courier knows of the view.

use refold_protocol::{Position, Zone};
use tokio::sync::OwnedSemaphorePermit;

use super::contact::Contact;
use crate::heal::Healer;
use crate::state::Relay;
use crate::store::ledgers::Head;
use crate::superseded::{Schedule, Superseded};

#[derive(Default)]
pub struct ViewState {
    pub healer: Healer,
    /// That of the view's last reply, if it fits the ledger. Without one, the view is probed before it is sent more.
    pub position: Option<Position>,
    /// As the last probe told it. An empty ledger's may change.
    pub time_zone: Option<Zone>,
    pub turn_to_probe: Option<OwnedSemaphorePermit>,
    /// The events that the next batches leave out.
    pub superseded: Option<Superseded>,
    pub searches: Schedule,
}

impl ViewState {
    pub fn needs_probe(&self, head: &Head) -> bool {
        self.position.is_none() || self.time_zone.as_ref() != Some(&head.time_zone)
    }

    /// For a view with nothing to deliver.
    pub async fn until_probe_is_due(&mut self, relay: &Relay, contact: &Contact) {
        while let Some(position) = &self.position {
            if !relay.idle_views.stays_at(&contact.ledger_name, position).await || contact.is_in_doubt() {
                self.position = None;
            }
        }
        self.turn_to_probe = Some(relay.idle_views.turn_to_probe().await);
    }
}
