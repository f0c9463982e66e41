//! Cutting and sending. Storing a batch and settling it each take a commit, so a quick receiver gets a burst of
//! batches, one after another, between the two.

use std::time::{Duration, Instant};

use refold_api::relay::{Filter, Format};
use refold_protocol::Sequence;

use super::{Courier, Ended};
use crate::batch::{self, Cut, End, Wanted};
use crate::envelope::Envelope;
use crate::hints::POLL;
use crate::sender::{Destination, Sent};
use crate::size_limit::SizeLimit;
use crate::store::held::{Pending, Settlement};
use crate::store::ledgers::Head;
use crate::store::outbox::{Damage, ReadError};

/// Fewer than the attempts that are kept.
const LONGEST_BURST: usize = 32;
/// No batch starts later than this after the lease was last checked, so a pause or a takeover is heeded as quickly.
const BURST_TIME: Duration = Duration::from_millis(40);

struct Refused {
    sent: Sent,
    end: End,
    was_too_large: bool,
}

impl Courier {
    pub(super) async fn send_next(&mut self, head: &Head) -> Result<(), Ended> {
        self.look_for_superseded(head).await?;
        let mut share = self.relay.in_flight.reserve(&self.held).await;
        let cuts = match self.cut_next(head).await {
            Ok(cuts) => cuts,
            Err(ReadError::Damaged(damage)) => return self.wait_at(damage).await,
            Err(ReadError::Database(error)) => return Err(error.into()),
        };
        share.shrink_to(cuts.iter().map(|cut| cut.json.len()).sum());

        let ends = Vec::from_iter(cuts.iter().map(|cut| cut.end.through));
        if !cuts.iter().any(|cut| self.is_worth_sending(cut)) {
            return self.settle(Settlement::at(ends[ends.len() - 1], Vec::new())).await;
        }
        let pending = match self.held.pending.take() {
            Some(pending) if pending.ends[0] == ends[0] => pending,
            // Another relay could not cut the same bytes, so this is stored as a batch that covers nothing.
            _ if self.view.superseded.is_some() => Pending::new(vec![self.held.sequence], head.sequence),
            _ => Pending::new(ends, head.sequence),
        };
        let destination = self.held.begin(&self.relay.pool, &pending).await?.ok_or(Ended::NoLongerOurs)?;
        self.send_burst(head, cuts, &pending, &destination).await
    }

    /// The first pending batch again, if there is one.
    async fn cut_next(&self, head: &Head) -> Result<Vec<Cut>, ReadError> {
        let held = &self.held;
        let superseded = self.view.superseded.as_ref();
        let fresh = Wanted {
            ledger: held.ledger,
            after: held.sequence,
            through: superseded.map_or(head.sequence, |superseded| superseded.last.sequence),
            filter: &held.filter,
            superseded,
            max_batches: if held.is_view() { 1 } else { self.burst },
            max_events: if held.format == Format::Single { 1 } else { held.max_events as usize },
            max_bytes: self.size_limit.max_bytes(),
            on_boundary: true,
        };
        let wanted = match self.pending_end() {
            Some(through) => {
                Wanted { through, max_batches: 1, max_bytes: batch::MAX_EVENT_BYTES, on_boundary: false, ..fresh }
            }
            None => fresh,
        };
        batch::cut(&mut *self.relay.pool.acquire().await?, &wanted).await
    }

    pub(super) fn pending_end(&self) -> Option<Sequence> {
        let first_end = self.held.pending.as_ref().map(|pending| pending.ends[0]);
        first_end.filter(|end| *end > self.held.sequence)
    }

    async fn send_burst(
        &mut self,
        head: &Head,
        cuts: Vec<Cut>,
        pending: &Pending,
        destination: &Destination,
    ) -> Result<(), Ended> {
        let started = Instant::now();
        let complete_at = self.view.superseded.as_ref().map(|superseded| superseded.last);
        let is_full = cuts.len() == self.burst;
        let mut after = self.held.sequence;
        let mut delivered = Vec::new();
        let mut refused = None;
        for (cut, key) in cuts.into_iter().zip(&pending.keys) {
            let end = cut.end;
            if self.is_worth_sending(&cut) {
                if let Some(mark) = end.mark.filter(|_| !self.held.is_view()) {
                    self.relay.memory.note(&self.held, mark);
                }
                let body =
                    Envelope { after, complete_at, ..self.envelope(head, pending.head, pending.cut_at) }.seal(&cut);
                // The body is a copy, and a slow receiver should cost only one.
                drop(cut);
                let sent = self.relay.sender.send(&self.relay.view, destination, *key, body).await;
                let sent = self.check_view(sent, head, end).await?;
                let was_too_large = self.size_limit.was_exceeded_by(&sent);
                if sent.error.is_some() {
                    refused = Some(Refused { sent, end, was_too_large });
                    break;
                }
                metrics::counter!("refold_deliveries_total", "result" => "delivered").increment(1);
                metrics::counter!("refold_delivered_events_total").increment(end.events as u64);
                delivered.push(sent.into_attempt(after, end.through));
            }
            after = end.through;
            if started.elapsed() > BURST_TIME {
                break;
            }
        }

        if refused.is_some() || started.elapsed() > BURST_TIME {
            self.burst = delivered.len().max(1);
        } else if is_full && started.elapsed() < BURST_TIME / 2 {
            self.burst = LONGEST_BURST.min(self.burst * 2);
        }
        if after > self.held.sequence {
            self.settle(Settlement::at(after, delivered)).await?;
        }
        match refused {
            Some(Refused { sent, end, was_too_large: true }) => self.shrink(sent, end).await,
            Some(Refused { sent, end, .. }) => self.fail(sent, end.through).await,
            None => Ok(()),
        }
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
        let attempt = sent.into_attempt(self.held.sequence, end.through);
        self.settle(Settlement::at(self.held.sequence, vec![attempt])).await
    }

    /// Without a filter each batch starts where the last ended, so one that covers only lost events is sent too.
    fn is_worth_sending(&self, cut: &Cut) -> bool {
        cut.end.events > 0 || (self.held.format == Format::Batch && self.held.filter == Filter::default())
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
}
