//! Delivers one subscription: cut a batch, store its key, send it outside any transaction, and advance the cursor
//! if the lease still holds. Each subscription has its own courier, so a dead receiver delays nobody else.

use std::sync::Arc;
use std::time::{Duration, Instant as Clock};

use refold_api::relay::{Filter, Format};
use refold_protocol::{Instant, Sequence};
use tokio::sync::watch;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use crate::backoff::Failed;
use crate::batch::{self, Cut, End, Wanted};
use crate::deleted;
use crate::envelope::Envelope;
use crate::heal::{Healer, Outcome, Taken};
use crate::hints::POLL;
use crate::sender::{Destination, Sent};
use crate::size_limit::SizeLimit;
use crate::state::Relay;
use crate::store::leases::{Held, Pending, Settlement};
use crate::store::ledgers::{self, Head};
use crate::store::outbox::{Damage, ReadError};
use crate::store::{deletions, marks};

const PROBE_WHEN_IDLE: Duration = Duration::from_secs(60);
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

pub struct Courier {
    relay: Arc<Relay>,
    held: Held,
    stop: CancellationToken,
    commits: watch::Receiver<()>,
    healer: Healer,
    size_limit: SizeLimit,
    /// When the view last showed a position that fits the ledger.
    view_checked: Option<Clock>,
    has_just_caught_up: bool,
    /// So that the log says it once, however long it lasts.
    logged_damage: Option<Damage>,
}

impl Courier {
    pub fn new(relay: Arc<Relay>, held: Held, stop: CancellationToken) -> Self {
        Self {
            commits: relay.hints.commits(&held.ledger_name),
            relay,
            held,
            stop,
            healer: Healer::default(),
            size_limit: SizeLimit::default(),
            view_checked: None,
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
        let error = match ended {
            Ended::NoLongerOurs => None,
            Ended::Database(error) => Some(format!("the relay cannot read the ledger: {error}")),
        };
        if let Some(error) = &error {
            tracing::warn!(ledger = %self.held.ledger_name, subscription = %self.held.name, error);
        }
        let _ = timeout(POLL, self.held.release(&relay.pool, error.as_deref())).await;
    }

    async fn deliver(&mut self) -> Ended {
        loop {
            if let Err(ended) = self.step().await {
                return ended;
            }
        }
    }

    async fn step(&mut self) -> Result<(), Ended> {
        if let Some(wait) = self.held.wait.take() {
            self.stop.run_until_cancelled(sleep(wait)).await;
        }
        self.commits.mark_unchanged();
        let head = self.held.head(&self.relay.pool).await?;
        let head = head.filter(|_| !self.stop.is_cancelled()).ok_or(Ended::NoLongerOurs)?;
        if self.held.is_view() && self.view_checked.is_none_or(|checked| checked.elapsed() >= PROBE_WHEN_IDLE) {
            return self.probe(&head).await;
        }

        let had_just_caught_up = std::mem::take(&mut self.has_just_caught_up);
        let backlog = head.sequence - self.held.sequence;
        if backlog <= 0 {
            self.stop.run_until_cancelled(timeout(POLL, self.commits.changed())).await;
        } else if had_just_caught_up && backlog < self.held.max_events.min(1_000).into() {
            sleep(LINGER).await;
        } else {
            self.send_next(&head).await?;
            self.has_just_caught_up = self.held.sequence == head.sequence;
        }
        Ok(())
    }

    async fn send_next(&mut self, head: &Head) -> Result<(), Ended> {
        let mut share = self.relay.in_flight.reserve(&self.held).await;
        let cut = match self.cut_next(head).await {
            Ok(cut) => cut,
            Err(ReadError::Damaged(damage)) => return self.wait_at(damage).await,
            Err(ReadError::Database(error)) => return Err(error.into()),
        };
        let end = cut.end;
        share.shrink_to(cut.json.len());
        if end.events == 0 && !self.expects_unbroken_batches() {
            return self.settle(Settlement::skipped(end.through)).await;
        }

        let fresh =
            || Pending { key: Uuid::new_v4(), through: end.through, head: head.sequence, cut_at: Instant::now() };
        let pending = self.held.pending.filter(|pending| pending.through == end.through).unwrap_or_else(fresh);
        let destination = self.held.begin(&self.relay.pool, pending).await?.ok_or(Ended::NoLongerOurs)?;
        if let Some(mark) = end.mark.filter(|_| !self.held.is_view()) {
            self.relay.memory.note(&self.held, mark);
        }
        let body = self.envelope(head, pending.head, pending.cut_at).seal(&cut);
        // The body is a copy, and a slow receiver should cost only one.
        drop(cut);
        let sent = self.relay.sender.send(&self.relay.view, &destination, pending.key, body).await;
        drop(share);

        let sent = self.check_view(sent, head, end).await?;
        if self.size_limit.was_exceeded_by(&sent) {
            return self.shrink(sent, end).await;
        }
        if sent.error.is_some() {
            return self.fail(sent, end.through).await;
        }
        metrics::counter!("refold_deliveries_total", "result" => "delivered").increment(1);
        metrics::counter!("refold_delivered_events_total").increment(end.events as u64);
        self.settle(Settlement::delivered(sent.into_attempt(self.held.sequence, end.through))).await
    }

    /// The pending batch again, if there is one.
    async fn cut_next(&self, head: &Head) -> Result<Cut, ReadError> {
        let held = &self.held;
        let wanted = Wanted {
            ledger: held.ledger,
            after: held.sequence,
            through: held.pending.map_or(head.sequence, |pending| pending.through),
            filter: &held.filter,
            max_events: if held.format == Format::Single { 1 } else { held.max_events as usize },
            max_bytes: if held.pending.is_some() { batch::MAX_EVENT_BYTES } else { self.size_limit.max_bytes() },
            on_boundary: held.pending.is_none(),
        };
        batch::cut(&mut *self.relay.pool.acquire().await?, &wanted).await
    }

    /// Gives up a batch that was too large, so that half of it goes out at once, under a new key.
    async fn shrink(&mut self, sent: Sent, end: End) -> Result<(), Ended> {
        let refusal = sent.error.as_deref().unwrap_or_default();
        if end.events <= 1 {
            // Smaller batches are no cure, so they need not outlast the one that is.
            self.size_limit = SizeLimit::default();
            let error = format!(
                "{refusal}, and the batch cannot be made smaller, with {} bytes in one event; \
                 raise the limit of the receiver or its proxy (nginx: client_max_body_size)",
                end.bytes
            );
            return self.fail(Sent { error: Some(error), ..sent }, end.through).await;
        }
        let max_bytes = end.bytes / 2;
        tracing::warn!(ledger = %self.held.ledger_name, subscription = %self.held.name, error = refusal, max_bytes,
            "a batch was too large; cutting smaller ones");
        metrics::counter!("refold_deliveries_total", "result" => "failed").increment(1);
        self.size_limit.lower_to(max_bytes);
        self.held.pending = None;
        let attempt = Some(sent.into_attempt(self.held.sequence, end.through));
        self.settle(Settlement { attempt, sequence: self.held.sequence, wait: None, gives_up: None }).await
    }

    /// Without a filter each batch starts where the last ended, so one that covers only lost events is sent too.
    fn expects_unbroken_batches(&self) -> bool {
        self.held.format == Format::Batch && self.held.filter == Filter::default()
    }

    /// Sends nothing past damage, and looks again soon: the rows may be restored, or their loss accepted.
    async fn wait_at(&mut self, damage: Damage) -> Result<(), Ended> {
        self.held.postpone(&self.relay.pool, &damage.to_string(), POLL).await?;
        if self.logged_damage.as_ref() != Some(&damage) {
            tracing::error!(ledger = %self.held.ledger_name, subscription = %self.held.name, %damage,
                "deliveries have stopped");
            self.logged_damage = Some(damage);
        }
        Ok(())
    }

    /// Sends the view an empty batch, to learn where it stands.
    async fn probe(&mut self, head: &Head) -> Result<(), Ended> {
        let through = self.held.sequence;
        // A deleted namesake goes first, so that its tokens never read this ledger.
        for deletion in deletions::undelivered(&self.relay.pool, Some(&head.name)).await? {
            let sent = deleted::deliver(&self.relay, &deletion).await?;
            if sent.error.is_some() {
                return self.fail(sent, through).await;
            }
        }
        let mark = ledgers::commit_of(&mut *self.relay.pool.acquire().await?, self.held.ledger, through).await?;
        let nothing = Cut::empty(through, mark);
        let body = self.envelope(head, head.sequence, Instant::now()).seal(&nothing);
        let sent = self.relay.sender.send(&self.relay.view, &Destination::default(), Uuid::new_v4(), body).await;

        let sent = self.check_view(sent, head, nothing.end).await?;
        if sent.error.is_some() {
            return self.fail(sent, through).await;
        }
        marks::clear_doubt(&mut *self.relay.pool.acquire().await?, &self.held).await?;
        // No delivery follows that would clear the earlier failures.
        if self.held.failures > 0 && head.sequence == through {
            self.settle(Settlement::delivered(sent.into_attempt(through, through))).await?;
        }
        Ok(())
    }

    /// Has the position in the view's reply checked. A reply that does not fit becomes a failure.
    async fn check_view(&mut self, sent: Sent, head: &Head, end: End) -> Result<Sent, Ended> {
        self.view_checked = None;
        if !self.held.is_view() || sent.error.is_some() {
            return Ok(sent);
        }
        let taken = Taken { through: end.through, commit_id: end.mark.map(|mark| mark.commit_id) };
        match self.healer.check(&self.relay.pool, &self.held, head, taken, &sent.reply).await? {
            Outcome::Sound => {
                self.view_checked = Some(Clock::now());
                Ok(sent)
            }
            Outcome::Stuck(error) => Ok(Sent { error: Some(error), ..sent }),
            Outcome::Restarted => Err(Ended::NoLongerOurs),
        }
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
        let attempt = Some(sent.into_attempt(self.held.sequence, through));
        self.settle(Settlement { attempt, sequence: self.held.sequence, wait: Some(wait), gives_up }).await
    }

    async fn settle(&mut self, settlement: Settlement) -> Result<(), Ended> {
        let is_ours = self.held.settle(&self.relay.pool, settlement).await?;
        if is_ours { Ok(()) } else { Err(Ended::NoLongerOurs) }
    }

    fn envelope<'a>(&'a self, now: &'a Head, head: Sequence, timestamp: Instant) -> Envelope<'a> {
        let Held { format, epoch, sequence: after, .. } = self.held;
        Envelope { format, ledger: &now.name, time_zone: &now.time_zone, epoch, after, head, timestamp }
    }
}
