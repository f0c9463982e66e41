//! The flags of `refold export`.

use std::path::PathBuf;

use anyhow::ensure;
use clap::ValueEnum;
use refold_api::ingest::GroupBy;
use refold_platform::http::KeyFilter;
use refold_protocol::{Day, Name};

use crate::client::{Call, Connection};

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Subject {
    Balances,
    Alerts,
    Stock,
    Movements,
    Summary,
    Card,
    Counts,
    Changes,
    Locks,
}

impl Subject {
    /// Its list, which has the same name.
    pub fn path(self) -> String {
        format!("/{}", self.to_possible_value().expect("no subject is hidden").get_name())
    }
}

#[derive(clap::Args)]
pub struct Export {
    /// What to write
    pub subject: Subject,
    /// What the ledger said then: a commit's number, a time, or a date, which means its end
    #[arg(long, value_name = "WHEN")]
    pub as_of: Option<String>,
    /// For stock: the day [default: today in the ledger's zone]
    #[arg(long, value_name = "DAY", conflicts_with_all = ["from", "to"])]
    pub on: Option<Day>,
    /// Only this item
    #[arg(long)]
    pub item: Option<Name>,
    /// Only this location
    #[arg(long)]
    pub location: Option<Name>,
    /// The first day
    #[arg(long, value_name = "DAY")]
    pub from: Option<Day>,
    /// The last day
    #[arg(long, value_name = "DAY")]
    pub to: Option<Day>,
    /// For the summary: one row for each item, or for each location
    #[arg(long, value_name = "item|location")]
    pub group_by: Option<GroupBy>,
    /// For changes: what came after this commit, this time, or the end of this date
    #[arg(long, value_name = "WHEN")]
    pub since: Option<String>,
    /// Write to this file, not to standard output
    #[arg(long, short, value_name = "FILE")]
    pub output: Option<PathBuf>,
    #[command(flatten)]
    pub connection: Connection,
}

impl Export {
    /// Refuses flags that do not fit the subject.
    pub fn check(&self) -> anyhow::Result<()> {
        let has_days = self.from.is_some() || self.to.is_some();
        let has_fitting_days = if self.subject == Subject::Stock { !has_days } else { self.on.is_none() };
        ensure!(has_fitting_days, "stock takes --on; the others take --from and --to");
        ensure!(self.group_by.is_none() || self.subject == Subject::Summary, "only summary takes --group-by");
        ensure!(self.since.is_none() || self.subject == Subject::Changes, "only changes takes --since");
        match self.subject {
            Subject::Card => {
                ensure!(self.item.is_some() && self.location.is_some(), "card needs --item and --location")
            }
            Subject::Changes => ensure!(
                self.since.is_some(),
                "changes needs --since: a commit's number, such as one from `refold export locks`, a time or a date"
            ),
            Subject::Locks => ensure!(
                !has_days && self.item.is_none() && self.location.is_none(),
                "a lock holds for the whole ledger, so locks takes no --item, --location, --from or --to"
            ),
            _ => {}
        }
        Ok(())
    }

    /// Adds the flags that choose a list's rows.
    pub fn narrow(&self, list: Call) -> Call {
        list.query_if("item", self.item.as_ref())
            .query_if("location", self.location.as_ref())
            .query_if("from", self.from)
            .query_if("to", self.to)
            .query_if("on", self.on)
            .query_if("group_by", self.group_by)
            .query_if("since", self.since.as_ref())
    }

    pub fn keys(&self) -> KeyFilter {
        KeyFilter { item: self.item.clone(), location: self.location.clone() }
    }

    pub fn within(&self, day: Day) -> bool {
        self.from.is_none_or(|from| day >= from) && self.to.is_none_or(|to| day <= to)
    }
}
