//! Each move of the period lock.

use futures_util::TryStreamExt;
use refold_api::ingest::LockRow;
use refold_platform::http::Reply;
use refold_platform::{Problem, list};
use refold_protocol::Commit;
use sqlx::PgConnection;

use super::output::Output;
use super::report::{Report, Vantage};
use crate::store::locks;

list!(LockList of LockRow, commit: i64);

pub struct Locks;

impl Report for Locks {
    type Row = LockRow;
    type Cursor = i64;

    fn columns(&self, _: &Vantage) -> Vec<&'static str> {
        vec!["number", "closed_through", "commit", "set_at", "sender", "override"]
    }

    fn cursor(row: &LockRow) -> i64 {
        row.number
    }

    async fn write(
        &mut self,
        db: &mut PgConnection,
        at: &Vantage,
        after: Option<i64>,
        out: &mut Output<'_, LockRow>,
    ) -> Result<(), Problem> {
        let mut moves = locks::moves(db, at.head.id, at.commit, at.time, after.unwrap_or(0), out.wanted());
        while let Some(row) = moves.try_next().await? {
            out.push(row).await?;
        }
        Ok(())
    }

    fn page(self, data: Vec<LockRow>, next: Option<String>, commit: Commit) -> Reply {
        Reply::ok(&LockList { data, next, commit })
    }
}
