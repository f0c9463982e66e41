//! What to post to the general ledger. Every flow is between `inventory` and one other account.

use std::collections::BTreeMap;
use std::pin::pin;

use futures_util::TryStreamExt;
use refold_api::ingest::{JournalDetail, JournalLine, LedgerAccount};
use refold_engine::{Span, ValuesWithin};
use refold_platform::Problem;
use refold_platform::http::Reply;
use refold_protocol::{Amount, Commit, Currency, Day, DayValue, ItemFacts, Name, Status};
use serde::{Deserialize, Serialize};
use sqlx::PgConnection;
use utoipa::ToSchema;

use super::output::Output;
use super::report::{Report, Vantage};
use super::restated::{Restated, Suspects};
use super::values::{self, ItemBatches};
use crate::past;
use crate::store::locks;

const BLOCKED_NAMED: usize = 50;

#[derive(Serialize, ToSchema)]
pub struct JournalList {
    data: Vec<JournalLine>,
    /// The `cursor` of the next page, or null after the last.
    #[schema(required)]
    next: Option<String>,
    /// The `since` of the next period's journal.
    commit: i64,
    /// The commit that the lines with `prior_period` are measured from. Null if none was given or found.
    #[schema(required)]
    since: Option<i64>,
    #[schema(value_type = Currency)]
    currency: Option<Currency>,
    /// The first 50 items whose values a conflict has frozen. A later journal makes up for them.
    blocked: Vec<Name>,
}

pub struct Journal {
    item: Option<Name>,
    period: Span,
    /// It has no `from`, and so begins with the opening value.
    is_first: bool,
    detail: Option<JournalDetail>,
    /// These three are known once the lines are written.
    since: Option<Commit>,
    currency: Option<Currency>,
    blocked: Vec<Name>,
}

/// Puts the lines in order.
#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Place {
    item: Option<Name>,
    is_of_period: bool,
    day: Option<Day>,
    /// The place in [`LedgerAccount::ALL`] of the account that faces `inventory`.
    account: usize,
}

/// What each line adds to `inventory`.
struct Sums {
    detail: Option<JournalDetail>,
    amounts: BTreeMap<Place, Amount>,
}

impl Report for Journal {
    type Row = JournalLine;
    type Cursor = Place;

    /// Otherwise no one `since` would suit the next period's journal.
    const KEEPS_ITS_COMMIT: bool = true;

    fn columns(&self, _: &Vantage) -> Vec<&'static str> {
        self.detail
            .map(JournalDetail::as_str)
            .into_iter()
            .chain(["debit", "credit", "amount", "prior_period"])
            .collect()
    }

    fn cursor(line: &JournalLine) -> Place {
        let account = if line.debit == LedgerAccount::Inventory { line.credit } else { line.debit };
        Place { item: line.item.clone(), is_of_period: !line.prior_period, day: line.day, account: account as usize }
    }

    async fn write(
        &mut self,
        db: &mut PgConnection,
        at: &Vantage,
        after: Option<Place>,
        out: &mut Output<'_, JournalLine>,
    ) -> Result<(), Problem> {
        self.currency = Some(values::require_valuation(db, at).await?.currency);
        self.since = self.find_since(db, at).await?;
        let suspects = self.find_suspects(db, at).await?;

        let only = self.item.clone();
        let mut batches = ItemBatches::starting_at(only.as_ref(), after.as_ref().and_then(|after| after.item.clone()));
        let mut sums = Sums { detail: self.detail, amounts: BTreeMap::new() };
        while !out.is_full()
            && let Some(items) = batches.next(db, at).await?
        {
            self.add_period(db, at, &items, &mut sums).await?;
            for item in items.iter().filter(|item| suspects.include(item)) {
                self.add_prior(db, at, item, &mut sums).await?;
            }
            if self.detail == Some(JournalDetail::Item) {
                sums.write(after.as_ref(), out).await?;
            }
        }
        sums.write(after.as_ref(), out).await
    }

    fn page(self, data: Vec<JournalLine>, next: Option<String>, commit: Commit) -> Reply {
        let Self { since, currency, blocked, .. } = self;
        Reply::ok(&JournalList { data, next, commit, since, currency, blocked })
    }
}

impl Journal {
    pub fn new(item: Option<Name>, period: Span, is_first: bool, detail: Option<JournalDetail>) -> Self {
        Self { item, period, is_first, detail, since: None, currency: None, blocked: Vec::new() }
    }

    fn days_before(&self) -> Span {
        Span { first: Day::FIRST, last: self.period.first.plus(-1) }
    }

    async fn find_since(&self, db: &mut PgConnection, at: &Vantage) -> sqlx::Result<Option<Commit>> {
        if self.is_first || at.since.is_some() {
            return Ok(at.since.filter(|_| !self.is_first));
        }
        let locked_at = locks::first_covering(db, at.head.id, self.days_before().last).await?;
        Ok(locked_at.filter(|commit| *commit <= at.commit))
    }

    async fn find_suspects(&self, db: &mut PgConnection, at: &Vantage) -> Result<Suspects, Problem> {
        let Some(since) = self.since else { return Ok(Suspects::default()) };
        past::require_all_records(db, &at.head).await?;
        Suspects::find(db, at, since, self.days_before()).await
    }

    async fn add_period(
        &mut self,
        db: &mut PgConnection,
        at: &Vantage,
        items: &[Name],
        sums: &mut Sums,
    ) -> Result<(), Problem> {
        let mut found = pin!(values::of_items(db, at, items, self.period));
        while let Some((item, within)) = found.try_next().await? {
            let ValuesWithin { state, values, .. } = match within {
                Some(within) => within,
                None if at.is_past() => continue,
                None => return Err(pending(&item)),
            };
            if self.is_first {
                sums.add(&item, true, None, LedgerAccount::OpeningStock, state.opening_value);
            }
            for (day, value) in values {
                for (account, amount) in flows(&value) {
                    sums.add(&item, true, Some(day), account, amount);
                }
            }
            if state.status == Status::Blocked && self.blocked.len() < BLOCKED_NAMED {
                self.blocked.push(item);
            }
        }
        Ok(())
    }

    /// Takes back what was posted for the days before the period, and posts them as they stand.
    async fn add_prior(
        &self,
        db: &mut PgConnection,
        at: &Vantage,
        item: &Name,
        sums: &mut Sums,
    ) -> Result<(), Problem> {
        let Restated { then, now, .. } = Restated::of(db, at, self.since.unwrap_or(at.commit), item).await?;
        for (day, account, amount) in flows_through(&then, self.days_before().last) {
            sums.add(item, false, day, account, -amount);
        }
        for (day, account, amount) in flows_through(&now, self.days_before().last) {
            sums.add(item, false, day, account, amount);
        }
        Ok(())
    }
}

fn pending(item: &Name) -> Problem {
    let detail = format!(
        "the item {item:?} has not been valued yet; wait for its rerun, or if ~/reruns has none, queue a `rebuild` of it"
    );
    Problem::conflict("valuation_pending", detail)
}

/// What a day adds to `inventory`, and against which account.
fn flows(value: &DayValue) -> [(LedgerAccount, Amount); 5] {
    [
        (LedgerAccount::GoodsReceived, value.received_value),
        (LedgerAccount::CostOfGoodsSold, -value.issued_value),
        (LedgerAccount::StockAdjustments, value.adjusted_value),
        (LedgerAccount::CostVariance, value.true_up),
        (LedgerAccount::Revaluation, value.revalued),
    ]
}

/// The opening value, which has no day, and the flows of each day up to `last`.
fn flows_through(facts: &ItemFacts, last: Day) -> impl Iterator<Item = (Option<Day>, LedgerAccount, Amount)> {
    let opening = facts.state.iter().map(|state| (None, LedgerAccount::OpeningStock, state.opening_value));
    let days = facts.values.within(..=last).iter();
    opening.chain(days.flat_map(|(day, value)| flows(value).map(|(account, amount)| (Some(*day), account, amount))))
}

impl Sums {
    fn add(&mut self, item: &Name, is_of_period: bool, day: Option<Day>, account: LedgerAccount, amount: Amount) {
        let item = (self.detail == Some(JournalDetail::Item)).then(|| item.clone());
        let day = day.filter(|_| self.detail == Some(JournalDetail::Day));
        let place = Place { item, is_of_period, day, account: account as usize };
        *self.amounts.entry(place).or_insert(Amount::zero(amount.decimals())) += amount;
    }

    /// Leaves it empty.
    async fn write(&mut self, after: Option<&Place>, out: &mut Output<'_, JournalLine>) -> Result<(), Problem> {
        let amounts = std::mem::take(&mut self.amounts).into_iter();
        for (place, amount) in amounts.filter(|(place, amount)| amount.minor() != 0 && after < Some(place)) {
            let other = LedgerAccount::ALL[place.account];
            let (debit, credit, amount) = match amount.minor() > 0 {
                true => (LedgerAccount::Inventory, other, amount),
                false => (other, LedgerAccount::Inventory, -amount),
            };
            let Place { item, day, is_of_period, .. } = place;
            out.push(JournalLine { item, day, debit, credit, amount, prior_period: !is_of_period }).await?;
        }
        Ok(())
    }
}
