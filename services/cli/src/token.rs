//! `refold token`: works on the databases, because the first token cannot come through an API that needs one.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::ensure;
use itertools::Itertools;
use refold_migrations::{LEDGER, Schema, VIEW};
use refold_platform::access::REFRESH;
use refold_platform::cluster::default_folder;
use refold_platform::database::{Database, DatabaseUrl, Workload};
use refold_platform::tokens::{self, Grant, Role, Token};
use refold_protocol::LedgerName;
use serde_json::json;
use sqlx::{Postgres, Transaction};

use crate::place::{self, Reached};
use crate::show::{self, or_blank, say};

#[derive(clap::Args)]
pub struct Tokens {
    #[command(subcommand)]
    action: Action,
    /// The ledger's database, which ingest and the relay read their tokens from
    #[arg(long, global = true, value_name = "URL")]
    database_url: Option<DatabaseUrl>,
    /// The consumer's database, if it is another. Given alone, the token is for the consumer alone
    #[arg(long, global = true, value_name = "URL")]
    view_database_url: Option<DatabaseUrl>,
    /// With no URL: the folder of `refold up`
    #[arg(long, global = true, default_value_os_t = default_folder(), value_name = "FOLDER")]
    data_dir: PathBuf,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Make a token and print it, once. With the first, the services stop being open
    Create {
        /// Stored with everything that the token writes
        name: LedgerName,
        /// read, write or admin
        #[arg(long)]
        role: Role,
        /// Confine it to one ledger
        #[arg(long, value_name = "NAME")]
        ledger: Option<LedgerName>,
    },
    /// List the tokens, revoked ones too
    List,
    /// Revoke a token. Running services refuse it by the time this returns
    Revoke {
        /// The token's name
        name: LedgerName,
    },
}

type Stores = Vec<(Schema, Transaction<'static, Postgres>)>;

impl Tokens {
    pub async fn run(self) -> anyhow::Result<()> {
        let (ledger, _private) = self.ledger_database()?;
        let mut stores = Stores::new();
        let view = self.view_database_url.as_ref().or(ledger.as_ref());
        for (schema, url) in [(LEDGER, ledger.as_ref()), (VIEW, view)] {
            let Some(url) = url else { continue };
            let database = Database::open(url, schema, "token", Duration::from_secs(60)).await?;
            stores.push((schema, database.pool(1, Workload::Mixed).begin().await?));
        }
        match &self.action {
            Action::Create { name, role, ledger } => {
                self.create(stores, Grant { name: name.clone(), role: *role, ledger: ledger.clone() }).await
            }
            Action::List => self.list(stores).await,
            Action::Revoke { name } => self.revoke(stores, name).await,
        }
    }

    fn ledger_database(&self) -> anyhow::Result<(Option<DatabaseUrl>, Option<Reached>)> {
        if self.database_url.is_some() || self.view_database_url.is_some() {
            return Ok((self.database_url.clone(), None));
        }
        let binaries = std::env::var_os("REFOLD_POSTGRES_BIN").map(PathBuf::from);
        let private = place::private(&self.data_dir, binaries.as_deref())?;
        Ok((Some(private.url.clone()), Some(private)))
    }

    async fn create(&self, mut stores: Stores, grant: Grant) -> anyhow::Result<()> {
        let token = Token::generate();
        for (schema, db) in &mut stores {
            let is_new = tokens::insert(&mut **db, *schema, &token, &grant).await?;
            ensure!(is_new, "a token named {} is in use; revoke it first", grant.name);
        }
        take_effect(stores).await?;
        let Grant { name, role, ledger } = grant;
        match self.json {
            true => show::json(&json!({ "name": name, "role": role, "ledger": ledger, "token": token.reveal() }))?,
            false => say!("{}", token.reveal())?,
        }
        Ok(())
    }

    async fn list(&self, mut stores: Stores) -> anyhow::Result<()> {
        let mut all = Vec::new();
        for (schema, db) in &mut stores {
            all.extend(tokens::list(&mut **db, *schema).await?);
        }
        let all = all.into_iter().unique_by(|token| (token.hash.clone(), token.revoked_at.is_some())).collect_vec();
        if self.json {
            return Ok(show::json(&json!({ "data": all }))?);
        }
        let rows = all.into_iter().map(|token| {
            let Grant { name, role, ledger } = token.grant;
            let ledger = ledger.map_or("(all)".into(), |ledger| ledger.to_string());
            [name.to_string(), role.to_string(), ledger, token.created_at.to_string(), or_blank(token.revoked_at)]
        });
        Ok(say!("{}", show::table(["name", "role", "ledger", "made", "revoked"], rows))?)
    }

    async fn revoke(&self, mut stores: Stores, name: &LedgerName) -> anyhow::Result<()> {
        let mut found = false;
        for (schema, db) in &mut stores {
            found |= tokens::revoke(&mut **db, *schema, name).await?;
        }
        ensure!(found, "no token named {name} is in use");
        take_effect(stores).await?;
        if self.json {
            show::json(&json!({ "revoked": name }))?;
        } else {
            say!("Revoked {name}.")?;
        }
        Ok(())
    }
}

/// Commits, and waits until running services have read the table again.
async fn take_effect(stores: Stores) -> sqlx::Result<()> {
    for (_, transaction) in stores {
        transaction.commit().await?;
    }
    tokio::time::sleep(REFRESH * 2).await;
    Ok(())
}
