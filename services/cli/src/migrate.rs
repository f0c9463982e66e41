//! `refold migrate`: brings the schemas up to date, for services that run without the right to.

use std::time::Duration;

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
}

impl Migrate {
    pub async fn run(self) -> anyhow::Result<()> {
        let ledger = self.place.reach()?;
        let view = self.view_database_url.as_ref().unwrap_or(&ledger.url);
        for (schema, url) in [(LEDGER, &ledger.url), (VIEW, view)] {
            Database::open(url, schema, "migrate", Duration::from_secs(60)).await?;
            say!("The schema {} is at migration {}.", schema.name, schema.migrations.len())?;
        }
        Ok(())
    }
}
