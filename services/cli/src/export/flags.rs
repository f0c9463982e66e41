//! The flags of `refold export`.

use std::path::PathBuf;

use anyhow::ensure;
use clap::ValueEnum;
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
    Items,
    Values,
    Valuation,
    Journal,
}

impl Subject {
    fn name(self) -> String {
        self.to_possible_value().expect("no subject is hidden").get_name().into()
    }

    /// Its list, which has the same name.
    pub fn path(self) -> String {
        format!("/{}", self.name())
    }

    /// The values of `--group-by` that it takes.
    fn groupings(self) -> &'static [&'static str] {
        match self {
            Self::Summary | Self::Valuation => &["item", "location"],
            Self::Journal => &["item", "day"],
            _ => &[],
        }
    }
}

#[derive(clap::Args)]
pub struct Export {
    /// What to write
    pub subject: Subject,
    /// What the ledger said then: a commit's number, a time, or a date, which means its end
    #[arg(long, value_name = "WHEN")]
    pub as_of: Option<String>,
    /// For stock and valuation: the day [default: today in the ledger's zone]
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
    /// For summary and valuation: item or location. For the journal: item or day
    #[arg(long, value_name = "item|location|day")]
    pub group_by: Option<String>,
    /// For changes: what came after this commit, this time, or the end of this date. For the journal: when the previous
    /// period was posted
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
        let is_of_one_day = matches!(self.subject, Subject::Stock | Subject::Valuation);
        let has_fitting_days = if is_of_one_day { !has_days } else { self.on.is_none() };
        ensure!(has_fitting_days, "stock takes --on, as valuation does; the others take --from and --to");
        if let Some(group_by) = &self.group_by {
            let groupings = self.subject.groupings();
            ensure!(!groupings.is_empty(), "only summary, valuation and journal take --group-by");
            let choices = groupings.join(" or ");
            ensure!(groupings.contains(&group_by.as_str()), "{} takes --group-by {choices}", self.subject.name());
        }
        let takes_since = matches!(self.subject, Subject::Changes | Subject::Journal);
        ensure!(self.since.is_none() || takes_since, "only changes and journal take --since");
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
            Subject::Items => ensure!(
                !has_days && self.location.is_none() && self.as_of.is_none(),
                "items gives the settings as they are now, and takes only --item"
            ),
            Subject::Values => {
                ensure!(
                    self.location.is_none(),
                    "an item has one value for all its locations, so values takes no --location"
                )
            }
            Subject::Valuation => ensure!(
                self.as_of.is_none(),
                "valuation is the view's, which keeps no past; `summary --group-by item --to DAY` takes --as-of"
            ),
            Subject::Journal => ensure!(
                self.item.is_none() && self.location.is_none(),
                "a journal is of the whole ledger, so it takes no --item or --location; --group-by item shows each item"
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
            .query_if("group_by", self.group_by.as_ref())
            .query_if("since", self.since.as_ref())
    }

    pub fn keys(&self) -> KeyFilter {
        KeyFilter { item: self.item.clone(), location: self.location.clone() }
    }

    pub fn within(&self, day: Day) -> bool {
        self.from.is_none_or(|from| day >= from) && self.to.is_none_or(|to| day <= to)
    }
}
