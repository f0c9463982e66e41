//! A group's figures for `/metrics`, held back until the commit is certain.

use std::time::Duration;

use refold_protocol::Outcome;

use super::group::Taken;

pub struct Tally {
    outcomes: [u64; Outcome::ALL.len()],
    requests: usize,
    /// `None` without a commit.
    days_folded: Option<usize>,
}

impl Tally {
    pub(super) fn new(taken: &[Taken], days_folded: Option<usize>) -> Self {
        let mut outcomes = [0; Outcome::ALL.len()];
        for taken in taken {
            taken.judged.iter().for_each(|judged| outcomes[judged.outcome as usize] += 1);
            outcomes[Outcome::Quarantined as usize] += taken.write.set_aside.len() as u64;
        }
        Self { outcomes, requests: taken.len(), days_folded }
    }

    pub fn record(&self, took: Duration) {
        for (outcome, count) in Outcome::ALL.iter().zip(self.outcomes).filter(|(_, count)| *count > 0) {
            metrics::counter!("refold_records_total", "outcome" => outcome.as_str()).increment(count);
        }
        if let Some(days_folded) = self.days_folded {
            metrics::counter!("refold_days_refolded_total").increment(days_folded as u64);
            metrics::histogram!("refold_commit_requests").record(self.requests as f64);
            metrics::histogram!("refold_commit_records").record(self.outcomes.iter().sum::<u64>() as f64);
            metrics::histogram!("refold_commit_seconds").record(took);
        }
    }
}
