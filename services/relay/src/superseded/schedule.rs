//! When a view's backlog is searched for superseded events.

use refold_protocol::Sequence;

use super::{MAX_EVENTS, WORTHWHILE};

/// A search is due once the cursor has passed the last one's end. It is also due when a burst ends, whose later
/// corrections may supersede much of what is still to be sent. That moves the end for which readers wait, so it is
/// done only once in a row.
#[derive(Default)]
pub struct Schedule {
    /// How far the last search went.
    through: Sequence,
    /// The last search was made before the cursor had passed the one before.
    was_repeated: bool,
    last_head: Sequence,
}

impl Schedule {
    /// To be asked before each batch. A burst has ended if the head is where it was before the last one.
    pub fn is_due(&mut self, cursor: Sequence, head: Sequence) -> bool {
        let has_burst_ended = std::mem::replace(&mut self.last_head, head) == head;
        let unsent = self.through - cursor;
        let unsearched = head.min(cursor + MAX_EVENTS) - self.through;
        let may_save_enough = unsearched * WORTHWHILE as Sequence >= unsent;
        unsent <= 0 || has_burst_ended && may_save_enough && !self.was_repeated
    }

    /// If a repeated search is of no use, the events past the earlier one's end still get a search of their own.
    pub fn note(&mut self, cursor: Sequence, through: Sequence, is_of_use: bool) {
        self.was_repeated = self.through > cursor;
        if is_of_use || !self.was_repeated {
            self.through = through;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn searched_through(through: Sequence) -> Schedule {
        let mut schedule = Schedule::default();
        assert!(schedule.is_due(0, through));
        schedule.note(0, through, true);
        schedule
    }

    #[test]
    fn a_search_is_made_again_when_a_burst_has_ended() {
        let mut schedule = searched_through(100);
        let steps = [(10, 200), (20, 300), (30, 300)];
        assert_eq!(steps.map(|(cursor, head)| schedule.is_due(cursor, head)), [false, false, true]);
    }

    #[test]
    fn a_few_more_events_are_not_worth_another_search() {
        let mut schedule = searched_through(100);
        assert_eq!([10, 20].map(|cursor| schedule.is_due(cursor, 110)), [false, false]);
    }

    #[test]
    fn a_repeated_search_of_no_use_leaves_the_later_events_their_own() {
        let mut schedule = searched_through(100);
        schedule.note(30, 300, false);
        assert_eq!([40, 50, 100].map(|cursor| schedule.is_due(cursor, 300)), [false, false, true]);
    }

    #[test]
    fn the_end_that_readers_wait_for_moves_only_once() {
        let mut schedule = searched_through(100);
        schedule.note(30, 300, true);
        assert_eq!([40, 50, 300].map(|cursor| schedule.is_due(cursor, 900)), [false, false, true]);
    }
}
