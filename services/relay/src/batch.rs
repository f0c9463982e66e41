//! Cuts the next deliveries, or a page, out of the outbox. The same range always gives the same bytes.

use std::ops::ControlFlow;

use refold_api::relay::Filter;
use refold_protocol::{Change, CommitMark, Delivery, Event, Key, KeyChanges, Sequence};
use sqlx::PgConnection;

use crate::store::ledgers::LedgerId;
use crate::store::outbox::{self, ReadError, Row};
use crate::superseded::Superseded;

/// Leaves room for the envelope.
pub const MAX_EVENT_BYTES: usize = Delivery::MAX_BYTES - 1024;
/// A filter that wants almost nothing still gets to move its cursor now and then.
const MAX_SCANNED: Sequence = 50_000;
/// Once the batches of one cut have this many bytes, no further one is begun.
const MAX_BURST_BYTES: usize = 1 << 20;

/// The events above `after`, up to `through` at most.
pub struct Wanted<'a> {
    pub ledger: LedgerId,
    pub after: Sequence,
    pub through: Sequence,
    pub filter: &'a Filter,
    /// Left out. They must be known up to `through`.
    pub superseded: Option<&'a Superseded>,
    pub max_batches: usize,
    /// In each batch.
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

impl End {
    /// As an end of the batch that starts at an earlier one.
    fn counted_from(self, start: Self) -> Self {
        Self { events: self.events - start.events, bytes: self.bytes - start.bytes, ..self }
    }
}

impl Cut {
    pub fn empty(through: Sequence, mark: Option<CommitMark>) -> Self {
        Self { end: End { through, mark, ..End::default() }, json: Vec::new() }
    }
}

/// Gives at least one batch. They end before damage, and this fails only if the damage is where the first starts.
pub async fn cut(db: &mut PgConnection, wanted: &Wanted<'_>) -> Result<Vec<Cut>, ReadError> {
    let mut cutter = Cutter::new(wanted);
    // One event more than fits shows whether the last key is whole. Only events that are left out make it look further.
    let mut window = ((wanted.max_events * wanted.max_batches) as Sequence).min(MAX_SCANNED) + 1;
    while cutter.is_open() {
        if let Some(superseded) = wanted.superseded {
            cutter.scanned = superseded.end_of_run_after(cutter.scanned);
        }
        let after = cutter.scanned;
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
    cuts: Vec<Cut>,
    has_enough: bool,
    /// The last event that it has looked at.
    scanned: Sequence,
    /// Of the open batch, with a comma after each event.
    json: Vec<u8>,
    key: Option<Key>,
    /// Where the open batch could end.
    last: End,
    last_key_end: Option<End>,
    last_commit_end: Option<End>,
}

impl<'a> Cutter<'a> {
    fn new(wanted: &'a Wanted) -> Self {
        Self {
            wanted,
            cuts: Vec::new(),
            has_enough: false,
            scanned: wanted.after,
            json: Vec::new(),
            key: None,
            last: End { through: wanted.after, ..End::default() },
            last_key_end: None,
            last_commit_end: None,
        }
    }

    fn is_open(&self) -> bool {
        let may_stop_early = self.wanted.on_boundary && self.wanted.superseded.is_none();
        let has_scanned_enough = may_stop_early && self.scanned - self.wanted.after >= MAX_SCANNED;
        !self.has_enough && !has_scanned_enough && self.scanned < self.wanted.through
    }

    fn take(&mut self, row: Row) -> ControlFlow<()> {
        match row {
            Row::Events { after, mark, keys } => self.take_events(&mark, after, &keys),
            Row::Lost { through, mark } => {
                self.scanned = through.min(self.wanted.through);
                self.advance(End { through: self.scanned, mark, ..self.last });
            }
        }
        if self.is_open() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    }

    /// The events are numbered from `after` + 1.
    fn take_events(&mut self, mark: &CommitMark, after: Sequence, keys: &[KeyChanges]) {
        let events = keys.iter().flat_map(|of| of.changes.iter().map(move |change| (of, change)));
        for ((of, change), sequence) in events.zip(after + 1..) {
            if sequence == self.scanned + 1 && self.is_open() {
                self.scanned = sequence;
                if !self.wanted.superseded.is_some_and(|superseded| superseded.contains(sequence)) {
                    self.take_event(mark, sequence, of, change);
                }
            }
        }
    }

    fn take_event(&mut self, mark: &CommitMark, sequence: Sequence, of: &KeyChanges, change: &Change) {
        if self.key.as_ref() != Some(&of.key) {
            self.last_key_end = self.key.replace(of.key.clone()).map(|_| self.last);
        }
        let filter = self.wanted.filter;
        let is_wanted = filter.wants_key(&of.key) && filter.wants_type(change.event_type(), mark.backfill);
        if is_wanted {
            let event = Event::new(mark, sequence, of, change);
            serde_json::to_writer(&mut self.json, &event).expect("an event is plain data");
            self.json.push(b',');
            while self.is_overfull() {
                self.close_batch();
                if self.has_enough {
                    return;
                }
            }
        }
        let events = self.last.events + usize::from(is_wanted);
        self.advance(End { through: sequence, mark: Some(*mark), events, bytes: self.json.len() });
    }

    /// Whether the event that was written last is one too many.
    fn is_overfull(&self) -> bool {
        let is_too_large = self.json.len() - 1 > self.wanted.max_bytes && self.last.events > 0;
        is_too_large || self.last.events >= self.wanted.max_events
    }

    fn advance(&mut self, to: End) {
        self.last = to;
        if to.mark.is_some_and(|mark| mark.sequence == to.through) {
            self.last_commit_end = Some(to);
        }
    }

    /// Ends the open batch. Whatever lies beyond its end starts the next.
    fn close_batch(&mut self) {
        let boundary = self.last_commit_end.take().or(self.last_key_end);
        let end = boundary.filter(|_| self.wanted.on_boundary).unwrap_or(self.last);
        let rest = self.json.split_off(end.bytes);
        let mut json = std::mem::replace(&mut self.json, rest);
        json.pop();
        self.cuts.push(Cut { end: End { bytes: json.len(), ..end }, json });

        self.last = self.last.counted_from(end);
        self.last_key_end =
            self.last_key_end.filter(|key_end| key_end.through > end.through).map(|key_end| key_end.counted_from(end));
        let bytes: usize = self.cuts.iter().map(|cut| cut.json.len()).sum();
        self.has_enough = self.cuts.len() >= self.wanted.max_batches || bytes >= MAX_BURST_BYTES;
    }

    fn finish(mut self) -> Vec<Cut> {
        if !self.has_enough && self.cuts.last().is_none_or(|cut| cut.end.through < self.last.through) {
            self.close_batch();
        }
        self.cuts
    }
}

#[cfg(test)]
mod tests {
    use refold_protocol::{Cause, Day, EventMark, Instant, Name};

    use super::*;

    /// Commit 1 is A, A, B, B, B (1 to 5), and commit 2 is B, C, C (6 to 8).
    fn cut_up(wanted: &Wanted) -> Vec<Cut> {
        let mut cutter = Cutter::new(wanted);
        for (commit, start, sequence, keys) in [(1, 0, 5, [("A", 2), ("B", 3)]), (2, 5, 8, [("B", 1), ("C", 2)])] {
            let mark = CommitMark {
                commit,
                commit_id: Default::default(),
                committed_at: "2026-01-04T10:00:00Z".parse::<Instant>().unwrap(),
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
        cutter.finish()
    }

    fn one_batch(filter: &Filter, after: Sequence, max_events: usize) -> Wanted<'_> {
        Wanted {
            ledger: 1,
            after,
            through: 8,
            filter,
            superseded: None,
            max_batches: 1,
            max_events,
            max_bytes: MAX_EVENT_BYTES,
            on_boundary: true,
        }
    }

    fn only(items: &[&str]) -> Filter {
        Filter { items: items.iter().map(|item| Name::stored(item)).collect(), ..Filter::default() }
    }

    fn sequences(cut: &Cut) -> Vec<Sequence> {
        let events: Vec<Event> = serde_json::from_slice(&[b"[", &cut.json[..], b"]"].concat()).unwrap();
        assert_eq!(events.len(), cut.end.events);
        events.iter().map(|event| event.sequence).collect()
    }

    fn cut_at(after: Sequence, max_events: usize, items: &[&str]) -> (Sequence, usize) {
        let [cut] = &cut_up(&one_batch(&only(items), after, max_events))[..] else { panic!("one batch") };
        (cut.end.through, sequences(cut).len())
    }

    #[test]
    fn a_burst_has_the_batches_that_would_be_cut_one_at_a_time() {
        for filter in [only(&[]), only(&["B"]), only(&["A", "C"])] {
            for max_events in 1..=8 {
                let mut after = 0;
                for cut in cut_up(&Wanted { max_batches: 9, ..one_batch(&filter, 0, max_events) }) {
                    let alone = cut_up(&one_batch(&filter, after, max_events)).remove(0);
                    assert_eq!((cut.end, &cut.json), (alone.end, &alone.json), "{filter:?}, {max_events}, {after}");
                    after = cut.end.through;
                }
                assert_eq!(after, 8);
            }
        }
    }

    #[test]
    fn superseded_events_are_covered_and_left_out() {
        let mut superseded = Superseded::none(0, EventMark { sequence: 8, ..EventMark::default() });
        [1, 3, 4, 5, 7].into_iter().for_each(|event| superseded.insert(event));
        let everything = only(&[]);
        let cuts = cut_up(&Wanted { superseded: Some(&superseded), max_batches: 9, ..one_batch(&everything, 0, 2) });
        let batches = Vec::from_iter(cuts.iter().map(|cut| (cut.end.through, sequences(cut))));
        assert_eq!(batches, [(6, vec![2, 6]), (8, vec![8])]);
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
