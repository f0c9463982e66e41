//! Reads a draft as an item's settings.

use serde::Serialize;
use utoipa::ToSchema;

use super::settings::QuantityInput;
use super::{Draft, Takes, dated};
use crate::{Day, FieldError, Invalid, ItemPatch, ItemSettings, Method, Name, Quantity, Revaluation};

impl Draft<'_> {
    pub const ITEM_FIELDS: [&'static str; 4] = ["item", "method", "unit_cost", "revaluations"];

    pub fn into_item(mut self) -> Result<ItemPatch, Vec<FieldError>> {
        let item = self.required("item", Takes::String, str::parse);
        let method = self.optional("method", Takes::String, |text: &str| text.trim().parse());
        let unit_cost = self.optional("unit_cost", Takes::Either, cost);
        let revaluations = self.dated_list::<Revaluation>("revaluations");
        let patch = item.map(|item| ItemPatch { item, method, unit_cost, revaluations });
        self.finish(&Self::ITEM_FIELDS, patch)
    }
}

impl dated::Entry for Revaluation {
    const SHAPE: &str = r#"{"on", "unit_cost"}"#;

    fn too_many() -> Invalid {
        Invalid::new("too_many", "an item has at most 1,000 revaluations")
    }

    fn read(mut draft: Draft) -> Result<Self, Vec<FieldError>> {
        let on = draft.required("on", Takes::String, Day::input);
        let unit_cost = draft.required("unit_cost", Takes::Either, cost);
        let revaluation = on.zip(unit_cost).map(|(on, unit_cost)| Self { on, unit_cost });
        draft.finish(&["on", "unit_cost"], revaluation)
    }

    fn day(&self) -> Day {
        self.on
    }
}

const _: () = assert!(ItemSettings::MAX_REVALUATIONS == dated::MAX_ENTRIES);

pub(super) fn cost(text: &str) -> Result<Quantity, Invalid> {
    let cost = Quantity::input(text)?;
    if cost.is_negative() { Err(Invalid::new("negative", "must be zero or more")) } else { Ok(cost) }
}

/// Settings for one item. An omitted setting stays.
#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct ItemInput {
    pub item: Name,
    /// The ledger's, until it is given.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub method: Option<Method>,
    /// The cost of opening stock, and the rate until there is a price. 0, until it is given.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<QuantityInput>)]
    pub unit_cost: Option<Quantity>,
    /// Replaces the whole list. At most 1,000, on distinct days.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub revaluations: Option<Vec<Revaluation>>,
}

impl From<ItemPatch> for ItemInput {
    fn from(ItemPatch { item, method, unit_cost, revaluations }: ItemPatch) -> Self {
        Self { item, method, unit_cost, revaluations }
    }
}
