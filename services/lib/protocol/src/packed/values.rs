//! An item's facts, as its row, its pages and the outbox hold them. Frozen: never add, remove or reorder a field.

use serde::{Deserialize, Serialize};

use super::{Damaged, PackedDay, PackedQuantity};
use crate::{Amount, DayValue, ItemSettings, ItemState, Method, Revaluation, Status};

/// Far beyond any amount that a ledger holds, and small enough for any number of them to be added up.
const AMOUNT_LIMIT: i128 = 1 << 96;

/// In minor units.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(into = "i128", try_from = "i128")]
pub struct PackedAmount(pub i128);

impl PackedAmount {
    fn with(self, decimals: u8) -> Result<Amount, Damaged> {
        if decimals <= Amount::MAX_DECIMALS { Ok(Amount::new(self.0, decimals)) } else { Err(Damaged::Bytes) }
    }
}

impl From<PackedAmount> for i128 {
    fn from(PackedAmount(minor): PackedAmount) -> Self {
        minor
    }
}

impl TryFrom<i128> for PackedAmount {
    type Error = Damaged;

    fn try_from(minor: i128) -> Result<Self, Damaged> {
        if (-AMOUNT_LIMIT..AMOUNT_LIMIT).contains(&minor) { Ok(Self(minor)) } else { Err(Damaged::Bytes) }
    }
}

#[derive(Serialize, Deserialize)]
pub struct PackedValue {
    decimals: u8,
    quantity: PackedQuantity,
    value: PackedAmount,
    received: PackedQuantity,
    received_value: PackedAmount,
    issued: PackedQuantity,
    issued_value: PackedAmount,
    adjusted: PackedQuantity,
    adjusted_value: PackedAmount,
    true_up: PackedAmount,
    revalued: PackedAmount,
    estimated: bool,
}

impl From<&DayValue> for PackedValue {
    fn from(day: &DayValue) -> Self {
        Self {
            decimals: day.value.decimals(),
            quantity: PackedQuantity(day.quantity),
            value: PackedAmount(day.value.minor()),
            received: PackedQuantity(day.received),
            received_value: PackedAmount(day.received_value.minor()),
            issued: PackedQuantity(day.issued),
            issued_value: PackedAmount(day.issued_value.minor()),
            adjusted: PackedQuantity(day.adjusted),
            adjusted_value: PackedAmount(day.adjusted_value.minor()),
            true_up: PackedAmount(day.true_up.minor()),
            revalued: PackedAmount(day.revalued.minor()),
            estimated: day.estimated,
        }
    }
}

impl TryFrom<PackedValue> for DayValue {
    type Error = Damaged;

    fn try_from(day: PackedValue) -> Result<Self, Damaged> {
        Ok(Self {
            quantity: day.quantity.0,
            value: day.value.with(day.decimals)?,
            received: day.received.0,
            received_value: day.received_value.with(day.decimals)?,
            issued: day.issued.0,
            issued_value: day.issued_value.with(day.decimals)?,
            adjusted: day.adjusted.0,
            adjusted_value: day.adjusted_value.with(day.decimals)?,
            true_up: day.true_up.with(day.decimals)?,
            revalued: day.revalued.with(day.decimals)?,
            estimated: day.estimated,
        })
    }
}

#[derive(Serialize, Deserialize)]
pub struct PackedItemState {
    is_blocked: bool,
    is_fifo: bool,
    unit_cost: PackedQuantity,
    revaluations: Vec<(PackedDay, PackedQuantity)>,
    currency: String,
    decimals: u8,
    opening: PackedQuantity,
    opening_value: PackedAmount,
}

impl From<&ItemState> for PackedItemState {
    fn from(state: &ItemState) -> Self {
        let frozen = |it: &Revaluation| (PackedDay(it.on), PackedQuantity(it.unit_cost));
        Self {
            is_blocked: state.status == Status::Blocked,
            is_fifo: state.settings.method == Method::Fifo,
            unit_cost: PackedQuantity(state.settings.unit_cost),
            revaluations: state.settings.revaluations.iter().map(frozen).collect(),
            currency: state.currency.to_string(),
            decimals: state.opening_value.decimals(),
            opening: PackedQuantity(state.opening),
            opening_value: PackedAmount(state.opening_value.minor()),
        }
    }
}

impl TryFrom<PackedItemState> for ItemState {
    type Error = Damaged;

    fn try_from(state: PackedItemState) -> Result<Self, Damaged> {
        let thawed = |(on, unit_cost): (PackedDay, PackedQuantity)| Revaluation { on: on.0, unit_cost: unit_cost.0 };
        Ok(Self {
            status: if state.is_blocked { Status::Blocked } else { Status::Ready },
            settings: ItemSettings {
                method: if state.is_fifo { Method::Fifo } else { Method::Average },
                unit_cost: state.unit_cost.0,
                revaluations: state.revaluations.into_iter().map(thawed).collect(),
            },
            currency: state.currency.parse().map_err(|_| Damaged::Bytes)?,
            opening: state.opening.0,
            opening_value: state.opening_value.with(state.decimals)?,
        })
    }
}
