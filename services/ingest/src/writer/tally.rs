//! A group's figures for `/metrics`.

use std::time::Duration;

use refold_engine::Prepared;
use refold_protocol::Outcome;

use super::write::Write;

/// Call this once the commit is certain.
pub fn tally(writes: &[&Write], prepared: &Prepared, took: Duration) {
    let mut requests = 0;
    let mut outcomes = [0; Outcome::ALL.len()];
    for (write, verdict) in writes.iter().zip(&prepared.verdicts) {
        let Ok(accepted) = verdict else { continue };
        requests += 1;
        outcomes[Outcome::Quarantined as usize] += write.set_aside.len() as u64;
        for judged in &accepted.judged {
            outcomes[judged.outcome as usize] += 1;
        }
    }

    for (outcome, count) in Outcome::ALL.iter().zip(outcomes).filter(|(_, count)| *count > 0) {
        metrics::counter!("refold_records_total", "outcome" => outcome.as_str()).increment(count);
    }
    if prepared.is_commit {
        metrics::counter!("refold_days_refolded_total").increment(prepared.days_folded as u64);
        metrics::histogram!("refold_commit_requests").record(f64::from(requests));
        metrics::histogram!("refold_commit_records").record(outcomes.iter().sum::<u64>() as f64);
        metrics::histogram!("refold_commit_seconds").record(took);
    }
}
