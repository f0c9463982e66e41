//! Opens the accounts of some keys for a period, and posts their movements.
//!
//! In the present an account opens from the pages around the period, and checks the records against them. In the past
//! there are no pages, so it takes the key's whole history, and the ledger's census vouches for that.

use futures_util::{Stream, TryStreamExt};
use itertools::Itertools;
use refold_engine::{Account, Damage, Leg, Page, Posting, Span, Tail};
use refold_platform::Problem;
use refold_protocol::{Day, Key, MovementType, Name, OccurredAt, Quantity, Status, Summary};
use serde::{Deserialize, Serialize};
use sqlx::PgConnection;

use super::report::Vantage;
use crate::past;
use crate::problems::{damaged_history, damaged_key};
use crate::store::accounts::{self, AccountKey, Entry, Wanted};

const RECENT_DAYS: i32 = 180;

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

    let recent = from_recent_pages(db, at, &keys, period).await?;
    let rest: Vec<_> = keys.iter().zip(&recent).filter(|(_, account)| account.is_none()).map(|(of, _)| of).collect();
    let mut of_rest = from_any_pages(db, at, &rest, period).await?.into_iter();
    let accounts = recent.into_iter().filter_map(|account| account.or_else(|| of_rest.next()));
    Ok(accounts.zip_eq(keys).map(|(account, of)| Book::new(account, of)).collect())
}

/// Opens most accounts. A probe of the index costs by the entries in its range, so this one does not reach far back.
async fn from_recent_pages(
    db: &mut PgConnection,
    at: &Vantage,
    keys: &[AccountKey],
    period: Span,
) -> Result<Vec<Option<Account>>, Problem> {
    let count = Account::pages_likely_needed(period);
    let wanted: Vec<_> = keys.iter().map(|of| (of, if of.is_blocked { 0 } else { count })).collect();
    let days = Span { first: period.first.plus(-RECENT_DAYS), ..period };
    with_pages(db, at, &wanted, days, |_, opening, pages| Account::from_recent_pages(opening, pages, period)).await
}

async fn from_any_pages(
    db: &mut PgConnection,
    at: &Vantage,
    keys: &[&AccountKey],
    period: Span,
) -> Result<Vec<Account>, Problem> {
    let count = Account::pages_needed(period);
    let wanted: Vec<_> = keys.iter().map(|of| (*of, if of.is_blocked { Tail::ALL_PAGES } else { count })).collect();
    let open = |of: &AccountKey, opening, pages: &[Page]| match of.is_blocked {
        true => Account::from_totals(opening, pages, period),
        false => Account::from_pages(opening, pages, period),
    };
    with_pages(db, at, &wanted, Span { first: Day::FIRST, ..period }, open).await
}

/// Calls `open` with each key, its opening, and its last so many pages of some days.
async fn with_pages<T>(
    db: &mut PgConnection,
    at: &Vantage,
    wanted: &[(&AccountKey, usize)],
    days: Span,
    open: impl Fn(&AccountKey, Quantity, &[Page]) -> Result<T, Damage>,
) -> Result<Vec<T>, Problem> {
    let mut rows = accounts::pages(db, at.head.id, wanted, days);
    let mut next = rows.try_next().await?;
    let mut opened = Vec::with_capacity(wanted.len());
    let mut pages = Vec::<Page>::new();
    for (place, (of, _)) in wanted.iter().enumerate() {
        pages.clear();
        while let Some((_, page)) = next.take_if(|(of, _)| *of == place) {
            pages.push(page);
            next = rows.try_next().await?;
        }
        pages.sort_unstable_by_key(|page| page.number);
        opened.push(open(of, opening(of)?, &pages).map_err(|damage| damaged_key(&of.key, &damage))?);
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
