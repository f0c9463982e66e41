//! `refold migrate`: brings the schemas up to date, for services that run without the right to. It can
//! also distribute them.

use std::time::Duration;

use anyhow::Context;
use refold_migrations::{LEDGER, VIEW};
use refold_platform::database::{Database, DatabaseUrl};

use crate::place::Place;
use crate::show::say;

#[derive(clap::Args)]
pub struct Migrate {
    #[command(flatten)]
    place: Place,
    /// The consumer's database, if it is another
    #[arg(long, value_name = "URL")]
    view_database_url: Option<DatabaseUrl>,
    /// Spread the ledgers over the workers of a Citus cluster, whose coordinator each URL names
    #[arg(long)]
    distribute: bool,
}

impl Migrate {
    pub async fn run(self) -> anyhow::Result<()> {
        let ledger = self.place.reach()?;
        let view = self.view_database_url.as_ref().unwrap_or(&ledger.url);
        for (schema, url) in [(LEDGER, &ledger.url), (VIEW, view)] {
            if self.distribute {
                let distributing = Database::distribute(url, schema);
                distributing.await.with_context(|| format!("the schema {} was left as it was", schema.name))?;
            } else {
                Database::open(url, schema, "migrate", Duration::from_secs(60)).await?;
            }
            let distributed = if self.distribute { ", and distributed" } else { "" };
            say!("The schema {} is at migration {}{distributed}.", schema.name, schema.migrations.len())?;
        }
        Ok(())
    }
}
