//! Writes a delivery's body around its events.

use bytes::Bytes;
use refold_api::relay::Format;
use refold_protocol::{
    Batch, Delivery, Event, EventMark, Instant, LedgerName, Sequence, SingleDelivery, SingleEvent, Zone,
};

use crate::batch::{Cut, End};

/// All that a body holds besides its events.
pub struct Envelope<'a> {
    pub format: Format,
    pub ledger: &'a LedgerName,
    pub time_zone: &'a Zone,
    pub epoch: i64,
    pub after: Sequence,
    pub head: Sequence,
    pub complete_at: Option<EventMark>,
    pub timestamp: Instant,
}

impl Envelope<'_> {
    pub fn seal(&self, cut: &Cut) -> Bytes {
        match self.format {
            Format::Batch => self.batch(cut),
            Format::Single => self.single(cut),
        }
        .expect("a body is plain data")
        .into()
    }

    fn batch(&self, Cut { end: End { through, mark, .. }, json }: &Cut) -> serde_json::Result<Vec<u8>> {
        let batch = Batch {
            ledger: self.ledger.clone(),
            time_zone: self.time_zone.clone(),
            epoch: self.epoch,
            after: self.after,
            through: *through,
            commit: mark.map_or(0, |mark| mark.commit),
            commit_id: mark.map(|mark| mark.commit_id),
            settled: *through == mark.map_or(0, |mark| mark.sequence),
            head: self.head,
            complete_at: self.complete_at,
            events: Vec::new(),
        };
        // `events` is the last field, so the body ends `[]}}`, and the events go between those brackets.
        let envelope = serde_json::to_vec(&Delivery::new(self.timestamp, batch))?;
        let (start, end) = envelope.split_at(envelope.len() - "]}}".len());
        Ok([start, json, end].concat())
    }

    /// Without an event it is a test, of a type that receivers skip.
    fn single(&self, cut: &Cut) -> serde_json::Result<Vec<u8>> {
        let Self { ledger, epoch, timestamp, .. } = *self;
        if cut.json.is_empty() {
            let data = serde_json::json!({ "ledger": ledger, "epoch": epoch });
            return serde_json::to_vec(
                &serde_json::json!({ "type": "subscription.test", "timestamp": timestamp, "data": data }),
            );
        }
        let event: Event = serde_json::from_slice(&cut.json)?;
        serde_json::to_vec(&SingleDelivery {
            kind: event.kind,
            timestamp: event.committed_at,
            data: SingleEvent { event, ledger: ledger.clone(), epoch },
        })
    }
}
