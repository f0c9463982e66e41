//! Several writes in one statement. A round trip costs more than a small insert, and the ledger's lock is held for it.

use std::fmt::Write;

use sqlx::error::BoxDynError;
use sqlx::postgres::{PgArguments, PgRow};
use sqlx::{Arguments, AssertSqlSafe, Encode, FromRow, PgConnection, Postgres, Type};

/// The parts all see the database as it was before any of them, so no two may touch one row.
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

    pub fn bind<'a>(&mut self, value: impl Encode<'a, Postgres> + Type<Postgres>) -> &mut Self {
        self.error = self.error.take().or(self.arguments.add(value).err());
        self
    }

    /// Runs the parts gathered so far, if there are any.
    pub async fn flush(&mut self, db: &mut PgConnection) -> sqlx::Result<()> {
        if self.parts.is_empty() { Ok(()) } else { self.flush_with(db, "SELECT").await }
    }

    /// Runs them, and gives the one row of a query over what they return.
    pub async fn flush_with<T>(&mut self, db: &mut PgConnection, query: &'static str) -> sqlx::Result<T>
    where
        T: for<'r> FromRow<'r, PgRow> + Send + Unpin,
    {
        let Self { parts, arguments, error } = std::mem::take(self);
        error.map_or(Ok(()), |error| Err(sqlx::Error::Encode(error)))?;
        sqlx::query_as_with(AssertSqlSafe(format!("WITH {} {query}", parts.join(", "))), arguments).fetch_one(db).await
    }
}
