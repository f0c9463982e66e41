//! Reads a draft as a key's settings.

use serde::Serialize;
use utoipa::openapi::{ObjectBuilder, OneOfBuilder, RefOr, Schema, Type};
use utoipa::{PartialSchema, ToSchema};

use super::{Cell, Draft, Elements, Takes, is_long_string};
use crate::{Day, FieldError, Invalid, Key, Name, Quantity, Settings, SettingsPatch, ThresholdChange};

/// Of one threshold change.
const FAULTS_NAMED: usize = 4;

impl Draft<'_> {
    pub const SETTINGS_FIELDS: [&'static str; 6] =
        ["item", "location", "opening", "threshold", "threshold_from", "threshold_changes"];

    pub fn into_settings(mut self) -> Result<SettingsPatch, Vec<FieldError>> {
        let item = self.required("item", Takes::String, str::parse);
        let location = self.required("location", Takes::String, str::parse);
        let opening = self.optional("opening", Takes::Either, Quantity::input);
        let threshold = self.nullable("threshold", Takes::Either, Quantity::input);
        let threshold_from = self.optional("threshold_from", Takes::String, Day::input);
        if threshold_from.is_some() && threshold.is_none() {
            self.refuse("threshold", Invalid::new("required", "is required with threshold_from; null means none"));
        }
        let threshold_changes = self.take("threshold_changes").and_then(|cell| {
            let changes = match &cell {
                Cell::Text(json) => threshold_changes(json),
                Cell::Json(json) => threshold_changes(json),
            };
            changes.map_err(|invalid| self.refuse("threshold_changes", invalid)).ok()?
        });
        let key = item.zip(location).map(|(item, location)| Key { item, location });
        let patch = key.map(|key| SettingsPatch { key, opening, threshold, threshold_from, threshold_changes });
        self.finish(&Self::SETTINGS_FIELDS, patch)
    }

    fn into_threshold_change(mut self) -> Result<ThresholdChange, Vec<FieldError>> {
        let from = self.required("from", Takes::String, Day::input);
        let threshold = self.nullable("threshold", Takes::Either, Quantity::input);
        if threshold.is_none() {
            self.refuse("threshold", Invalid::new("required", "is required; null means none"));
        }
        let change = from.zip(threshold).map(|(from, threshold)| ThresholdChange { from, threshold });
        self.finish(&["from", "threshold"], change)
    }
}

fn threshold_changes(json: &str) -> Result<Option<Vec<ThresholdChange>>, Invalid> {
    let not_a_list = || Invalid::new("wrong_type", r#"must be a list of {"from", "threshold"}"#);
    if is_long_string(json) {
        return Err(not_a_list());
    }
    let list: Option<Elements<{ Settings::MAX_CHANGES }>> = serde_json::from_str(json).map_err(|_| not_a_list())?;
    let Some(Elements(entries)) = list else { return Ok(None) };
    if entries.len() > Settings::MAX_CHANGES {
        return Err(Settings::too_many_changes());
    }
    let mut changes = Vec::with_capacity(entries.len());
    for (place, entry) in entries.iter().enumerate() {
        let change = Draft::from_json(entry.get()).map_err(|error| vec![error]).and_then(Draft::into_threshold_change);
        changes.push(change.map_err(|errors| {
            let faults: Vec<_> =
                errors.iter().take(FAULTS_NAMED).map(|error| format!("{}: {}", error.field, error.detail)).collect();
            Invalid::new("invalid_change", format!("entry {place}: {}", faults.join("; ")))
        })?);
    }
    changes.sort_by_key(|change| change.from);
    match changes.windows(2).find(|pair| pair[0].from == pair[1].from) {
        Some(pair) => Err(Invalid::new("repeated_day", format!("{} appears twice", pair[0].from))),
        None => Ok(Some(changes)),
    }
}

/// Settings for one key. An omitted setting stays.
#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct SettingsInput {
    pub item: Name,
    pub location: Name,
    /// The stock before all history.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<QuantityInput>)]
    pub opening: Option<Quantity>,
    /// Null means none. Alone, it corrects the past; with `threshold_from` it holds from that day.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<QuantityInput>)]
    pub threshold: Option<Option<Quantity>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub threshold_from: Option<Day>,
    /// Replaces the whole list. At most 1,000, on distinct days.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub threshold_changes: Option<Vec<ThresholdChange>>,
}

impl From<SettingsPatch> for SettingsInput {
    fn from(SettingsPatch { key, opening, threshold, threshold_from, threshold_changes }: SettingsPatch) -> Self {
        Self { item: key.item, location: key.location, opening, threshold, threshold_from, threshold_changes }
    }
}

/// The schema of a quantity in a request, where a JSON number will do too.
pub(super) struct QuantityInput;

impl PartialSchema for QuantityInput {
    fn schema() -> RefOr<Schema> {
        let forms = [Type::String, Type::Number].map(|form| ObjectBuilder::new().schema_type(form));
        let about = "An exact decimal with at most 9 places and a magnitude below 10^15, as a string or a number.";
        forms.into_iter().fold(OneOfBuilder::new(), OneOfBuilder::item).description(Some(about)).into()
    }
}

impl ToSchema for QuantityInput {}
