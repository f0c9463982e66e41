//! Bearer tokens, and the table that keeps their hashes. Each schema has its own.

use std::fmt;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use refold_migrations::{Schema, VIEW};
use refold_protocol::{Instant, LedgerName, sql_words, words};
use ring::digest::{SHA256, digest};
use serde::Serialize;
use sqlx::PgExecutor;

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
        digest(&SHA256, self.0.as_bytes()).as_ref().try_into().expect("SHA-256 has 32 bytes")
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
#[derive(Clone, Debug, Serialize)]
pub struct Grant {
    pub name: LedgerName,
    pub role: Role,
    /// `None` for all ledgers.
    pub ledger: Option<LedgerName>,
}

#[derive(Clone, Debug, Serialize)]
pub struct StoredToken {
    #[serde(skip)]
    pub hash: Vec<u8>,
    #[serde(flatten)]
    pub grant: Grant,
    pub created_at: Instant,
    pub revoked_at: Option<Instant>,
}

/// A row of either schema's table.
struct TokenRow {
    hash: Vec<u8>,
    name: LedgerName,
    role: Role,
    ledger: Option<LedgerName>,
    created_at: Instant,
    revoked_at: Option<Instant>,
}

impl From<TokenRow> for StoredToken {
    fn from(row: TokenRow) -> Self {
        let grant = Grant { name: row.name, role: row.role, ledger: row.ledger };
        Self { hash: row.hash, grant, created_at: row.created_at, revoked_at: row.revoked_at }
    }
}

// A checked statement names its table, so each of these stands once for each schema.

pub async fn list(db: impl PgExecutor<'_>, schema: Schema) -> sqlx::Result<Vec<StoredToken>> {
    let rows = if schema.name == VIEW.name {
        sqlx::query_as!(
            TokenRow,
            r#"SELECT hash, name AS "name: _", role AS "role: _", ledger AS "ledger: _", created_at, revoked_at
               FROM view.tokens ORDER BY name, created_at"#
        )
        .fetch_all(db)
        .await?
    } else {
        sqlx::query_as!(
            TokenRow,
            r#"SELECT hash, name AS "name: _", role AS "role: _", ledger AS "ledger: _", created_at, revoked_at
               FROM ledger.tokens ORDER BY name, created_at"#
        )
        .fetch_all(db)
        .await?
    };
    Ok(rows.into_iter().map(StoredToken::from).collect())
}

/// False if a token of that name is in use.
pub async fn insert(db: impl PgExecutor<'_>, schema: Schema, token: &Token, grant: &Grant) -> sqlx::Result<bool> {
    let hash = token.hash();
    let ledger = grant.ledger.as_ref().map(LedgerName::as_str);
    let insert = if schema.name == VIEW.name {
        sqlx::query!(
            "INSERT INTO view.tokens (hash, name, role, ledger) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING",
            hash.as_slice(),
            grant.name.as_str(),
            grant.role.as_str(),
            ledger,
        )
    } else {
        sqlx::query!(
            "INSERT INTO ledger.tokens (hash, name, role, ledger) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING",
            hash.as_slice(),
            grant.name.as_str(),
            grant.role.as_str(),
            ledger,
        )
    };
    Ok(insert.execute(db).await?.rows_affected() > 0)
}

/// False if no token of that name is in use.
pub async fn revoke(db: impl PgExecutor<'_>, schema: Schema, name: &LedgerName) -> sqlx::Result<bool> {
    let name = name.as_str();
    let update = if schema.name == VIEW.name {
        sqlx::query!("UPDATE view.tokens SET revoked_at = now() WHERE name = $1 AND revoked_at IS NULL", name)
    } else {
        sqlx::query!("UPDATE ledger.tokens SET revoked_at = now() WHERE name = $1 AND revoked_at IS NULL", name)
    };
    Ok(update.execute(db).await?.rows_affected() > 0)
}

/// Revokes the tokens that are confined to a ledger and were made by the time that it was deleted.
pub async fn revoke_confined(
    db: impl PgExecutor<'_>,
    schema: Schema,
    ledger: &LedgerName,
    deleted_at: Instant,
) -> sqlx::Result<()> {
    let update = if schema.name == VIEW.name {
        sqlx::query!(
            "UPDATE view.tokens SET revoked_at = now() WHERE ledger = $1 AND created_at <= $2 AND revoked_at IS NULL",
            ledger.as_str(),
            deleted_at,
        )
    } else {
        sqlx::query!(
            "UPDATE ledger.tokens SET revoked_at = now() WHERE ledger = $1 AND created_at <= $2 AND revoked_at IS NULL",
            ledger.as_str(),
            deleted_at,
        )
    };
    update.execute(db).await?;
    Ok(())
}
