//! What stock is valued by: the ledger's terms, a receipt's price, and an item's settings.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use serde_with::{DeserializeFromStr, SerializeDisplay};
use utoipa::ToSchema;

use crate::{Day, Invalid, Name, Quantity, words};

words! {
    /// How issues are costed: at the moving average, or from the oldest receipts.
    pub enum Method {
        Average = "average",
        Fifo = "fifo",
    }
}

/// Three capital letters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, SerializeDisplay, DeserializeFromStr, ToSchema)]
#[schema(value_type = String, pattern = "^[A-Z]{3}$", examples("EUR"))]
pub struct Currency([u8; 3]);

impl FromStr for Currency {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        match <[u8; 3]>::try_from(text.as_bytes()) {
            Ok(letters) if letters.iter().all(u8::is_ascii_uppercase) => Ok(Self(letters)),
            _ => Err(Invalid::about("invalid_currency", text, "is not a code of three capital letters, such as EUR")),
        }
    }
}

impl fmt::Display for Currency {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.escape_ascii().fmt(f)
    }
}

/// The terms on which a ledger values its stock. They are fixed once it does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Valuation {
    pub currency: Currency,
    /// The places of every amount.
    pub decimals: u8,
    /// For an item that does not say.
    pub method: Method,
}

/// What a receipt cost, as it was given.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Price {
    UnitCost(Quantity),
    Cost(Quantity),
}

impl Price {
    /// From the two fields, of which a sound record has at most one.
    pub fn of(unit_cost: Option<Quantity>, cost: Option<Quantity>) -> Option<Self> {
        unit_cost.map(Self::UnitCost).or(cost.map(Self::Cost))
    }

    pub fn unit_cost(self) -> Option<Quantity> {
        if let Self::UnitCost(unit_cost) = self { Some(unit_cost) } else { None }
    }

    pub fn cost(self) -> Option<Quantity> {
        if let Self::Cost(cost) = self { Some(cost) } else { None }
    }

    pub fn field(self) -> &'static str {
        match self {
            Self::UnitCost(_) => "unit_cost",
            Self::Cost(_) => "cost",
        }
    }
}

/// How one item is valued.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct ItemSettings {
    pub method: Method,
    /// The cost of opening stock, and the rate until there is a price.
    pub unit_cost: Quantity,
    /// Sorted by day.
    pub revaluations: Vec<Revaluation>,
}

/// At the end of this day, all the item's stock is worth this much a unit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Revaluation {
    pub on: Day,
    pub unit_cost: Quantity,
}

impl ItemSettings {
    pub const MAX_REVALUATIONS: usize = 1_000;

    /// Those of an item that has been given none.
    pub fn default_in(valuation: Valuation) -> Self {
        Self { method: valuation.method, unit_cost: Quantity::ZERO, revaluations: Vec::new() }
    }

    /// The unit cost that a day's revaluation sets.
    pub fn revaluation_on(&self, day: Day) -> Option<Quantity> {
        let place = self.revaluations.binary_search_by_key(&day, |revaluation| revaluation.on).ok()?;
        Some(self.revaluations[place].unit_cost)
    }

    /// The days on which the two revalue differently, in no order.
    pub fn revaluations_changed<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = Day> {
        let days = self.revaluations.iter().chain(&other.revaluations).map(|revaluation| revaluation.on);
        days.filter(|day| self.revaluation_on(*day) != other.revaluation_on(*day))
    }
}

/// The settings that one request gives for one item. What it leaves out stays.
#[derive(Clone, Debug, PartialEq)]
pub struct ItemPatch {
    pub item: Name,
    pub method: Option<Method>,
    pub unit_cost: Option<Quantity>,
    pub revaluations: Option<Vec<Revaluation>>,
}

impl ItemPatch {
    /// The patch that leaves an item with exactly these settings.
    pub fn whole(item: Name, ItemSettings { method, unit_cost, revaluations }: ItemSettings) -> Self {
        Self { item, method: Some(method), unit_cost: Some(unit_cost), revaluations: Some(revaluations) }
    }

    pub fn applied_to(&self, settings: &ItemSettings) -> ItemSettings {
        ItemSettings {
            method: self.method.unwrap_or(settings.method),
            unit_cost: self.unit_cost.unwrap_or(settings.unit_cost),
            revaluations: self.revaluations.as_ref().unwrap_or(&settings.revaluations).clone(),
        }
    }
}
