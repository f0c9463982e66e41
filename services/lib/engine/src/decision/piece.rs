//! Cuts what is final of a large commit into pieces, which can be stored and forgotten while the rest is decided.

use foldhash::HashSet;
use refold_protocol::{Key, Sequence, outbox};

use super::prepared::{Prepared, Rows};
use crate::weight::Weigh;

/// Bounds the statement that stores a piece.
const PIECE_BYTES: usize = 1 << 20;
/// A commit's first events stay in it, for a reply that lists them: this many, unless they take more bytes than that.
pub const KEPT_EVENTS: usize = 10_000;
const KEPT_EVENT_BYTES: usize = 1 << 20;

#[derive(Debug, Default)]
pub struct Piece {
    pub rows: Rows,
    /// Settings and key rows whose threshold changes are left out, because the stored ones stay.
    pub keeping_changes: Rows,
    pub outbox: Vec<outbox::Row>,
}

/// `None` while too little is final to be worth a statement. Records never wait, since they take longest to store.
pub(super) fn take(prepared: &mut Prepared, keeping_changes: &HashSet<Key>) -> Option<Piece> {
    let kept = kept_outbox_rows(&prepared.outbox);
    let surplus: usize = prepared.outbox[kept..].iter().map(Weigh::weight).sum();
    let rows = &mut prepared.rows;
    if rows.records.is_empty() && rows.weight() + surplus < PIECE_BYTES / 2 {
        return None;
    }

    let mut room = PIECE_BYTES;
    let mut rows = Rows {
        records: drain(&mut rows.records, 0, &mut room),
        documents: drain(&mut rows.documents, 0, &mut room),
        settings: drain(&mut rows.settings, 0, &mut room),
        keys: drain(&mut rows.keys, 0, &mut room),
        pages: drain(&mut rows.pages, 0, &mut room),
        emptied_pages: drain(&mut rows.emptied_pages, 0, &mut room),
        item_settings: drain(&mut rows.item_settings, 0, &mut room),
        items: drain(&mut rows.items, 0, &mut room),
        item_pages: drain(&mut rows.item_pages, 0, &mut room),
        dropped_item_pages: drain(&mut rows.dropped_item_pages, 0, &mut room),
    };
    let keeping_changes = extract_without_changes(&mut rows, keeping_changes);
    Some(Piece { rows, keeping_changes, outbox: drain(&mut prepared.outbox, kept, &mut room) })
}

fn extract_without_changes(rows: &mut Rows, keys: &HashSet<Key>) -> Rows {
    let mut extracted = Rows::default();
    for mut new in rows.settings.extract_if(.., |new| keys.contains(&new.key)) {
        new.settings.threshold_changes = Vec::new();
        extracted.settings.push(new);
    }
    for (key, mut row) in rows.keys.extract_if(.., |(key, _)| keys.contains(key)) {
        row.state.settings.threshold_changes = Vec::new();
        extracted.keys.push((key, row));
    }
    extracted
}

impl Prepared {
    /// The rows of its first events, which no piece takes.
    pub fn first_outbox_rows(&self) -> &[outbox::Row] {
        &self.outbox[..kept_outbox_rows(&self.outbox)]
    }
}

/// It is the same at each call, so the rows that stay have no gap before this many.
fn kept_outbox_rows(rows: &[outbox::Row]) -> usize {
    let Some(first) = rows.first() else { return 0 };
    let mut bytes = 0;
    let is_kept = |row: &&outbox::Row| {
        let has_room = bytes < KEPT_EVENT_BYTES && row.after - first.after < KEPT_EVENTS as Sequence;
        bytes += row.weight();
        has_room
    };
    rows.iter().take_while(is_kept).count()
}

/// Takes rows from `start` on, until they have used up the room.
fn drain<T: Weigh>(rows: &mut Vec<T>, start: usize, room: &mut usize) -> Vec<T> {
    let mut end = start;
    while end < rows.len() && *room > 0 {
        *room = room.saturating_sub(rows[end].weight());
        end += 1;
    }
    rows.drain(start..end).collect()
}
