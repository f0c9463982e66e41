//! Opens the accounts of some keys for a period, and posts their movements.
//!
//! In the present an account opens from the pages around the period, and checks the records against them. In the past
//! there are no pages, so it takes the key's whole history, and the ledger's census vouches for that.

use futures_util::{Stream, TryStreamExt};
use itertools::Itertools;
use refold_engine::{Account, Damage, Leg, Page, PageNumber, Posting, Span, Tail};
use refold_platform::Problem;
use refold_protocol::{Day, Key, MovementType, Name, OccurredAt, Quantity, Status, Summary};
use serde::{Deserialize, Serialize};
use sqlx::PgConnection;

use super::report::Vantage;
use crate::past;
use crate::problems::{damaged_history, damaged_key};
use crate::store::accounts::{self, AccountKey, Entry, Wanted};

/// A key with its account.
pub struct Book {
    pub key: Key,
    pub status: Status,
    account: Account,
    /// No record on the account's days is superseded.
    all_apply: bool,
    /// The sums of its records have stood in for its movements.
    is_summed: bool,
}

impl Book {
    fn new(account: Account, AccountKey { key, is_blocked, .. }: AccountKey) -> Self {
        let status = if is_blocked { Status::Blocked } else { Status::Ready };
        Self { key, status, account, all_apply: false, is_summed: false }
    }

    pub fn is_summed(&self) -> bool {
        self.is_summed
    }

    /// `None` for a movement before the period.
    pub fn post(&mut self, entry: &Entry) -> Option<Posting> {
        self.account.post(entry.kind, entry.is_arriving, &entry.leg)
    }

    /// The period's figures, once every movement is posted. Call it before trusting any posting.
    pub async fn close(&self, db: &mut PgConnection, at: &Vantage) -> Result<Summary, Problem> {
        match self.account.summary() {
            Ok(summary) => Ok(summary),
            Err(damage) => {
                past::require_all_records(db, &at.head).await?;
                match self.status {
                    // Format 1 left a blocked key's totals as they stood. Its account took every record.
                    Status::Blocked => Ok(self.account.unchecked_summary()),
                    Status::Ready => Err(damaged_key(&self.key, &damage)),
                }
            }
        }
    }

    fn wanted(&self) -> Wanted<'_> {
        Wanted { key: &self.key, first: self.account.days().first, all_apply: self.all_apply }
    }
}

/// Refuses to report on the past if any of the input up to then is lost.
pub async fn require_history(db: &mut PgConnection, at: &Vantage) -> Result<(), Problem> {
    if !at.is_past() {
        return Ok(());
    }
    past::require_all_records(db, &at.head).await?;
    match accounts::input_lost_since(db, at.head.id, at.commit).await? {
        Some(lost) => Err(damaged_history(format!("input of commit {lost} is lost, which still counted then"))),
        None => Ok(()),
    }
}

/// Leaves out the keys that did not exist yet.
pub async fn open(
    db: &mut PgConnection,
    at: &Vantage,
    keys: Vec<AccountKey>,
    period: Span,
) -> Result<Vec<Book>, Problem> {
    if at.is_past() {
        let keys = accounts::keys_then(db, at.head.id, &keys, at.commit).await?;
        let from_start = |of: AccountKey| Ok(Book::new(Account::from_start(opening(&of)?, period), of));
        return keys.into_iter().map(from_start).collect();
    }

    let all: Vec<_> = keys.iter().collect();
    let accounts = from_pages(db, at, &all, Account::pages_likely_needed(period), period).await?;
    let quiet: Vec<_> = keys.iter().zip(&accounts).filter(|(_, account)| account.is_none()).map(|(of, _)| of).collect();
    let mut of_quiet = from_pages(db, at, &quiet, Account::pages_needed(period), period).await?.into_iter().flatten();
    let accounts = accounts.into_iter().filter_map(|account| account.or_else(|| of_quiet.next()));
    Ok(accounts.zip_eq(keys).map(|(account, of)| Book::new(account, of)).collect())
}

/// Each key's account from its last `count` pages, or `None` where that is too few.
async fn from_pages(
    db: &mut PgConnection,
    at: &Vantage,
    keys: &[&AccountKey],
    count: usize,
    period: Span,
) -> Result<Vec<Option<Account>>, Problem> {
    let mut opened = Vec::with_capacity(keys.len());
    if keys.is_empty() {
        return Ok(opened);
    }
    let wanted: Vec<_> = keys.iter().map(|of| (&of.key, if of.is_blocked { Tail::ALL_PAGES } else { count })).collect();
    let mut rows = accounts::pages(db, at.head.id, &wanted, PageNumber::of(period.last));
    let mut next = rows.try_next().await?;
    let mut pages = Vec::<Page>::new();
    for (place, of) in keys.iter().enumerate() {
        pages.clear();
        while let Some((_, page)) = next.take_if(|(of, _)| *of == place) {
            pages.push(page);
            next = rows.try_next().await?;
        }
        pages.sort_unstable_by_key(|page| page.number);
        let account = match of.is_blocked {
            true => Account::from_totals(opening(of)?, &pages, period).map(Some),
            false => Account::from_pages(opening(of)?, &pages, count, period),
        };
        opened.push(account.map_err(|damage| damaged_key(&of.key, &damage))?);
    }
    Ok(opened)
}

fn opening(of: &AccountKey) -> Result<Quantity, Problem> {
    of.opening.ok_or_else(|| damaged_key(&of.key, &Damage::NoRow))
}

/// Finishes the books that have neither a count nor a superseded record, with one sum of each key's records.
pub async fn post_sums(db: &mut PgConnection, at: &Vantage, books: &mut [Book], period: Span) -> sqlx::Result<()> {
    if at.is_past() {
        return Ok(());
    }
    let wanted: Vec<_> = books.iter().map(Book::wanted).collect();
    let mut rows = accounts::sums(db, at.head.id, &wanted, period.last);
    while let Some((place, sums)) = rows.try_next().await? {
        let book = &mut books[place];
        book.all_apply = book.status == Status::Ready && book.account.all_apply(sums.records);
        book.is_summed = book.account.post_sums(sums);
    }
    Ok(())
}

/// The movements to post to each of the books, with its place among them.
pub fn entries<'a>(
    db: &'a mut PgConnection,
    at: &Vantage,
    books: &[&mut Book],
    period: Span,
) -> impl Stream<Item = sqlx::Result<(usize, Entry)>> + use<'a> {
    let wanted: Vec<_> = books.iter().map(|book| book.wanted()).collect();
    accounts::entries(db, at.head.id, &wanted, period.last, at.commit)
}

/// A movement's place among those of its key.
#[derive(Serialize, Deserialize)]
pub struct EntryCursor(pub Day, pub OccurredAt, pub MovementType, pub Name);

impl EntryCursor {
    pub fn day(&self) -> Day {
        self.0
    }

    pub fn is_before(&self, entry: &Entry) -> bool {
        let Self(day, occurred_at, kind, id) = self;
        let leg = Leg::new(id.clone(), *kind, *occurred_at, *day, Quantity::ZERO, false);
        leg.order() < entry.leg.order()
    }
}
