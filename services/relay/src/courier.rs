//! Delivers one subscription: cut a batch, store its key, send it outside any transaction, and advance the cursor
//! if the lease still holds. Each subscription has its own courier, so a dead receiver delays nobody else.

use std::sync::Arc;
use std::time::{Duration, Instant as Clock};

use refold_protocol::{Instant, Sequence};
use tokio::sync::watch;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use crate::backoff::Failed;
use crate::batch::{self, Cut, Envelope, Wanted};
use crate::heal::{self, Reading};
use crate::hints::POLL;
use crate::replies::Format;
use crate::sender::{Destination, Sent};
use crate::store::leases::{Head, Held, Pending, Settlement};
use crate::store::{outbox, subscriptions};
use crate::{Relay, hints};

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
    /// When the view last showed a position that fits the ledger.
    view_checked: Option<Clock>,
    has_just_caught_up: bool,
}

impl Courier {
    pub fn new(relay: Arc<Relay>, held: Held, stop: CancellationToken) -> Self {
        Self {
            commits: relay.hints.commits(&held.ledger_name),
            relay,
            held,
            stop,
            view_checked: None,
            has_just_caught_up: false,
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
        if let Some(seconds) = self.held.wait_seconds.take() {
            self.stop.run_until_cancelled(sleep(Duration::from_secs_f64(seconds))).await;
        }
        self.commits.mark_unchanged();
        let head =
            self.held.look(&self.relay.pool).await?.filter(|_| !self.stop.is_cancelled()).ok_or(Ended::NoLongerOurs)?;
        if self.held.is_view() && self.view_checked.is_none_or(|checked| checked.elapsed() >= PROBE_WHEN_IDLE) {
            self.probe(&head).await
        } else if head.sequence > self.held.sequence {
            if std::mem::take(&mut self.has_just_caught_up)
                && head.sequence - self.held.sequence < self.held.max_events.min(1_000).into()
            {
                sleep(LINGER).await;
                return Ok(());
            }
            self.send_next(&head).await?;
            self.has_just_caught_up = self.held.sequence == head.sequence;
            Ok(())
        } else {
            self.has_just_caught_up = false;
            self.stop.run_until_cancelled(timeout(POLL, self.commits.changed())).await;
            Ok(())
        }
    }

    async fn send_next(&mut self, head: &Head) -> Result<(), Ended> {
        let (relay, held) = (&self.relay, &self.held);
        let stored = held.pending();
        let wanted = Wanted {
            ledger: held.ledger,
            after: held.sequence,
            through: stored.map_or(head.sequence, |pending| pending.through),
            filter: &held.filter,
            max_events: if held.format == Format::Single { 1 } else { held.max_events as usize },
            on_boundary: stored.is_none(),
        };
        let cut = batch::cut(&mut *relay.pool.acquire().await?, &wanted).await?;
        let through = cut.end.through;
        if cut.end.events == 0 {
            return self.settle(&Settlement::passed(through)).await;
        }

        let fresh = || Pending { key: Uuid::new_v4(), through, head: head.sequence, cut_at: Instant::now() };
        let pending = stored.filter(|pending| pending.through == through).unwrap_or_else(fresh);
        let destination = self.held.begin(&self.relay.pool, pending).await?.ok_or(Ended::NoLongerOurs)?;
        let body = self.envelope(head, pending.head, pending.cut_at).seal(&cut);
        // The body is a copy, and a slow receiver should cost only one.
        let end = cut.end;
        drop(cut);
        let sent = self.relay.sender.send(&self.relay.view, &destination, pending.key, body).await;

        let sent = self.read_view(sent, through, end.mark.map(|mark| mark.commit_id)).await?;
        if sent.error.is_some() {
            return self.fail(sent, through).await;
        }
        metrics::counter!("refold_deliveries_total", "result" => "delivered").increment(1);
        metrics::counter!("refold_delivered_events_total").increment(end.events as u64);
        let attempt = sent.into_attempt(self.held.sequence, through);
        self.settle(&Settlement { attempt: Some(attempt), ..Settlement::passed(through) }).await
    }

    /// Sends the view an empty batch, to learn where it stands.
    async fn probe(&mut self, head: &Head) -> Result<(), Ended> {
        let through = self.held.sequence;
        let mark = outbox::mark_of(&mut *self.relay.pool.acquire().await?, self.held.ledger, through).await?;
        let body = self.envelope(head, head.sequence, Instant::now()).seal(&Cut::empty(through, mark));
        let view = Destination { url: None, secret: None, old_secret: None };
        let sent = self.relay.sender.send(&self.relay.view, &view, Uuid::new_v4(), body).await;
        let sent = self.read_view(sent, through, mark.map(|mark| mark.commit_id)).await?;
        match sent.error {
            Some(_) => self.fail(sent, through).await,
            None if self.held.failures > 0 && head.sequence == through => {
                self.settle(&Settlement {
                    attempt: Some(sent.into_attempt(through, through)),
                    ..Settlement::passed(through)
                })
                .await
            }
            None => Ok(()),
        }
    }

    /// Checks the position in the view's reply, and resyncs if the view and the ledger have parted.
    async fn read_view(&mut self, sent: Sent, through: Sequence, commit_id: Option<Uuid>) -> Result<Sent, Ended> {
        self.view_checked = None;
        if !self.held.is_view() || sent.error.is_some() {
            return Ok(sent);
        }
        match heal::read(&self.relay.pool, &self.held, through, commit_id, &sent.reply).await? {
            Reading::Sound => self.view_checked = Some(Clock::now()),
            Reading::NoPosition => {
                return Ok(Sent { error: Some("the reply holds no position; is this the consumer?".into()), ..sent });
            }
            Reading::Parted { epoch, reason } => {
                tracing::warn!(ledger = %self.held.ledger_name, reason, "resyncing the view");
                let mut db = self.relay.pool.acquire().await?;
                subscriptions::resync(
                    &mut db,
                    self.held.ledger,
                    &self.held.name,
                    Some(self.held.fence),
                    epoch,
                    &reason,
                )
                .await?;
                hints::subscriptions_changed(&mut db).await?;
                return Err(Ended::NoLongerOurs);
            }
        }
        Ok(sent)
    }

    async fn fail(&mut self, sent: Sent, through: Sequence) -> Result<(), Ended> {
        let failed = Failed {
            is_view: self.held.is_view(),
            earlier: self.held.failures as u32,
            failing_for: Duration::from_micros(
                self.held.failing_since.map_or(0, |since| sent.at.micros() - since.micros()).max(0) as u64,
            ),
            status: sent.status,
            retry_after: sent.retry_after,
        };
        let (gives_up, wait) = (failed.gives_up(&self.relay.options), failed.wait(&self.relay.options, rand::random()));
        tracing::warn!(ledger = %self.held.ledger_name, subscription = %self.held.name, error = sent.error, ?wait,
            ?gives_up, "a delivery failed");
        metrics::counter!("refold_deliveries_total", "result" => "failed").increment(1);
        let attempt = Some(sent.into_attempt(self.held.sequence, through));
        self.settle(&Settlement { attempt, sequence: self.held.sequence, wait: Some(wait), gives_up }).await
    }

    async fn settle(&mut self, settlement: &Settlement) -> Result<(), Ended> {
        self.held = self.held.settle(&self.relay.pool, settlement).await?.ok_or(Ended::NoLongerOurs)?;
        Ok(())
    }

    fn envelope<'a>(&'a self, now: &'a Head, head: Sequence, timestamp: Instant) -> Envelope<'a> {
        let Held { format, epoch, sequence: after, .. } = self.held;
        Envelope { format, ledger: &self.held.ledger_name, time_zone: &now.time_zone, epoch, after, head, timestamp }
    }
}
