//! What differs from how it stood after an earlier commit: the settings of keys and of items, the movements as they came,
//! and the values.

use futures_util::TryStreamExt;
use refold_api::ingest::ChangeRow;
use refold_engine::Span;
use refold_platform::http::{KeyFilter, Reply};
use refold_platform::{Problem, list};
use refold_protocol::{ChangeKind, Commit, Day, Key, Name, Valuation};
use serde::{Deserialize, Serialize};
use sqlx::PgConnection;

use super::change_rows::{COLUMNS, VALUE_COLUMNS, item_settings_row, movement_row, settings_row, value_row};
use super::output::Output;
use super::report::{Report, Vantage};
use super::restated::{Restated, Suspects};
use super::values::ItemBatches;
use crate::past;
use crate::store::changes::{self, Interval};

/// The rows that one statement reads. Not all of them turn out to differ.
const MIN_ROWS: usize = 256;
const MAX_ROWS: usize = 10_001;

list!(ChangeList of ChangeRow, commit: i64);

pub struct Changes {
    pub filter: KeyFilter,
    pub period: Span,
}

/// A row's place: in which part of the list, and after what.
#[derive(Serialize, Deserialize)]
pub enum Place {
    Settings(Option<Key>),
    ItemSettings(Option<Name>),
    Movements(Option<(Commit, Name)>),
    Values(Option<(Name, Day)>),
}

impl Report for Changes {
    type Row = ChangeRow;
    type Cursor = Place;

    fn columns(&self, at: &Vantage) -> Vec<&'static str> {
        let of_values = VALUE_COLUMNS.iter().filter(|_| at.valuation().is_some());
        COLUMNS.iter().chain(of_values).copied().collect()
    }

    fn cursor(row: &ChangeRow) -> Place {
        let item = row.item.clone();
        match row.change {
            ChangeKind::Settings => {
                Place::Settings(item.zip(row.location.clone()).map(|(item, location)| Key { item, location }))
            }
            ChangeKind::ItemSettings => Place::ItemSettings(item),
            ChangeKind::Value => Place::Values(item.zip(row.day)),
            _ => Place::Movements(row.id.clone().map(|id| (row.receipt.commit, id))),
        }
    }

    async fn write(
        &mut self,
        db: &mut PgConnection,
        at: &Vantage,
        after: Option<Place>,
        out: &mut Output<'_, ChangeRow>,
    ) -> Result<(), Problem> {
        past::require_all_records(db, &at.head).await?;
        let valuation = at.valuation().filter(|_| self.filter.takes_whole_items());
        let mut place = after.unwrap_or(Place::Settings(None));
        loop {
            place = match (place, valuation) {
                (Place::Settings(after), _) => {
                    self.write_settings(db, at, after, out).await?;
                    Place::ItemSettings(None)
                }
                (Place::ItemSettings(after), Some(valuation)) => {
                    self.write_item_settings(db, at, valuation, after, out).await?;
                    Place::Movements(None)
                }
                (Place::ItemSettings(_), None) => Place::Movements(None),
                (Place::Movements(after), _) => {
                    self.write_movements(db, at, after, out).await?;
                    Place::Values(None)
                }
                (Place::Values(after), Some(_)) if !out.is_full() => {
                    return self.write_values(db, at, after, out).await;
                }
                (Place::Values(_), _) => return Ok(()),
            };
        }
    }

    fn page(self, data: Vec<ChangeRow>, next: Option<String>, commit: Commit) -> Reply {
        Reply::ok(&ChangeList { data, next, commit })
    }
}

impl Changes {
    async fn write_settings(
        &self,
        db: &mut PgConnection,
        at: &Vantage,
        mut after: Option<Key>,
        out: &mut Output<'_, ChangeRow>,
    ) -> Result<(), Problem> {
        while !out.is_full() {
            let mut rows = changes::settings(db, at.head.id, interval(at), &self.filter, after.as_ref(), MIN_ROWS);
            let mut read = 0;
            while let Some(revised) = rows.try_next().await? {
                read += 1;
                after = Some(revised.key.clone());
                if let Some(row) = settings_row(revised, self.period) {
                    out.push(row).await?;
                }
            }
            if read < MIN_ROWS {
                break;
            }
        }
        Ok(())
    }

    async fn write_item_settings(
        &self,
        db: &mut PgConnection,
        at: &Vantage,
        valuation: Valuation,
        mut after: Option<Name>,
        out: &mut Output<'_, ChangeRow>,
    ) -> Result<(), Problem> {
        while !out.is_full() {
            let only = self.filter.item.as_ref();
            let mut rows = changes::item_settings(db, at.head.id, interval(at), only, after.take().as_ref(), MIN_ROWS);
            while let Some(revised) = rows.try_next().await? {
                after = Some(revised.item.clone());
                if let Some(row) = item_settings_row(revised, valuation, self.period) {
                    out.push(row).await?;
                }
            }
            if after.is_none() {
                break;
            }
        }
        Ok(())
    }

    async fn write_movements(
        &self,
        db: &mut PgConnection,
        at: &Vantage,
        mut after: Option<(Commit, Name)>,
        out: &mut Output<'_, ChangeRow>,
    ) -> Result<(), Problem> {
        while !out.is_full() {
            let limit = out.wanted().clamp(MIN_ROWS, MAX_ROWS);
            let mut rows =
                changes::movements(db, at.head.id, interval(at), &self.filter, self.period, after.as_ref(), limit);
            let mut read = 0;
            while let Some(revised) = rows.try_next().await? {
                read += 1;
                after = Some((revised.receipt.commit, revised.now.record.id.clone()));
                if let Some(row) = movement_row(revised) {
                    out.push(row).await?;
                }
            }
            if read < limit {
                break;
            }
        }
        Ok(())
    }

    async fn write_values(
        &self,
        db: &mut PgConnection,
        at: &Vantage,
        after: Option<(Name, Day)>,
        out: &mut Output<'_, ChangeRow>,
    ) -> Result<(), Problem> {
        let since = interval(at).since;
        let suspects = Suspects::find(db, at, since, self.period).await?;
        let mut batches = ItemBatches::starting_at(self.filter.item.as_ref(), after.clone().map(|(item, _)| item));
        while let Some(items) = batches.next(db, at).await? {
            for item in items.into_iter().filter(|item| suspects.include(item)) {
                let restated = Restated::of(db, at, since, &item).await?;
                for day in restated.days(self.period) {
                    if after < Some((item.clone(), day.day)) {
                        out.push(value_row(item.clone(), day)).await?;
                    }
                }
                if out.is_full() {
                    return Ok(());
                }
            }
        }
        Ok(())
    }
}

fn interval(at: &Vantage) -> Interval {
    Interval { since: at.since.unwrap_or(0), through: at.commit }
}
