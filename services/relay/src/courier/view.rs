//! What only the view's courier does: it checks the position in each reply, and may leave out superseded events.

use refold_protocol::Instant;
use uuid::Uuid;

use super::{Courier, Ended};
use crate::batch::{Cut, End};
use crate::deleted;
use crate::heal::{Outcome, Taken};
use crate::sender::{Destination, Sent};
use crate::store::held::Settlement;
use crate::store::ledgers::{self, Head};
use crate::store::{deletions, marks};
use crate::superseded::{Schedule, Search};

impl Courier {
    /// A view that is more than a batch behind may be spared the events that later ones supersede.
    pub(super) async fn look_for_superseded(&mut self, head: &Head) -> sqlx::Result<()> {
        let cursor = self.held.sequence;
        let view_allows_it = self.view.position.as_ref().is_some_and(|position| position.complete_at.is_some());
        self.view.superseded.take_if(|superseded| superseded.last.sequence <= cursor || !view_allows_it);

        let is_far_behind = head.sequence - cursor > self.held.max_events.into();
        let is_due = self.view.searches.is_due(cursor, head.sequence) && self.pending_end().is_none();
        if view_allows_it
            && is_far_behind
            && is_due
            && let Some(search) = Search::start(cursor, head.sequence)
        {
            let through = search.through;
            let found = search.run(&self.relay.pool, self.held.ledger).await?;
            let in_use = self.view.superseded.as_ref();
            let better = found.filter(|found| in_use.is_none_or(|in_use| found.improves_on(in_use)));
            self.view.searches.note(cursor, through, better.is_some());
            if better.is_some() {
                self.view.superseded = better;
            }
        }
        Ok(())
    }

    /// Sends the view an empty batch, to learn where it stands.
    pub(super) async fn probe(&mut self, head: &Head) -> Result<(), Ended> {
        let through = self.held.sequence;
        // Whatever called for a probe may also have changed the events that were searched.
        self.view.superseded = None;
        self.view.searches = Schedule::default();
        self.view.time_zone = Some(head.time_zone.clone());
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
            self.settle(Settlement::at(through, vec![sent.into_attempt(through, through)])).await?;
        }
        Ok(())
    }

    /// Has the position in the view's reply checked. A reply that does not fit becomes a failure.
    pub(super) async fn check_view(&mut self, sent: Sent, head: &Head, end: End) -> Result<Sent, Ended> {
        self.view.position = None;
        if !self.held.is_view() || sent.error.is_some() {
            return Ok(sent);
        }
        let taken = Taken { through: end.through, commit_id: end.mark.map(|mark| mark.commit_id) };
        match self.view.healer.check(&self.relay.pool, &self.held, head, taken, &sent.reply).await? {
            Outcome::Sound(position) => {
                self.view.position = Some(position);
                Ok(sent)
            }
            Outcome::Stuck(error) => Ok(Sent { error: Some(error), ..sent }),
            Outcome::Restarted => Err(Ended::NoLongerOurs),
        }
    }
}
