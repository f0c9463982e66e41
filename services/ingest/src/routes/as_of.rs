//! Names a past commit: by its number, or by a time.

use refold_platform::Problem;
use refold_protocol::{Commit, Instant, Invalid, OccurredAt};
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
        match &self.as_of {
            Some(text) => resolve(db, head, "as_of", text).await,
            None => standing(db, head, "as_of", head.commit).await,
        }
    }

    /// `None` unless it is a time or a date.
    pub fn time(&self, head: &Head) -> Option<Instant> {
        read_time(self.as_of.as_deref()?, head)
    }
}

/// Where the ledger stood at the commit, the time or the date that a parameter names.
pub async fn resolve(db: &mut PgConnection, head: &Head, parameter: &str, text: &str) -> Result<Standing, Problem> {
    let commit = match (text.parse(), read_time(text, head)) {
        (Ok(commit), _) => commit,
        (_, Some(time)) => commits::last_by(db, head, time).await?,
        (_, None) => {
            let complaint = "is not a commit's number, a date or a time (in a URL, write + as %2B)";
            return Err(Problem::parameter(parameter, Invalid::about("invalid_value", text, complaint)));
        }
    };
    standing(db, head, parameter, commit).await
}

fn read_time(text: &str, head: &Head) -> Option<Instant> {
    match OccurredAt::read(text, &head.time_zone).ok()? {
        OccurredAt::Instant(instant) => Some(instant),
        OccurredAt::Date(day) => head.time_zone.end_of(day),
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
