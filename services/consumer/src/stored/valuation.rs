//! `view.facts.valuation`: a day's value, or an item's state. The SQL views read these fields too.

use refold_protocol::{
    Amount, Currency, Day, DayValue, ItemSettings, ItemState, Method, Quantity, Revaluation, Status,
};
use serde::{Deserialize, Serialize};

use crate::gate::Valued;

#[derive(Debug, Serialize, Deserialize)]
#[serde(untagged)]
pub enum ValuedV1 {
    Day(DayValueV1),
    Item(ItemStateV1),
}

/// An array in the order of `view.item_values`' columns, because the names would take more room than the figures.
#[derive(Debug, Serialize, Deserialize)]
pub struct DayValueV1(Quantity, Amount, Quantity, Amount, Quantity, Amount, Quantity, Amount, Amount, Amount, bool);

#[derive(Debug, Serialize, Deserialize)]
pub struct ItemStateV1 {
    status: Status,
    method: Method,
    unit_cost: Quantity,
    revaluations: Vec<RevaluationV1>,
    currency: Currency,
    opening: Quantity,
    opening_value: Amount,
}

#[derive(Debug, Serialize, Deserialize)]
struct RevaluationV1 {
    on: Day,
    unit_cost: Quantity,
}

impl From<&Valued> for ValuedV1 {
    fn from(valued: &Valued) -> Self {
        match valued {
            Valued::Day(value) => Self::Day(value.as_ref().into()),
            Valued::Item(state) => Self::Item(state.as_ref().into()),
        }
    }
}

impl From<ValuedV1> for Valued {
    fn from(stored: ValuedV1) -> Self {
        match stored {
            ValuedV1::Day(value) => Self::Day(Box::new(value.into())),
            ValuedV1::Item(state) => Self::Item(Box::new(state.into())),
        }
    }
}

impl From<&DayValue> for DayValueV1 {
    fn from(day: &DayValue) -> Self {
        Self(
            day.quantity,
            day.value,
            day.received,
            day.received_value,
            day.issued,
            day.issued_value,
            day.adjusted,
            day.adjusted_value,
            day.true_up,
            day.revalued,
            day.estimated,
        )
    }
}

impl From<DayValueV1> for DayValue {
    fn from(stored: DayValueV1) -> Self {
        Self {
            quantity: stored.0,
            value: stored.1,
            received: stored.2,
            received_value: stored.3,
            issued: stored.4,
            issued_value: stored.5,
            adjusted: stored.6,
            adjusted_value: stored.7,
            true_up: stored.8,
            revalued: stored.9,
            estimated: stored.10,
        }
    }
}

impl From<&ItemState> for ItemStateV1 {
    fn from(state: &ItemState) -> Self {
        let ItemState { status, ref settings, currency, opening, opening_value } = *state;
        let ItemSettings { method, unit_cost, ref revaluations } = *settings;
        let revaluations =
            revaluations.iter().map(|&Revaluation { on, unit_cost }| RevaluationV1 { on, unit_cost }).collect();
        Self { status, method, unit_cost, revaluations, currency, opening, opening_value }
    }
}

impl From<ItemStateV1> for ItemState {
    fn from(stored: ItemStateV1) -> Self {
        let ItemStateV1 { status, method, unit_cost, revaluations, currency, opening, opening_value } = stored;
        let revaluations =
            revaluations.into_iter().map(|RevaluationV1 { on, unit_cost }| Revaluation { on, unit_cost }).collect();
        let settings = ItemSettings { method, unit_cost, revaluations };
        Self { status, settings, currency, opening, opening_value }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, from_value, json};

    use super::*;

    fn assert_stored_as(valued: Valued, golden: Value) {
        assert_eq!(json!(ValuedV1::from(&valued)), golden);
        assert_eq!(Valued::from(from_value::<ValuedV1>(golden).unwrap()), valued);
    }

    #[test]
    fn a_value_of_version_1_keeps_its_json() {
        let value = json!({
            "quantity": "1", "value": "2.00", "received": "3", "received_value": "4.00",
            "issued": "5", "issued_value": "6.00", "adjusted": "-7.5", "adjusted_value": "-8.00",
            "true_up": "9.00", "revalued": "10.00", "estimated": true,
        });
        let golden = json!(["1", "2.00", "3", "4.00", "5", "6.00", "-7.5", "-8.00", "9.00", "10.00", true]);
        assert_stored_as(Valued::Day(from_value(value).unwrap()), golden);
    }

    #[test]
    fn an_item_of_version_1_keeps_its_json() {
        let golden = json!({
            "status": "blocked",
            "method": "fifo",
            "unit_cost": "2.5",
            "revaluations": [{ "on": "2026-02-01", "unit_cost": "3" }],
            "currency": "EUR",
            "opening": "100",
            "opening_value": "250.00",
        });
        assert_stored_as(Valued::Item(from_value(golden.clone()).unwrap()), golden);
    }
}
