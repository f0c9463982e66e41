//! What `psql` runs around a backup's own statements, all in one transaction.

use itertools::Itertools;
use refold_migrations::{DISTRIBUTE, Schema};
use serde_json::{Map, Value, json};
use sqlx::SqlSafeStr;
use sqlx::migrate::{Migration, MigrationType};

const KEEP_GRANTS: &str = include_str!("../../sql/keep_grants.sql");
const BEFORE: &str = include_str!("../../sql/before_restore.sql");
const REFUSE_NEWER: &str = include_str!("../../sql/refuse_newer.sql");
const NOTE_DISTRIBUTED: &str = include_str!("../../sql/note_distributed.sql");
const MEND_NAMES: &str = include_str!("../../sql/mend_names.sql");
const AFTER: &str = include_str!("../../sql/after_restore.sql");

/// `definitions` is the backup without its data, as SQL.
pub fn opening(schemas: &[Schema], definitions: &str, replace: bool) -> String {
    let known: Map<_, _> =
        schemas.iter().map(|schema| (schema.name.to_owned(), schema.migrations.len().into())).collect();
    let known = literal(&Value::Object(known));
    let grants = literal(&json!(grants(schemas, definitions)));
    format!(
        "SET client_encoding = 'UTF8';
         SET standard_conforming_strings = on;
         SET client_min_messages = warning;
         SET lock_timeout = 0;
         SET statement_timeout = 0;
         SET search_path = '';
         BEGIN;
         SET refold.replace = {replace};
         SET refold.schemas = {known};
         SET refold.grants = {grants};
         {NOTE_DISTRIBUTED}{KEEP_GRANTS}{BEFORE}"
    )
}

pub fn closing(schemas: &[Schema]) -> String {
    let migrations = schemas.iter().map(|schema| migrations(*schema)).join("");
    let distributions = schemas.iter().map(distribution).join("");
    format!("\n{REFUSE_NEWER}{migrations}{MEND_NAMES}{distributions}{AFTER}COMMIT;\n")
}

/// A schema that was distributed in this place is so again, wherever the backup came from.
fn distribution(Schema { name, .. }: &Schema) -> String {
    format!(
        r"SELECT current_setting('refold.distributed')::jsonb ? '{name}' AS is_due \gset
          \if :is_due
          SET refold.schema = '{name}';
{DISTRIBUTE}
          \endif
"
    )
}

/// The backup's statements about rights, which `pg_restore` writes one to a line. They are run apart from the rest,
/// because their roles may not exist here.
fn grants<'a>(schemas: &[Schema], definitions: &'a str) -> Vec<&'a str> {
    let is_grant = |line: &str| ["GRANT ", "REVOKE ", "ALTER DEFAULT "].iter().any(|start| line.starts_with(start));
    let is_about = |line: &str, Schema { name, .. }: &Schema| {
        line.contains(&format!(" {name}.")) || line.contains(&format!(" SCHEMA {name} "))
    };
    definitions.lines().filter(|line| is_grant(line) && schemas.iter().any(|schema| is_about(line, schema))).collect()
}

/// Runs each migration that the backup lacks, and records it as sqlx does.
fn migrations(schema: Schema) -> String {
    let table = format!("{}.migrations", schema.name);
    let mut script = String::new();
    for (&(name, sql), version) in schema.migrations.iter().zip(1..) {
        let migration = Migration::new(version, name.into(), MigrationType::Simple, sql.into_sql_str(), false);
        let checksum = migration.checksum.iter().map(|byte| format!("{byte:02x}")).join("");
        script += &format!(
            r"SELECT NOT EXISTS (SELECT FROM {table} WHERE version = {version}) AS is_due \gset
              \if :is_due
{sql}
              INSERT INTO {table} (version, description, success, checksum, execution_time)
              VALUES ({version}, '{name}', true, decode('{checksum}', 'hex'), 0);
              \endif
"
        );
    }
    script
}

fn literal(value: &Value) -> String {
    format!("'{}'", value.to_string().replace('\'', "''"))
}
