//! Names a past commit: by its number, or by a time.

use refold_platform::Problem;
use refold_protocol::{Commit, Invalid, OccurredAt};
use serde::Deserialize;
use sqlx::PgConnection;
use utoipa::IntoParams;

use crate::problems::damaged_history;
use crate::store::commits;
use crate::store::ledgers::Head;
use refold_api::ingest::Standing;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct AsOf {
    /// What the ledger said then: a commit's number, a time, or a date, which means its end. The latest unless given.
    as_of: Option<String>,
}

impl AsOf {
    pub fn is_given(&self) -> bool {
        self.as_of.is_some()
    }

    pub async fn resolve(&self, db: &mut PgConnection, head: &Head) -> Result<Standing, Problem> {
        let commit = match self.as_of.as_deref().map(|text| text.parse().map_err(|_| text)) {
            None => head.commit,
            Some(Ok(commit)) => commit,
            Some(Err(text)) => {
                let time = OccurredAt::read(text, &head.time_zone).ok().and_then(|time| match time {
                    OccurredAt::Instant(instant) => Some(instant),
                    OccurredAt::Date(day) => head.time_zone.end_of(day),
                });
                let complaint = "is not a commit's number, a date or a time (in a URL, write + as %2B)";
                let time =
                    time.ok_or_else(|| Problem::parameter("as_of", Invalid::about("invalid_value", text, complaint)))?;
                commits::last_by(db, head, time).await?
            }
        };
        standing(db, head, "as_of", commit).await
    }
}

pub async fn standing(
    db: &mut PgConnection,
    head: &Head,
    parameter: &str,
    commit: Commit,
) -> Result<Standing, Problem> {
    commits::standing(db, head.id, commit).await?.ok_or_else(|| {
        if (1..=head.commit).contains(&commit) {
            return damaged_history(format!("the row of commit {commit} is missing"));
        }
        let detail = format!("the ledger has no commit {commit}; its last is {}", head.commit);
        Problem::parameter(parameter, Invalid::new("no_such_commit", detail))
    })
}
