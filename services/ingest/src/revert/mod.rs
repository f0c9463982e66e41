//! Reverting a changeset. It is planned from one snapshot, and then written like any other request.
//!
//! A large one takes several commits. So the plan is gone through twice: first to find whatever would stop it, and
//! only then to write it.

mod plan;
mod tally;

use std::pin::pin;

use futures_util::TryStreamExt;
use refold_api::ingest::{Changeset, Reverted, Written};
use refold_engine::{Input, Undo};
use refold_platform::Problem;
use refold_protocol::{Invalid, LedgerName, Name};
use sqlx::PgConnection;

use self::plan::{Part, Planner};
use self::tally::Tally;
use crate::state::Ingest;
use crate::store::ledgers::Head;
use crate::store::{changesets, ledgers};
use crate::writer::{Options, Write};

pub struct Revert {
    pub ledger: LedgerName,
    pub changeset: Name,
    pub reason: String,
    pub skip_changed: bool,
    /// Its origin names the changeset that the revert itself becomes.
    pub options: Options,
}

impl Revert {
    pub async fn run(&self, ingest: &Ingest) -> Result<Reverted, Problem> {
        let mut snapshot = ingest.streams.open(&self.ledger).await?;
        let db = &mut *snapshot.db;
        let head = ledgers::head(db, &self.ledger).await?;
        let changeset = self.find(db, &head).await?;
        let planner = Planner::new(db, &head, changeset, &self.reason).await?;

        let rules = self.options.rules(&head);
        let may_be_refused = rules.closed_through.is_some() || rules.reject_negative || rules.last_day.is_some();
        let rehearsal = Options { dry_run: true, ..self.options.clone() };
        let rehearsal = (self.options.dry_run || may_be_refused).then_some(&rehearsal);
        let mut tally = self.go_through(ingest, db, &head, &planner, rehearsal).await?;
        if !self.skip_changed {
            tally.require_unchanged()?;
        }
        if !self.options.dry_run {
            tally = self.go_through(ingest, db, &head, &planner, Some(&self.options)).await?;
        }
        Ok(tally.into_reply(self.own_name().clone()))
    }

    fn own_name(&self) -> &Name {
        self.options.origin.changeset.as_ref().expect("a revert is a changeset")
    }

    async fn find(&self, db: &mut PgConnection, head: &Head) -> Result<Changeset, Problem> {
        let name = &self.changeset;
        let Some(changeset) = changesets::find(db, head.id, name).await? else {
            return Err(Problem::not_found(
                "changeset_not_found",
                format!("nothing is stored under the changeset {name:?}"),
            ));
        };
        let own = changesets::find(db, head.id, self.own_name()).await?;
        if own.is_some_and(|own| own.reverts.as_ref() != Some(name)) {
            let invalid = Invalid::about("name_taken", self.own_name().as_str(), "is the name of another changeset");
            return Err(Problem::parameter("changeset", invalid));
        }
        Ok(changeset)
    }

    /// Counts the plan's parts, and with `options` also sends them.
    async fn go_through(
        &self,
        ingest: &Ingest,
        db: &mut PgConnection,
        head: &Head,
        planner: &Planner<'_>,
        options: Option<&Options>,
    ) -> Result<Tally, Problem> {
        let mut tally = Tally::at(head);
        let mut parts = pin!(planner.parts(db));
        while let Some(Part { undos, changed }) = parts.try_next().await? {
            tally.count(&undos, changed);
            if let Some(options) = options.filter(|_| !undos.is_empty()) {
                self.send(ingest, &undos, options, &mut tally).await.map_err(|problem| tally.stopped_by(problem))?;
            }
        }
        Ok(tally)
    }

    /// Halves a part that is too much work for one commit.
    async fn send(&self, ingest: &Ingest, undos: &[Undo], options: &Options, tally: &mut Tally) -> Result<(), Problem> {
        let mut waiting = vec![undos];
        while let Some(undos) = waiting.pop() {
            let write = Write::new(Input::Revert(undos.to_vec()), options.clone());
            match ingest.writer.submit(self.ledger.clone(), write).await {
                Ok(reply) => {
                    let written: Written = serde_json::from_slice(&reply.body).map_err(Problem::internal)?;
                    tally.note(written, options.dry_run);
                }
                Err(problem) if problem.code == "too_much_work" && undos.len() > 1 => {
                    let (earlier, later) = undos.split_at(undos.len() / 2);
                    waiting.extend([later, earlier]);
                }
                Err(problem) => return Err(problem),
            }
        }
        Ok(())
    }
}
