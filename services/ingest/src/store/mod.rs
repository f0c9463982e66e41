//! The SQL, gathered by table. Every function takes the caller's connection, and so joins its transaction.
//!
//! The writer's statements take arrays and join them `LATERAL`ly: one round trip, and one index probe for each row,
//! whatever the planner believes about the tables' sizes. Each table that a statement reads is filtered by `ledger`,
//! so that Citus can send the statement to one worker. An `INSERT … SELECT` takes its `ledger` from the head for the
//! same reason: with a parameter there, Citus would commit in two phases. Long statements are in the crate's `sql/`.

pub mod accounts;
pub mod changes;
pub mod changesets;
pub mod checkpoints;
pub mod commits;
pub mod conflicts;
pub mod corrections;
pub mod deletions;
pub mod documents;
pub mod duplicates;
mod item_rows;
pub mod item_settings;
pub mod items;
pub mod jobs;
mod json;
pub mod keys;
pub mod ledgers;
pub mod locks;
pub mod lookups;
pub mod losses;
pub mod movements;
pub mod outbox;
pub mod published;
pub mod quarantine;
pub mod records;
pub mod reruns;
pub mod rows;
pub mod settings;

/// A ledger's number in every table's key.
pub type LedgerId = i32;

/// One column of some rows, to bind as an array.
fn column<'a, R, T>(rows: &'a [R], field: impl FnMut(&'a R) -> T) -> Vec<T> {
    rows.iter().map(field).collect()
}

/// Ids for new rows of a table. Citus sends no statement to a worker that draws them itself.
async fn next_ids(db: &mut sqlx::PgConnection, table: &str, count: usize) -> sqlx::Result<Vec<i64>> {
    sqlx::query_scalar!(
        r#"SELECT nextval(sequence) AS "id!"
           FROM pg_get_serial_sequence($1, 'id') AS sequence, generate_series(1, $2::bigint)"#,
        table,
        count as i64,
    )
    .fetch_all(db)
    .await
}
