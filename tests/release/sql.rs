//! Reads the columns of the SQL views and functions from PostgreSQL's catalogue.

use crate::support::{Database, Value};

/// A column may be added at the end, but none may move: a program may read them by place.
pub async fn views_and_functions(db: &Database) -> Value {
    serde_json::from_str(&db.rows(include_str!("views_and_functions.sql")).await[0]).unwrap()
}
