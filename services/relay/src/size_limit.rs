//! What a courier has learnt about the largest body that its receiver, or a proxy in front of it, takes.

use std::time::{Duration, Instant};

use crate::batch::MAX_EVENT_BYTES;
use crate::sender::Sent;

/// After this a full batch is tried again, since the limit may have been raised.
const REMEMBERED_FOR: Duration = Duration::from_secs(600);

#[derive(Default)]
pub struct SizeLimit {
    lowered: Option<Lowered>,
    was_reset: bool,
}

struct Lowered {
    max_bytes: usize,
    at: Instant,
}

impl SizeLimit {
    /// For the events of a new batch.
    pub fn max_bytes(&self) -> usize {
        let lowered = self.lowered.as_ref().filter(|lowered| lowered.at.elapsed() < REMEMBERED_FOR);
        lowered.map_or(MAX_EVENT_BYTES, |lowered| lowered.max_bytes)
    }

    /// Takes note of each delivery. One was too large if it got 413, or is the second in a row to be reset.
    pub fn was_exceeded_by(&mut self, sent: &Sent) -> bool {
        let is_exceeded = sent.status == Some(413) || (sent.is_upload_reset && self.was_reset);
        self.was_reset = sent.is_upload_reset && !is_exceeded;
        is_exceeded
    }

    pub fn lower_to(&mut self, max_bytes: usize) {
        self.lowered = Some(Lowered { max_bytes, at: Instant::now() });
    }
}
