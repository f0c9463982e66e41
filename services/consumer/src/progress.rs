//! What has arrived of a ledger's stream, and which epoch is served. It does not depend on the order of arrival.

use std::ops::Range;

use refold_protocol::{Batch, Commit, EventMark, Position, Sequence};
use uuid::Uuid;

/// The view's own small number for an epoch. It rises from 1.
pub type PassId = i32;

#[derive(Clone, Debug, PartialEq)]
pub struct Progress {
    pub served: Pass,
    /// A higher epoch, which readers don't see yet.
    pub building: Option<Pass>,
    pub fault: Option<Fault>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Fault {
    pub epoch: i64,
    pub detail: String,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Pass {
    pub pass: PassId,
    pub epoch: i64,
    pub lowest_head: Sequence,
    /// The unbroken run from 0.
    pub run: Stretch,
    /// What has arrived beyond a gap: in order, and none touching another.
    pub beyond: Vec<Stretch>,
    /// Up to here, batches may have gone to a release that skipped the events of values. 0 if none did.
    pub skipped_values_through: Sequence,
    pub catching_up: Option<CatchingUp>,
}

/// Batches have left out superseded events, and not all that supersedes those has arrived.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CatchingUp {
    /// The run before the first such batch. Readers are told that the view is still there.
    pub from: Stretch,
    pub complete_at: EventMark,
}

/// The events above `after` up to `through`, and the commit of the last.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Stretch {
    pub after: Sequence,
    pub through: Sequence,
    pub commit: Commit,
    pub commit_id: Option<Uuid>,
    pub ends_commit: bool,
}

impl Progress {
    /// A ledger's first epoch is served from its first batch.
    pub fn first(batch: &Batch) -> Self {
        Self { served: Pass::new(1, batch), building: None, fault: None }
    }

    /// Notes a batch, and gives the pass that its events belong to: none, for an epoch below the highest seen.
    pub fn receive(&mut self, batch: &Batch) -> Option<PassId> {
        let Pass { pass, epoch, .. } = *self.highest_pass();
        if batch.epoch < epoch {
            return None;
        }
        if batch.epoch > epoch {
            self.building = Some(Pass::new(pass + 1, batch));
        }
        let highest = self.building.as_mut().unwrap_or(&mut self.served);
        highest.receive(batch);
        let pass = highest.pass;
        if let Some(built) = self.building.take_if(|pass| pass.is_settled() && pass.run.through >= pass.lowest_head) {
            self.fault.take_if(|fault| fault.epoch < built.epoch);
            self.served = built;
        }
        Some(pass)
    }

    /// The fault shows until a higher epoch is served.
    pub fn note_fault(&mut self, epoch: i64, detail: String) {
        self.fault = Some(Fault { epoch, detail });
    }

    pub fn served(&self) -> Position {
        self.position(&self.served, self.served.complete_run())
    }

    /// What the relay is told.
    pub fn highest(&self) -> Position {
        let pass = self.highest_pass();
        let skipped_values_through = Some(pass.skipped_values_through).filter(|through| *through > 0);
        let complete_at = Some(pass.catching_up.map(|catching_up| catching_up.complete_at).unwrap_or_default());
        Position { skipped_values_through, complete_at, ..self.position(pass, pass.run) }
    }

    pub fn served_pass(&self) -> PassId {
        self.served.pass
    }

    pub fn is_building(&self) -> bool {
        self.building.is_some()
    }

    /// While a higher epoch is being built, the served one's sequences may be those of a ledger since restored.
    pub fn has_reached(&self, sequence: Sequence) -> bool {
        !self.is_building() && self.served.complete_run().through >= sequence
    }

    /// The passes whose facts nobody will read again.
    pub fn retired_passes(&self) -> impl Iterator<Item = Range<PassId>> + use<> {
        [1..self.served.pass, self.served.pass + 1..self.highest_pass().pass]
            .into_iter()
            .filter(|passes| !passes.is_empty())
    }

    fn highest_pass(&self) -> &Pass {
        self.building.as_ref().unwrap_or(&self.served)
    }

    fn position(&self, pass: &Pass, run: Stretch) -> Position {
        let Stretch { through, commit, commit_id, .. } = run;
        let fault = self.fault.as_ref().map(|fault| fault.detail.clone());
        Position {
            epoch: pass.epoch,
            sequence: through,
            commit,
            commit_id,
            settled: pass.is_settled(),
            fault,
            skipped_values_through: None,
            complete_at: None,
        }
    }
}

impl Pass {
    fn new(pass: PassId, first: &Batch) -> Self {
        let run = Stretch { after: 0, through: 0, commit: 0, commit_id: None, ends_commit: true };
        Self {
            pass,
            epoch: first.epoch,
            lowest_head: first.head,
            run,
            beyond: Vec::new(),
            skipped_values_through: 0,
            catching_up: None,
        }
    }

    fn is_settled(&self) -> bool {
        self.run.ends_commit && self.beyond.is_empty() && self.catching_up.is_none()
    }

    /// Every event of it has been applied, or superseded by one that has.
    fn complete_run(&self) -> Stretch {
        self.catching_up.map_or(self.run, |catching_up| catching_up.from)
    }

    fn receive(&mut self, batch: &Batch) {
        self.lowest_head = self.lowest_head.min(batch.head);
        let Batch { after, through, commit, commit_id, settled, .. } = *batch;
        // An empty batch is a question, and brings nothing.
        if after == through {
            return;
        }
        if let Some(complete_at) = batch.complete_at {
            let catching_up = self.catching_up.get_or_insert(CatchingUp { from: self.run, complete_at });
            if complete_at.sequence > catching_up.complete_at.sequence {
                catching_up.complete_at = complete_at;
            }
        }
        let mut stretches = std::mem::take(&mut self.beyond);
        stretches.push(Stretch { after, through, commit, commit_id, ends_commit: settled });
        stretches.sort_by_key(|stretch| stretch.after);
        for next in stretches {
            let last = self.beyond.last_mut().unwrap_or(&mut self.run);
            if next.after > last.through {
                self.beyond.push(next);
            } else if next.through > last.through {
                *last = Stretch { after: last.after, ..next };
            }
        }
        self.catching_up.take_if(|catching_up| self.run.through >= catching_up.complete_at.sequence);
    }
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;
    use refold_protocol::Zone;

    use super::*;

    /// Commits end at multiples of 10.
    fn batch(epoch: i64, after: Sequence, through: Sequence, head: Sequence) -> Batch {
        let (commit, settled) = ((through + 9) / 10, through % 10 == 0);
        let commit_id = (commit > 0).then(|| Uuid::from_u128(commit as u128));
        Batch {
            ledger: Default::default(),
            time_zone: Zone::UTC,
            epoch,
            after,
            through,
            commit,
            commit_id,
            settled,
            head,
            complete_at: None,
            events: vec![],
        }
    }

    fn mark(sequence: Sequence) -> Option<EventMark> {
        let Batch { commit, commit_id, .. } = batch(1, 0, sequence, sequence);
        Some(EventMark { sequence, commit, commit_id })
    }

    fn after(batches: &[Batch]) -> Progress {
        let mut progress = Progress::first(&batches[0]);
        batches.iter().for_each(|batch| _ = progress.receive(batch));
        progress
    }

    fn served(progress: &Progress) -> (i64, Sequence, Commit, bool) {
        let position = progress.served();
        (position.epoch, position.sequence, position.commit, position.settled)
    }

    #[test]
    fn the_position_is_the_end_of_the_unbroken_run_in_any_order() {
        let cases: [(&[(i64, i64)], _); 6] = [
            (&[(0, 10), (10, 15), (15, 30)], (30, 3, true)),
            (&[(0, 10), (5, 20), (0, 5), (0, 10)], (20, 2, true)),
            (&[(0, 10), (10, 15)], (15, 2, false)),
            (&[(0, 10), (11, 20), (20, 30)], (10, 1, false)),
            (&[(10, 20)], (0, 0, false)),
            (&[(0, 10), (40, 40)], (10, 1, true)),
        ];
        for (ranges, (sequence, commit, settled)) in cases {
            for order in ranges.iter().map(|&(after, through)| batch(1, after, through, 40)).permutations(ranges.len())
            {
                assert_eq!(served(&after(&order)), (1, sequence, commit, settled), "{ranges:?}");
            }
        }
    }

    #[test]
    fn a_repeat_does_not_replace_the_commit_that_ends_the_run() {
        let stranger = Batch { commit_id: Some(Uuid::max()), ..batch(1, 0, 10, 10) };
        assert_eq!(after(&[batch(1, 0, 10, 10), stranger]).served().commit_id, Some(Uuid::from_u128(1)));
    }

    #[test]
    fn a_higher_epoch_is_served_once_it_is_settled_at_its_lowest_head() {
        let mut progress = after(&[batch(1, 0, 50, 50), batch(2, 0, 10, 30)]);
        assert_eq!((served(&progress), progress.highest().sequence, progress.served_pass()), ((1, 50, 5, true), 10, 1));
        assert!(progress.is_building() && !progress.has_reached(1));

        assert_eq!(progress.receive(&batch(2, 10, 35, 90)), Some(2));
        assert_eq!(served(&progress).0, 1, "past the head, but within a commit");
        assert_eq!(progress.receive(&batch(2, 35, 40, 90)), Some(2));
        assert_eq!((served(&progress), progress.served_pass()), ((2, 40, 4, true), 2));
        assert!(progress.has_reached(40) && !progress.has_reached(41));
    }

    #[test]
    fn readers_are_told_of_no_progress_until_all_that_was_left_out_is_superseded() {
        let thinned = |after, through, end| Batch { complete_at: mark(end), ..batch(1, after, through, end) };
        let mut progress = after(&[batch(1, 0, 10, 10), thinned(10, 20, 40), thinned(20, 40, 50)]);
        assert_eq!(served(&progress), (1, 10, 1, false));
        assert!(progress.has_reached(10) && !progress.has_reached(11));
        assert_eq!((progress.highest().sequence, progress.highest().complete_at), (40, mark(50)));

        progress.receive(&batch(1, 40, 50, 50));
        assert_eq!((served(&progress), progress.highest().complete_at), ((1, 50, 5, true), mark(0)));
    }

    #[test]
    fn a_higher_epoch_is_not_served_while_it_lacks_events() {
        let thinned = |after, through| Batch { complete_at: mark(40), ..batch(2, after, through, 40) };
        let mut progress = after(&[batch(1, 0, 10, 10), batch(2, 0, 0, 20), thinned(0, 30)]);
        assert_eq!(served(&progress).0, 1);
        progress.receive(&thinned(30, 40));
        assert_eq!(served(&progress), (2, 40, 4, true));
    }

    #[test]
    fn an_epoch_below_the_highest_is_ignored() {
        let mut progress = after(&[batch(1, 0, 10, 10), batch(3, 0, 10, 20)]);
        let before = progress.clone();
        assert_eq!([1, 2].map(|epoch| progress.receive(&batch(epoch, 10, 20, 20))), [None, None]);
        assert_eq!(progress, before);
    }

    #[test]
    fn replaced_and_abandoned_epochs_are_retired() {
        let mut progress = after(&[batch(1, 0, 10, 10)]);
        assert_eq!(progress.retired_passes().count(), 0);
        for next in [batch(2, 0, 10, 10), batch(3, 0, 10, 20), batch(4, 0, 10, 20)] {
            progress.receive(&next);
        }
        assert_eq!(progress.retired_passes().collect_vec(), [1..2, 3..4]);
    }

    #[test]
    fn the_relay_is_told_of_skipped_values_until_it_starts_a_higher_epoch() {
        let mut progress = after(&[batch(1, 0, 10, 10)]);
        assert_eq!(progress.highest().skipped_values_through, None);
        progress.served.skipped_values_through = 10;
        progress.receive(&batch(1, 10, 20, 20));
        assert_eq!(progress.highest().skipped_values_through, Some(10));
        assert_eq!(progress.served().skipped_values_through, None);
        progress.receive(&batch(2, 0, 0, 20));
        assert_eq!(progress.highest().skipped_values_through, None);
    }

    #[test]
    fn a_fault_lasts_until_a_higher_epoch_is_served() {
        let mut progress = after(&[batch(1, 0, 10, 10), batch(2, 0, 10, 20)]);
        progress.note_fault(2, "two contents".into());
        progress.receive(&batch(2, 10, 20, 20));
        assert_eq!((progress.served().epoch, progress.served().fault.as_deref()), (2, Some("two contents")));
        progress.receive(&batch(3, 0, 20, 20));
        assert_eq!(progress.served().fault, None);
    }
}
