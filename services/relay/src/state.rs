//! What the routes and the couriers share.

use std::sync::Arc;

use refold_platform::Service;
use refold_platform::http::Reads;
use sqlx::PgPool;
use uuid::Uuid;

use crate::hints::Hints;
use crate::idle_views::IdleViews;
use crate::in_flight::InFlight;
use crate::memory::Memory;
use crate::options::{RelayOptions, View};
use crate::sender::Sender;

pub type Shared = axum::extract::State<Arc<Relay>>;

pub struct Relay {
    /// This process, among the relays.
    pub id: Uuid,
    pub service: Service,
    /// The couriers' own connections, so that requests and deliveries cannot starve each other.
    pub pool: PgPool,
    pub options: RelayOptions,
    pub view: View,
    pub sender: Sender,
    pub hints: Arc<Hints>,
    pub memory: Memory,
    pub in_flight: InFlight,
    pub idle_views: IdleViews,
    pub reads: Reads,
}
