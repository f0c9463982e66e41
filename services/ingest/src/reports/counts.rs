//! Each count, with what the books held at its moment.

use futures_util::TryStreamExt;
use refold_api::ingest::CountRow;
use refold_engine::{Posting, Span};
use refold_platform::http::{KeyFilter, Reply};
use refold_platform::{Problem, list};
use refold_protocol::{Commit, Key, MovementType};
use sqlx::PgConnection;

use super::batches::{Batches, MIN_KEYS};
use super::books::{self, Book, EntryCursor};
use super::output::Output;
use super::report::{Report, Vantage};
use crate::store::accounts::Entry;

list!(CountList of CountRow, commit: i64);

pub struct Counts {
    pub filter: KeyFilter,
    pub period: Span,
}

impl Report for Counts {
    type Row = CountRow;
    type Cursor = (Key, EntryCursor);

    fn columns(&self, _: &Vantage) -> Vec<&'static str> {
        vec![
            "item",
            "location",
            "day",
            "occurred_at",
            "id",
            "document",
            "line",
            "expected",
            "counted",
            "variance",
            "source",
            "reference",
            "note",
            "status",
        ]
    }

    fn cursor(row: &CountRow) -> Self::Cursor {
        (row.key.clone(), EntryCursor(row.day, row.occurred_at, MovementType::Count, row.id.clone()))
    }

    async fn write(
        &mut self,
        db: &mut PgConnection,
        at: &Vantage,
        after: Option<Self::Cursor>,
        out: &mut Output<'_, CountRow>,
    ) -> Result<(), Problem> {
        books::require_history(db, at).await?;
        let after = after.as_ref();
        let mut batches = Batches::from_item(after.map(|(key, _)| key.item.clone()));
        while !out.is_full()
            && let Some(mut keys) = batches.next(db, at, &self.filter, MIN_KEYS).await?
        {
            keys.retain(|of| after.is_none_or(|(key, _)| of.key >= *key));
            let mut books = books::open(db, at, keys, self.period).await?;
            books::post_sums(db, at, &mut books, self.period).await?;

            // A book that its sums could finish has no count.
            let mut unsummed: Vec<_> = books.iter_mut().filter(|book| !book.is_summed()).collect();
            let mut entries = books::entries(db, at, &unsummed, self.period);
            while let Some((place, entry)) = entries.try_next().await? {
                let book = &mut *unsummed[place];
                let Some(posting) = book.post(&entry).filter(|_| entry.leg.is_count()) else { continue };
                if after.is_none_or(|(key, cursor)| book.key > *key || cursor.is_before(&entry)) {
                    out.push(row(book, entry, posting)).await?;
                }
            }
            drop(entries);
            for book in unsummed {
                book.close(db, at).await?;
            }
        }
        Ok(())
    }

    fn page(self, data: Vec<CountRow>, next: Option<String>, commit: Commit) -> Reply {
        Reply::ok(&CountList { data, next, commit })
    }
}

fn row(book: &Book, entry: Entry, posting: Posting) -> CountRow {
    let (document, line) = entry.leg.id.as_line().unzip();
    CountRow {
        id: entry.leg.id,
        document,
        line,
        key: book.key.clone(),
        day: entry.leg.day,
        occurred_at: entry.occurred_at,
        expected: posting.balance - posting.effect,
        counted: posting.balance,
        variance: posting.effect,
        source: entry.source,
        reference: entry.reference,
        note: entry.note,
        status: book.status,
    }
}
