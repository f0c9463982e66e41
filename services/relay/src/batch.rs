//! Cuts the next delivery or page out of the outbox. The same range always gives the same bytes.

use std::ops::ControlFlow;

use refold_api::relay::Filter;
use refold_protocol::{Change, CommitMark, Delivery, Event, Key, KeyChanges, Sequence};
use sqlx::PgConnection;

use crate::store::ledgers::LedgerId;
use crate::store::outbox::{self, ReadError, Row};

/// Leaves room for the envelope.
pub const MAX_EVENT_BYTES: usize = Delivery::MAX_BYTES - 1024;
/// A filter that wants almost nothing still gets to move its cursor now and then.
const MAX_SCANNED: Sequence = 50_000;

/// The events above `after`, up to `through` at most.
pub struct Wanted<'a> {
    pub ledger: LedgerId,
    pub after: Sequence,
    pub through: Sequence,
    pub filter: &'a Filter,
    pub max_events: usize,
    /// Of the events' JSON. A single event may have more.
    pub max_bytes: usize,
    /// Whether to step back to the end of a commit, or failing that of a key.
    pub on_boundary: bool,
}

/// The wanted events, as JSON with commas between them.
pub struct Cut {
    pub end: End,
    pub json: Vec<u8>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct End {
    pub through: Sequence,
    /// The commit of event `through`.
    pub mark: Option<CommitMark>,
    pub events: usize,
    pub bytes: usize,
}

impl Cut {
    pub fn empty(through: Sequence, mark: Option<CommitMark>) -> Self {
        Self { end: End { through, mark, ..End::default() }, json: Vec::new() }
    }
}

/// A cut ends before damage, and fails only if the damage is where it starts.
pub async fn cut(db: &mut PgConnection, wanted: &Wanted<'_>) -> Result<Cut, ReadError> {
    let mut cutter = Cutter::new(wanted);
    // One event more than fits shows whether the last key is whole. Only a filter or a loss makes it look further.
    let mut window = (wanted.max_events as Sequence).min(MAX_SCANNED) + 1;
    while cutter.is_open() {
        let after = cutter.last.through;
        let through = wanted.through.min(after + window);
        match outbox::read(db, wanted.ledger, after, through, |row| cutter.take(row)).await {
            Ok(()) => window = (window * 8).min(MAX_SCANNED),
            Err(ReadError::Damaged(_)) if cutter.last.through > wanted.after => break,
            Err(error) => return Err(error),
        }
    }
    Ok(cutter.finish())
}

struct Cutter<'a> {
    wanted: &'a Wanted<'a>,
    json: Vec<u8>,
    full: bool,
    key: Option<Key>,
    last: End,
    last_key_end: Option<End>,
    last_commit_end: Option<End>,
}

impl<'a> Cutter<'a> {
    fn new(wanted: &'a Wanted) -> Self {
        let last = End { through: wanted.after, ..End::default() };
        Self { wanted, json: Vec::new(), full: false, key: None, last, last_key_end: None, last_commit_end: None }
    }

    fn is_open(&self) -> bool {
        let scanned_enough = self.wanted.on_boundary && self.last.through - self.wanted.after >= MAX_SCANNED;
        !self.full && !scanned_enough && self.last.through < self.wanted.through
    }

    fn take(&mut self, row: Row) -> ControlFlow<()> {
        match row {
            Row::Events { after, mark, keys } => self.take_events(&mark, after, &keys),
            Row::Lost { through, mark } => {
                self.advance(End { through: through.min(self.wanted.through), mark, ..self.last });
            }
        }
        if self.is_open() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    }

    /// The events are numbered from `after` + 1.
    fn take_events(&mut self, mark: &CommitMark, after: Sequence, keys: &[KeyChanges]) {
        let events = keys.iter().flat_map(|of| of.changes.iter().map(move |change| (of, change)));
        for ((of, change), sequence) in events.zip(after + 1..) {
            if sequence == self.last.through + 1 && self.is_open() {
                self.take_event(mark, sequence, of, change);
            }
        }
    }

    fn take_event(&mut self, mark: &CommitMark, sequence: Sequence, of: &KeyChanges, change: &Change) {
        if self.key.as_ref() != Some(&of.key) {
            self.last_key_end = self.key.replace(of.key.clone()).map(|_| self.last);
        }
        let filter = self.wanted.filter;
        let mut next = End { through: sequence, mark: Some(*mark), ..self.last };
        if filter.wants_key(&of.key) && filter.wants_type(change.event_type(), mark.backfill) {
            if next.events > 0 {
                self.json.push(b',');
            }
            let event = Event::new(mark, sequence, of, change);
            serde_json::to_writer(&mut self.json, &event).expect("an event is plain data");
            next.events += 1;
            next.bytes = self.json.len();
            let is_too_large = next.bytes > self.wanted.max_bytes && next.events > 1;
            self.full = next.events > self.wanted.max_events || is_too_large;
        }
        if !self.full {
            self.advance(next);
        }
    }

    fn advance(&mut self, to: End) {
        self.last = to;
        if to.mark.is_some_and(|mark| mark.sequence == to.through) {
            self.last_commit_end = Some(to);
        }
    }

    fn finish(mut self) -> Cut {
        let end = self.last_commit_end.or(self.last_key_end).filter(|_| self.wanted.on_boundary).unwrap_or(self.last);
        self.json.truncate(end.bytes);
        Cut { end, json: self.json }
    }
}

#[cfg(test)]
mod tests {
    use refold_protocol::{Cause, Day, Instant, Name};

    use super::*;

    /// Commit 1 is A, A, B, B, B (1 to 5), and commit 2 is B, C, C (6 to 8).
    fn cut_at(after: Sequence, max_events: usize, items: &[&str]) -> (Sequence, usize) {
        let filter = Filter { items: items.iter().map(|item| Name::stored(item)).collect(), ..Filter::default() };
        let wanted = Wanted {
            ledger: 1,
            after,
            through: 8,
            filter: &filter,
            max_events,
            max_bytes: MAX_EVENT_BYTES,
            on_boundary: true,
        };
        let mut cutter = Cutter::new(&wanted);
        for (commit, start, sequence, keys) in [(1, 0, 5, [("A", 2), ("B", 3)]), (2, 5, 8, [("B", 1), ("C", 2)])] {
            let mark = CommitMark {
                commit,
                commit_id: Default::default(),
                committed_at: Instant::now(),
                sequence,
                backfill: false,
            };
            let keys = keys.map(|(item, events)| KeyChanges {
                key: Key { item: Name::stored(item), location: Name::stored("main") },
                cause: Cause::Settings,
                changes: vec![Change::BalanceWithdrawn(Day::FIRST); events],
            });
            cutter.take_events(&mark, start, &keys);
        }
        let Cut { end, json } = cutter.finish();
        assert_eq!(serde_json::from_slice::<Vec<Event>>(&[b"[", &json[..], b"]"].concat()).unwrap().len(), end.events);
        (end.through, end.events)
    }

    #[test]
    fn a_batch_ends_on_a_commit_or_failing_that_on_a_key() {
        assert_eq!([8, 7, 5, 4, 2, 1].map(|max| cut_at(0, max, &[]).0), [8, 5, 5, 2, 2, 1]);
        assert_eq!([(2, 2), (4, 2), (5, 2)].map(|(after, max)| cut_at(after, max, &[]).0), [4, 5, 6]);
    }

    #[test]
    fn filtered_events_move_the_cursor_and_take_no_room() {
        assert_eq!(cut_at(0, 2, &["C"]), (8, 2));
        assert_eq!(cut_at(0, 1, &["C"]), (5, 0));
        assert_eq!(cut_at(0, 1, &["none"]), (8, 0));
    }
}
