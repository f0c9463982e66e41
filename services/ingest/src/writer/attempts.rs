//! Sees a group through to its commit, and tells each caller the truth whatever the database does.

use std::sync::Arc;
use std::time::{Duration, Instant};

use refold_platform::database::is_transient;
use refold_protocol::LedgerName;
use tokio::time::timeout;

use super::announce::Announcer;
use super::cache::Streak;
use super::commit::{Answered, Outcome, commit};
use super::failure::{Failure, problem};
use super::samples::Samples;
use super::screen::screen;
use super::session::{Resources, Session};
use super::tally::tally;
use super::write::{Answer, Write};

const ATTEMPTS: usize = 3;
/// Below this many records a group's time goes into round trips, and above it into rows.
const LARGE: usize = 512;
/// Above the server's limit for a statement. It ends the wait on a link that has died in silence, at whatever
/// point, so the commit may have happened.
const LONGEST_ATTEMPT: Duration = Duration::from_secs(300);
/// A failure this quick is a stale connection, not a wait that has used up the caller's patience.
const QUICK_FAILURE: Duration = Duration::from_secs(1);

pub struct Committer {
    pub resources: Resources,
    pub announcer: Arc<Announcer>,
    pub samples: Samples,
}

impl Committer {
    /// An answer for each write, in order.
    pub async fn run(&self, ledger: &LedgerName, group: &[Write]) -> Vec<Answer> {
        // Its worker may have gone down while the group was waiting.
        if let Err(problem) = self.resources.connections.database.workers.require(ledger.as_str(), false) {
            return vec![Err(problem); group.len()];
        }
        let failure = match self.with_retries(ledger, group).await {
            Ok(answers) => return answers,
            Err(failure) => failure,
        };
        let concerns_all = match &failure {
            Failure::Database(error) | Failure::NotCommitted(error) => is_transient(error),
            failure => matches!(failure, Failure::OutcomeUnknown),
        };
        if concerns_all || group.len() == 1 {
            return vec![Err(problem(failure, &group[0].input)); group.len()];
        }
        // One request may be to blame, and must not harm the others.
        let mut answers = Vec::new();
        for alone in group.chunks(1) {
            match self.with_retries(ledger, alone).await {
                Ok(answer) => answers.extend(answer),
                Err(failure) => answers.push(Err(problem(failure, &alone[0].input))),
            }
        }
        answers
    }

    async fn with_retries(&self, ledger: &LedgerName, group: &[Write]) -> Result<Vec<Answer>, Failure> {
        let mut attempts = 0;
        loop {
            attempts += 1;
            let started = Instant::now();
            let attempt = timeout(LONGEST_ATTEMPT, self.optimistic_then_locked(ledger, group));
            let failure = match attempt.await.unwrap_or(Err(Failure::OutcomeUnknown)) {
                Ok(answers) => return Ok(answers),
                Err(failure) => failure,
            };
            let may_pass = match &failure {
                Failure::NotCommitted(_) => true,
                Failure::Database(error) => is_transient(error) && started.elapsed() < QUICK_FAILURE,
                _ => false,
            };
            if !may_pass || attempts == ATTEMPTS {
                return Err(failure);
            }
        }
    }

    async fn optimistic_then_locked(&self, ledger: &LedgerName, group: &[Write]) -> Result<Vec<Answer>, Failure> {
        let is_large = group.iter().map(Write::len).sum::<usize>() > LARGE;
        if !is_large
            && !group.iter().any(Write::needs_transaction)
            && let Some(guess) = self.resources.cache.guess(ledger, group.iter().all(Write::may_be_rebased))
        {
            let session = Session::optimistic(&self.resources, ledger, guess).await?;
            let attempt = self.attempt(session, ledger, group).await;
            self.resources.cache.note_guess(ledger, matches!(attempt, Ok(Some(_))));
            match attempt {
                Ok(Some(answers)) => return Ok(answers),
                Err(failure) if failure.is_of_database() => return Err(failure),
                // Even damage, or too much work, may come of reading the ledger while it moved.
                Ok(None) | Err(_) => metrics::counter!("refold_commit_redos_total").increment(1),
            }
        }
        // Under the lock, only a race for an Idempotency-Key is stale. The next turn finds its winner's reply.
        loop {
            let mut session = Session::locked(&self.resources, ledger).await?;
            session.uses_cache = !group[0].is_rerun();
            if is_large && !group[0].options.dry_run {
                session.begin_pieces().await?;
            }
            if let Some(answers) = self.attempt(session, ledger, group).await? {
                return Ok(answers);
            }
        }
    }

    /// `None` if the session was stale.
    async fn attempt(
        &self,
        mut session: Session<'_>,
        ledger: &LedgerName,
        group: &[Write],
    ) -> Result<Option<Vec<Answer>>, Failure> {
        let started = Instant::now();
        let screened = screen(&mut session, group).await?;
        let unanswered = group.iter().zip(&screened).filter(|(_, answer)| answer.is_none());
        let writes: Vec<_> = unanswered.map(|(write, _)| write).collect();

        let outcome = commit(&mut session, &writes).await;
        let streak = session.streak;
        let head_before = session.head.clone();
        if !outcome.as_ref().is_err_and(Failure::is_of_database) {
            // If this fails, the connection is closed, and that rolls back as well.
            let _ = session.close().await;
        }
        let Outcome::Answered(answered) = outcome? else { return Ok(None) };

        let Answered { prepared, stored, answers } = *answered;
        if !group[0].options.dry_run {
            tally(&writes, &prepared, started.elapsed());
            if prepared.is_commit {
                self.announcer.announce(ledger);
                self.samples.offer(ledger, &head_before, &stored.head);
            }
            let was_rebased = stored.head.commit > head_before.commit + 1;
            let streak = if prepared.lacks_tails || was_rebased { Streak::new() } else { streak };
            self.resources.cache.keep(ledger, streak, stored.head, prepared);
        }
        let mut answers = answers.into_iter();
        let in_order = screened.into_iter().filter_map(|screened| screened.or_else(|| answers.next()));
        Ok(Some(in_order.collect()))
    }
}
