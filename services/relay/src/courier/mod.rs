//! Delivers one subscription: cut some batches, store their keys, send them outside any transaction, and advance the
//! cursor if the lease still holds. Each subscription has its own courier, so a dead receiver delays nobody else.

mod contact;
mod sending;
mod view;
mod view_state;

use std::sync::Arc;
use std::time::Duration;

use refold_protocol::{Instant, Sequence};
use tokio::sync::watch;
use tokio::time::{sleep, timeout};

pub use self::contact::Contact;
use self::view_state::ViewState;
use crate::backoff::Failed;
use crate::envelope::Envelope;
use crate::hints::POLL;
use crate::sender::Sent;
use crate::size_limit::SizeLimit;
use crate::state::Relay;
use crate::store::held::{Held, Settlement};
use crate::store::ledgers::Head;
use crate::store::outbox::Damage;

/// When a few events have come during each delivery, a short wait makes for fewer, fuller ones.
const LINGER: Duration = Duration::from_millis(15);
/// How long a stopping relay waits for a receiver. The batch is stored, so the next relay sends it again.
const LAST_CALL: Duration = Duration::from_secs(3);

/// Why a courier ends. The supervisor takes the subscription up again if it should go on.
enum Ended {
    /// Paused, changed, deleted, handed over or taken over.
    NoLongerOurs,
    Database(sqlx::Error),
}

impl From<sqlx::Error> for Ended {
    fn from(error: sqlx::Error) -> Self {
        Self::Database(error)
    }
}

enum Next {
    Step,
    Rest,
}

pub struct Courier {
    relay: Arc<Relay>,
    held: Held,
    contact: Arc<Contact>,
    commits: watch::Receiver<()>,
    view: ViewState,
    size_limit: SizeLimit,
    /// How many batches to cut and store at once. It follows the receiver's speed.
    burst: usize,
    has_just_caught_up: bool,
    /// So that the log says it once, however long it lasts.
    logged_damage: Option<Damage>,
}

impl Courier {
    pub fn new(relay: Arc<Relay>, held: Held, contact: Arc<Contact>) -> Self {
        Self {
            commits: relay.hints.commits(&held.ledger_name),
            relay,
            held,
            contact,
            view: ViewState::default(),
            size_limit: SizeLimit::default(),
            burst: 1,
            has_just_caught_up: false,
            logged_damage: None,
        }
    }

    pub async fn run(mut self) {
        let relay = self.relay.clone();
        let ended = tokio::select! {
            ended = self.deliver() => ended,
            () = async { relay.service.stopping.cancelled().await; sleep(LAST_CALL).await } => return,
        };
        if let Err(Ended::Database(error)) = ended {
            let error = format!("the relay cannot read the ledger: {error}");
            tracing::warn!(ledger = %self.held.ledger_name, subscription = %self.held.name, error);
            let _ = timeout(POLL, Box::pin(self.held.abandon(&relay.pool, &error))).await;
        }
    }

    async fn deliver(&mut self) -> Result<(), Ended> {
        loop {
            if let Some(wait) = self.held.wait.take() {
                self.contact.stop.run_until_cancelled(sleep(wait)).await;
            }
            if self.contact.stop.is_cancelled() {
                return Ok(());
            }
            if self.relay.service.database.workers.is_unreachable(self.held.ledger) {
                self.held.wait = Some(POLL);
                continue;
            }
            // Boxed, so that thousands of resting couriers don't each keep the room for a step.
            if let Next::Rest = Box::pin(self.step()).await? {
                self.rest().await;
            }
        }
    }

    async fn step(&mut self) -> Result<Next, Ended> {
        let turn_to_probe = self.view.turn_to_probe.take();
        self.commits.mark_unchanged();
        let head = self.held.head(&self.relay.pool).await?.ok_or(Ended::NoLongerOurs)?;
        let backlog = head.sequence - self.held.sequence;
        let had_just_caught_up = std::mem::take(&mut self.has_just_caught_up);

        if self.held.is_view() && self.view.needs_probe(&head) {
            if backlog <= 0 && turn_to_probe.is_none() {
                // Without a position, the rest ends as soon as it is this view's turn for a probe.
                self.view.position = None;
                return Ok(Next::Rest);
            }
            self.probe(&head).await?;
        } else if backlog <= 0 {
            return Ok(Next::Rest);
        } else if had_just_caught_up && backlog < self.held.max_events.min(1_000).into() {
            sleep(LINGER).await;
        } else {
            self.send_next(&head).await?;
            self.has_just_caught_up = self.held.sequence == head.sequence;
        }
        Ok(Next::Step)
    }

    /// Waits until there may be something to do.
    async fn rest(&mut self) {
        self.contact.set_resting_at(Some(self.held.sequence));
        tokio::select! {
            () = self.contact.stop.cancelled() => {}
            _ = self.commits.changed() => {}
            () = self.view.until_probe_is_due(&self.relay, &self.contact), if self.held.is_view() => {}
        }
        self.contact.set_resting_at(None);
    }

    async fn fail(&mut self, sent: Sent, through: Sequence) -> Result<(), Ended> {
        let failing_micros = self.held.failing_since.map_or(0, |since| sent.at.micros() - since.micros());
        let failed = Failed {
            is_view: self.held.is_view(),
            earlier: self.held.failures as u32,
            failing_for: Duration::from_micros(failing_micros.max(0) as u64),
            status: sent.status,
            retry_after: sent.retry_after,
        };
        let gives_up = failed.gives_up(&self.relay.options);
        let wait = failed.wait(&self.relay.options, rand::random());
        tracing::warn!(ledger = %self.held.ledger_name, subscription = %self.held.name, error = sent.error, ?wait,
            ?gives_up, "a delivery failed");
        metrics::counter!("refold_deliveries_total", "result" => "failed").increment(1);
        let attempts = vec![sent.into_attempt(self.held.sequence, through)];
        self.settle(Settlement { attempts, sequence: self.held.sequence, wait: Some(wait), gives_up }).await
    }

    async fn settle(&mut self, settlement: Settlement) -> Result<(), Ended> {
        let is_ours = self.held.settle(&self.relay.pool, settlement).await?;
        if is_ours { Ok(()) } else { Err(Ended::NoLongerOurs) }
    }

    fn envelope<'a>(&'a self, now: &'a Head, head: Sequence, timestamp: Instant) -> Envelope<'a> {
        let Held { format, epoch, sequence: after, .. } = self.held;
        Envelope {
            format,
            ledger: &now.name,
            time_zone: &now.time_zone,
            epoch,
            after,
            head,
            complete_at: None,
            timestamp,
        }
    }
}
