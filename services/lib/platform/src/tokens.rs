//! Bearer tokens, and the table that keeps their hashes. Each schema has its own.

use std::fmt;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use refold_migrations::Schema;
use refold_protocol::{Instant, LedgerName, sql_words, words};
use serde::Serialize;
use sha2::{Digest, Sha256};
use sqlx::{AssertSqlSafe, PgExecutor};

words! {
    /// What a token may do. Each role includes those before it.
    pub enum Role {
        Read = "read",
        Write = "write",
        Admin = "admin",
    }
}
sql_words!(Role);

/// A token's secret text. `Debug` does not show it.
#[derive(Clone)]
pub struct Token(String);

impl Token {
    pub fn generate() -> Self {
        Self(format!("rft_{}", BASE64_URL_SAFE_NO_PAD.encode(rand::random::<[u8; 32]>())))
    }

    pub fn reveal(&self) -> &str {
        &self.0
    }

    /// A token is long and random, so a fast hash is enough.
    pub fn hash(&self) -> [u8; 32] {
        Sha256::digest(&self.0).into()
    }
}

impl From<&str> for Token {
    fn from(text: &str) -> Self {
        Self(text.trim().to_owned())
    }
}

impl fmt::Debug for Token {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Token(..)")
    }
}

/// Who holds a token, and what it lets them do.
#[derive(Clone, Debug, Serialize, sqlx::FromRow)]
pub struct Grant {
    pub name: LedgerName,
    pub role: Role,
    /// `None` for all ledgers.
    pub ledger: Option<LedgerName>,
}

#[derive(Clone, Debug, Serialize, sqlx::FromRow)]
pub struct StoredToken {
    #[serde(skip)]
    pub hash: Vec<u8>,
    #[serde(flatten)]
    #[sqlx(flatten)]
    pub grant: Grant,
    pub created_at: Instant,
    pub revoked_at: Option<Instant>,
}

pub async fn list(db: impl PgExecutor<'_>, schema: Schema) -> sqlx::Result<Vec<StoredToken>> {
    let sql = format!(
        "SELECT hash, name, role, ledger, created_at, revoked_at FROM {}.tokens ORDER BY name, created_at",
        schema.name
    );
    sqlx::query_as(AssertSqlSafe(sql)).fetch_all(db).await
}

/// False if a token of that name is in use.
pub async fn insert(db: impl PgExecutor<'_>, schema: Schema, token: &Token, grant: &Grant) -> sqlx::Result<bool> {
    let sql = format!(
        "INSERT INTO {}.tokens (hash, name, role, ledger) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING",
        schema.name
    );
    let insert =
        sqlx::query(AssertSqlSafe(sql)).bind(token.hash()).bind(&grant.name).bind(grant.role).bind(&grant.ledger);
    Ok(insert.execute(db).await?.rows_affected() > 0)
}

/// False if no token of that name is in use.
pub async fn revoke(db: impl PgExecutor<'_>, schema: Schema, name: &LedgerName) -> sqlx::Result<bool> {
    let sql = format!("UPDATE {}.tokens SET revoked_at = now() WHERE name = $1 AND revoked_at IS NULL", schema.name);
    Ok(sqlx::query(AssertSqlSafe(sql)).bind(name).execute(db).await?.rows_affected() > 0)
}
