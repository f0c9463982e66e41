//! A fact's figures as they travel in JSON, in events and in snapshots.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    Amount, Change, Currency, Day, DayValue, EventType, Figures, Invalid, ItemSettings, ItemState, KeyState, Method,
    Name, Quantity, Revaluation, Settings, Status, ThresholdChange,
};

/// What is said about a fact. Which fields are present depends on its kind.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct FactFields {
    /// Of a balance, an alert, a recovery or a value.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub day: Option<Day>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub close: Option<Quantity>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<Status>,
    /// The sorted ids of the movements that block the key: the first 50.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub conflicts: Option<Vec<Name>>,
    /// How many movements block the key.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub conflict_count: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub opening: Option<Quantity>,
    /// Null means none.
    #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "present")]
    #[schema(value_type = Option<Quantity>)]
    pub threshold: Option<Option<Quantity>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub threshold_changes: Option<Vec<ThresholdChange>>,
    /// From here to `estimated`: of a value.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub quantity: Option<Quantity>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value: Option<Amount>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub received: Option<Quantity>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub received_value: Option<Amount>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub issued: Option<Quantity>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub issued_value: Option<Amount>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub adjusted: Option<Quantity>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub adjusted_value: Option<Amount>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub true_up: Option<Amount>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub revalued: Option<Amount>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub estimated: Option<bool>,
    /// From here on, with `status` and `opening`: of an item.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub method: Option<Method>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unit_cost: Option<Quantity>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub revaluations: Option<Vec<Revaluation>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub currency: Option<Currency>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub opening_value: Option<Amount>,
}

fn present<'de, D: serde::Deserializer<'de>>(from: D) -> Result<Option<Option<Quantity>>, D::Error> {
    Option::deserialize(from).map(Some)
}

impl From<&Change> for FactFields {
    fn from(change: &Change) -> Self {
        use Change::*;
        let figures = |day, figures: &Figures| Self {
            day,
            close: Some(figures.close),
            threshold: Some(figures.threshold),
            ..Self::default()
        };
        match change {
            BalanceStated(day, close) => Self { day: Some(*day), close: Some(*close), ..Self::default() },
            BalanceWithdrawn(day) | AlertWithdrawn(day) | RecoveryWithdrawn(day) | ValueWithdrawn(day) => {
                Self { day: Some(*day), ..Self::default() }
            }
            AlertRaised(day, of) | AlertRestated(day, of) | RecoveryStated(day, of) => figures(Some(*day), of),
            ShortageOpened(of) | ShortageClosed(of) => figures(None, of),
            KeyBlocked(state) | KeyUnblocked(state) | KeyStated(state) => Self {
                status: Some(state.status()),
                conflicts: Some(state.conflicts.clone()),
                conflict_count: Some(state.conflict_count),
                opening: Some(state.settings.opening),
                threshold: Some(state.settings.threshold),
                threshold_changes: Some(state.settings.threshold_changes.clone()),
                ..Self::default()
            },
            ValueStated(day, of) => Self {
                day: Some(*day),
                quantity: Some(of.quantity),
                value: Some(of.value),
                received: Some(of.received),
                received_value: Some(of.received_value),
                issued: Some(of.issued),
                issued_value: Some(of.issued_value),
                adjusted: Some(of.adjusted),
                adjusted_value: Some(of.adjusted_value),
                true_up: Some(of.true_up),
                revalued: Some(of.revalued),
                estimated: Some(of.estimated),
                ..Self::default()
            },
            ItemStated(state) => Self {
                status: Some(state.status),
                method: Some(state.settings.method),
                unit_cost: Some(state.settings.unit_cost),
                revaluations: Some(state.settings.revaluations.clone()),
                currency: Some(state.currency),
                opening: Some(state.opening),
                opening_value: Some(state.opening_value),
                ..Self::default()
            },
        }
    }
}

impl FactFields {
    /// Reads the fields as the change that an event of this type carries.
    pub fn change(&self, kind: EventType) -> Result<Change, Invalid> {
        let lacks = |field| Invalid::new("required", format!("{kind} needs `{field}`"));
        let day = || self.day.ok_or_else(|| lacks("day"));
        let close = || self.close.ok_or_else(|| lacks("close"));
        let threshold = self.threshold.flatten();
        let figures = || close().map(|close| Figures { close, threshold });
        let state = || {
            let opening = self.opening.ok_or_else(|| lacks("opening"))?;
            let threshold_changes = self.threshold_changes.clone().unwrap_or_default();
            let settings = Settings { opening, threshold, threshold_changes };
            let conflicts = self.conflicts.clone().unwrap_or_default();
            Ok::<_, Invalid>(Box::new(KeyState::new(settings, conflicts, self.conflict_count)))
        };
        Ok(match kind {
            EventType::BalanceStated => Change::BalanceStated(day()?, close()?),
            EventType::BalanceWithdrawn => Change::BalanceWithdrawn(day()?),
            EventType::AlertRaised => Change::AlertRaised(day()?, figures()?),
            EventType::AlertRestated => Change::AlertRestated(day()?, figures()?),
            EventType::AlertWithdrawn => Change::AlertWithdrawn(day()?),
            EventType::RecoveryStated => Change::RecoveryStated(day()?, figures()?),
            EventType::RecoveryWithdrawn => Change::RecoveryWithdrawn(day()?),
            EventType::ShortageOpened => Change::ShortageOpened(figures()?),
            EventType::ShortageClosed => Change::ShortageClosed(figures()?),
            EventType::KeyBlocked => Change::KeyBlocked(state()?),
            EventType::KeyUnblocked => Change::KeyUnblocked(state()?),
            EventType::KeyStated => Change::KeyStated(state()?),
            EventType::ValueStated => Change::ValueStated(day()?, Box::new(self.day_value().map_err(lacks)?)),
            EventType::ValueWithdrawn => Change::ValueWithdrawn(day()?),
            EventType::ItemStated => Change::ItemStated(Box::new(self.item_state().map_err(lacks)?)),
        })
    }

    /// Or the field that is missing.
    fn day_value(&self) -> Result<DayValue, &'static str> {
        Ok(DayValue {
            quantity: self.quantity.ok_or("quantity")?,
            value: self.value.ok_or("value")?,
            received: self.received.ok_or("received")?,
            received_value: self.received_value.ok_or("received_value")?,
            issued: self.issued.ok_or("issued")?,
            issued_value: self.issued_value.ok_or("issued_value")?,
            adjusted: self.adjusted.ok_or("adjusted")?,
            adjusted_value: self.adjusted_value.ok_or("adjusted_value")?,
            true_up: self.true_up.ok_or("true_up")?,
            revalued: self.revalued.ok_or("revalued")?,
            estimated: self.estimated.ok_or("estimated")?,
        })
    }

    fn item_state(&self) -> Result<ItemState, &'static str> {
        Ok(ItemState {
            status: self.status.ok_or("status")?,
            settings: ItemSettings {
                method: self.method.ok_or("method")?,
                unit_cost: self.unit_cost.ok_or("unit_cost")?,
                revaluations: self.revaluations.clone().unwrap_or_default(),
            },
            currency: self.currency.ok_or("currency")?,
            opening: self.opening.ok_or("opening")?,
            opening_value: self.opening_value.ok_or("opening_value")?,
        })
    }
}
