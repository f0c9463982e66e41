//! Several writes in one statement. A round trip costs more than a small insert, and the ledger waits for it.

use std::fmt::Write;

use sqlx::error::BoxDynError;
use sqlx::postgres::{PgArguments, PgRow};
use sqlx::{Arguments, AssertSqlSafe, Encode, PgConnection, Postgres, Type};

use super::LedgerId;

/// Each part takes its ledger's `id` from the part named `head`, so if that gives no row, none writes anything.
/// They all see the database as it was before any of them, so no two may touch one row.
#[derive(Default)]
pub struct Writes {
    parts: Vec<String>,
    arguments: PgArguments,
    error: Option<BoxDynError>,
}

impl Writes {
    /// Adds a part, whose `$1`, `$2`… are the values bound next. Later parts may refer to it by its name.
    pub fn add(&mut self, name: &'static str, sql: &'static str) -> &mut Self {
        let (mut pieces, offset) = (sql.split('$'), self.arguments.len());
        let mut part = format!("{name} AS ({}", pieces.next().unwrap_or_default());
        for piece in pieces {
            let (number, rest) = piece.split_at(piece.bytes().take_while(u8::is_ascii_digit).count());
            let _ = write!(part, "${}{rest}", offset + number.parse::<usize>().expect("a number follows each $"));
        }
        self.parts.push(part + ")");
        self
    }

    /// Adds the `head`, in front of the parts that refer to it.
    pub(super) fn head(&mut self, sql: &'static str) -> &mut Self {
        self.add("head", sql).parts.rotate_right(1);
        self
    }

    pub fn bind<'a>(&mut self, value: impl Encode<'a, Postgres> + Type<Postgres>) -> &mut Self {
        self.error = self.error.take().or(self.arguments.add(value).err());
        self
    }

    pub fn is_empty(&self) -> bool {
        self.parts.is_empty()
    }

    /// Runs the parts as one piece of a commit. The caller holds the ledger's lock.
    pub async fn store(mut self, db: &mut PgConnection, ledger: LedgerId) -> sqlx::Result<()> {
        self.head("SELECT $1 AS id").bind(ledger);
        self.run(db, "SELECT").await.map(drop)
    }

    /// Runs the parts, and gives the row of a query over what they return.
    pub(super) async fn run(self, db: &mut PgConnection, query: &'static str) -> sqlx::Result<Option<PgRow>> {
        self.error.map_or(Ok(()), |error| Err(sqlx::Error::Encode(error)))?;
        let sql = AssertSqlSafe(format!("WITH {} {query}", self.parts.join(", ")));
        sqlx::query_with(sql, self.arguments).fetch_optional(db).await
    }
}
