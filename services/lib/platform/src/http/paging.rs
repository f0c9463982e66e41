//! Lists: filters, limits and cursors.

use std::io;
use std::pin::pin;

use futures_util::{Stream, TryStreamExt};
use refold_api::{decode_cursor, encode_cursor};
use refold_protocol::{Day, Invalid, Key, Name};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use utoipa::IntoParams;

use crate::Problem;

/// A page ends with the row that takes its JSON past this size.
const PAGE_BYTES: usize = 4 << 20;
/// Rows that are ready never suspend their reader, so it lets other requests have the thread after so many bytes.
const YIELD_BYTES: usize = 32 << 10;

/// Declares a page of a list, under a name of its own for generated clients.
#[macro_export]
macro_rules! list {
    ($name:ident of $row:ty $(, $field:ident: $type:ty)*) => {
        #[derive(::serde::Serialize, ::utoipa::ToSchema)]
        pub struct $name {
            pub data: Vec<$row>,
            /// The `cursor` of the next page, or null after the last.
            #[schema(required)]
            pub next: Option<String>,
            $(pub $field: $type,)*
        }
    };
}

#[derive(Clone, Debug, Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct KeyFilter {
    /// Only this item.
    #[param(value_type = Option<String>)]
    pub item: Option<Name>,
    /// Only this location.
    #[param(value_type = Option<String>)]
    pub location: Option<Name>,
}

impl KeyFilter {
    pub fn admits(&self, key: &Key) -> bool {
        self.item.as_ref().is_none_or(|item| *item == key.item)
            && self.location.as_ref().is_none_or(|at| *at == key.location)
    }

    /// Whether it lets through what is about an item at all its locations.
    pub fn takes_whole_items(&self) -> bool {
        self.location.as_ref().is_none_or(|at| at.as_str() == Key::ALL_LOCATIONS)
    }
}

#[derive(Clone, Copy, Debug, Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct DayFilter {
    /// The first day.
    #[param(value_type = Option<String>, format = Date)]
    pub from: Option<Day>,
    /// The last day.
    #[param(value_type = Option<String>, format = Date)]
    pub to: Option<Day>,
}

impl DayFilter {
    pub fn first(self) -> Day {
        self.from.unwrap_or(Day::FIRST)
    }

    pub fn last(self) -> Day {
        self.to.unwrap_or(Day::LAST)
    }
}

#[derive(Clone, Debug, Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Paging {
    /// Rows on a page, 1,000 unless given.
    #[param(minimum = 1, maximum = 10_000)]
    pub limit: Option<i64>,
    /// The `next` of the page before.
    pub cursor: Option<String>,
}

impl Paging {
    /// How many rows to fetch: one more than the page holds, to learn whether another follows.
    pub fn fetch(&self) -> Result<i64, Problem> {
        match self.limit.unwrap_or(1_000) {
            limit @ 1..=10_000 => Ok(limit + 1),
            _ => Err(Problem::parameter("limit", Invalid::new("out_of_range", "must be from 1 to 10,000"))),
        }
    }

    /// The sort key of the last row of the page before.
    pub fn after<C: DeserializeOwned>(&self) -> Result<Option<C>, Problem> {
        let Some(cursor) = &self.cursor else { return Ok(None) };
        let Some(sort_key) = decode_cursor(cursor) else {
            let invalid = Invalid::new("invalid_cursor", "is not a `next` of this list");
            return Err(Problem::parameter("cursor", invalid));
        };
        Ok(Some(sort_key))
    }

    /// Cuts the fetched rows down to a page, and gives its `next`.
    pub fn cut<T, C: Serialize>(&self, rows: &mut Vec<T>, sort_key: impl FnOnce(&T) -> C) -> Option<String> {
        let limit = self.fetch().ok()? as usize - 1;
        if rows.len() <= limit {
            return None;
        }
        rows.truncate(limit);
        Some(Self::cursor(&sort_key(rows.last()?)))
    }

    /// Reads a page of rows whose size varies, and gives its `next`.
    pub async fn read<T: Serialize, C: Serialize>(
        &self,
        rows: impl Stream<Item = sqlx::Result<T>>,
        sort_key: impl FnOnce(&T) -> C,
    ) -> sqlx::Result<(Vec<T>, Option<String>)> {
        let (mut page, is_cut) = fill_page(rows).await?;
        let next = match page.last() {
            Some(last) if is_cut && self.fetch().is_ok_and(|fetch| page.len() < fetch as usize) => {
                Some(Self::cursor(&sort_key(last)))
            }
            _ => self.cut(&mut page, sort_key),
        };
        Ok((page, next))
    }

    pub fn cursor(sort_key: &impl Serialize) -> String {
        encode_cursor(sort_key)
    }
}

/// The first rows that fill [`PAGE_BYTES`], and whether more follow.
pub async fn fill_page<T: Serialize>(rows: impl Stream<Item = sqlx::Result<T>>) -> sqlx::Result<(Vec<T>, bool)> {
    let mut rows = pin!(rows);
    let mut page = Filling::default();
    while let Some(row) = rows.try_next().await? {
        if page.is_full() {
            return Ok((page.rows, true));
        }
        page.push(row).await;
    }
    Ok((page.rows, false))
}

/// The rows of a page, and the size of their JSON.
pub struct Filling<T> {
    pub rows: Vec<T>,
    length: Length,
}

impl<T> Default for Filling<T> {
    fn default() -> Self {
        Self { rows: Vec::new(), length: Length(0) }
    }
}

impl<T: Serialize> Filling<T> {
    pub fn is_full(&self) -> bool {
        self.length.0 >= PAGE_BYTES
    }

    pub async fn push(&mut self, row: T) {
        let before = self.length.0;
        serde_json::to_writer(&mut self.length, &row).expect("rows are plain data");
        self.rows.push(row);
        if self.length.0 / YIELD_BYTES > before / YIELD_BYTES {
            tokio::task::yield_now().await;
        }
    }
}

/// Counts what is written to it.
struct Length(usize);

impl io::Write for Length {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0 += bytes.len();
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
