//! What the stock is worth on one day.

use axum::response::{IntoResponse, Response};
use futures_util::stream::BoxStream;
use futures_util::{StreamExt, TryStreamExt};
use refold_platform::Problem;
use refold_platform::http::{KeyFilter, Paging, Query, Reply};
use refold_protocol::{Amount, Currency, Day, Instant, Invalid, Key, Name, Position, Quantity, Status};
use serde::{Deserialize, Serialize};
use sqlx::PgConnection;
use utoipa::{IntoParams, ToSchema};

use super::listing::{paged, whole_as_csv};
use super::reading::{Freshness, Reading};
use crate::gate::NO_DAY;
use crate::store::ledgers::Ledger;
use crate::store::lists::{Cursor, Selection};
use crate::store::values::{self, Total, Worth};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct ValuationQuery {
    /// Today in the ledger's zone unless given.
    #[param(value_type = Option<String>, format = Date)]
    on: Option<Day>,
    /// `location` gives a row for each item and location. It is the default if `location` is given.
    #[param(inline)]
    group_by: Option<Grouping>,
}

#[derive(Clone, Copy, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
enum Grouping {
    Item,
    Location,
}

/// What an item, or its stock at one location, is worth at the close of one day.
#[derive(Debug, Serialize, ToSchema)]
pub struct ValuationRow {
    item: Name,
    /// With `group_by=location`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    location: Option<Name>,
    day: Day,
    quantity: Quantity,
    #[schema(value_type = Amount)]
    value: String,
    /// The item's value over its quantity, to at most 9 places. Null when that quantity is zero.
    #[schema(required, value_type = Option<Quantity>)]
    unit_cost: Option<String>,
    #[schema(value_type = Currency)]
    currency: String,
    /// The item's. A blocked item's value stays as it stood.
    status: Status,
}

#[derive(Serialize, ToSchema)]
pub struct ValuationList {
    data: Vec<ValuationRow>,
    /// The `cursor` of the next page, or null after the last.
    #[schema(required)]
    next: Option<String>,
    /// The value of the rows of all pages.
    #[schema(value_type = Amount)]
    total: String,
    /// Items that are left out because they have not been valued: all of them while valuation is off.
    unvalued_items: i64,
    position: Position,
}

/// List what the stock is worth on one day
///
/// A row for each item, whether or not it moved that day. By location, an item's value is shared out by quantity, and
/// the shares add up to it exactly.
#[utoipa::path(get, path = "/v1/ledgers/{ledger}/valuation", tag = "view",
    params(ValuationQuery, KeyFilter, Freshness, Paging),
    responses((status = OK, description = "A page", content((ValuationList = "application/json"),
        (String = "text/csv")))))]
pub async fn list_valuation(
    reading: Reading,
    Query(query): Query<ValuationQuery>,
    Query(key): Query<KeyFilter>,
    Query(paging): Query<Paging>,
) -> Result<Response, Problem> {
    let grouping = query.grouping(&key)?;
    let selection = paged(Selection { key, ..Selection::default() }, &paging)?;
    if let Some(request) = reading.csv {
        let selection = Selection { limit: paging.limit, ..selection };
        return whole_as_csv(reading, request, grouping.columns(), move |db, ledger| {
            grouping.rows(db, ledger, query.day(ledger), &selection)
        })
        .await;
    }

    let ((turn, mut db), ledger) = reading.snapshot().await?;
    let on = query.day(&ledger);
    let (data, next) = paging.read(grouping.rows(&mut db, &ledger, on, &selection), ValuationRow::cursor).await?;
    let Total { value, unvalued_items } = values::total(&mut db, ledger.served(), on, &selection.key).await?;
    drop(db);
    let page = ValuationList { data, next, total: value, unvalued_items, position: ledger.progress.served() };
    Ok(turn.send(Reply::ok(&page)).await.into_response())
}

impl ValuationQuery {
    fn day(&self, ledger: &Ledger) -> Day {
        self.on.unwrap_or_else(|| ledger.time_zone.day_of(Instant::now()))
    }

    fn grouping(&self, key: &KeyFilter) -> Result<Grouping, Problem> {
        match (self.group_by, &key.location) {
            (Some(Grouping::Item), Some(_)) => {
                let invalid = Invalid::new("invalid_value", "cannot go with group_by=item, which covers all locations");
                Err(Problem::parameter("location", invalid))
            }
            (Some(grouping), _) => Ok(grouping),
            (None, Some(_)) => Ok(Grouping::Location),
            (None, None) => Ok(Grouping::Item),
        }
    }
}

impl Grouping {
    fn columns(self) -> Vec<&'static str> {
        match self {
            Self::Item => vec!["item", "day", "quantity", "value", "unit_cost", "currency", "status"],
            Self::Location => vec!["item", "location", "day", "quantity", "value", "unit_cost", "currency", "status"],
        }
    }

    fn rows<'a>(
        self,
        db: &'a mut PgConnection,
        ledger: &Ledger,
        on: Day,
        selection: &Selection,
    ) -> BoxStream<'a, sqlx::Result<ValuationRow>> {
        let rows = match self {
            Self::Item => values::by_item(db, ledger.served(), on, selection),
            Self::Location => values::by_location(db, ledger.served(), on, selection),
        };
        rows.map_ok(move |worth| ValuationRow::on(on, worth)).boxed()
    }
}

impl ValuationRow {
    fn on(day: Day, Worth { item, location, quantity, value, unit_cost, currency, status }: Worth) -> Self {
        Self { item, location, day, quantity, value, unit_cost, currency, status }
    }

    fn cursor(&self) -> Cursor {
        let location = self.location.clone().unwrap_or_else(|| Name::stored(Key::ALL_LOCATIONS));
        (self.item.clone(), location, NO_DAY)
    }
}
