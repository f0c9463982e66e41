//! Reads a draft as a key's settings.

use serde::Serialize;
use utoipa::openapi::{ObjectBuilder, OneOfBuilder, RefOr, Schema, Type};
use utoipa::{PartialSchema, ToSchema};

use super::{Draft, Takes, dated};
use crate::{Day, FieldError, Invalid, Key, Name, Quantity, Settings, SettingsPatch, ThresholdChange};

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
        let threshold_changes = self.dated_list::<ThresholdChange>("threshold_changes");
        let key = item.zip(location).map(|(item, location)| Key { item, location });
        let patch = key.map(|key| SettingsPatch { key, opening, threshold, threshold_from, threshold_changes });
        self.finish(&Self::SETTINGS_FIELDS, patch)
    }
}

impl dated::Entry for ThresholdChange {
    const SHAPE: &str = r#"{"from", "threshold"}"#;

    fn too_many() -> Invalid {
        Settings::too_many_changes()
    }

    fn read(mut draft: Draft) -> Result<Self, Vec<FieldError>> {
        let from = draft.required("from", Takes::String, Day::input);
        let threshold = draft.nullable("threshold", Takes::Either, Quantity::input);
        if threshold.is_none() {
            draft.refuse("threshold", Invalid::new("required", "is required; null means none"));
        }
        let change = from.zip(threshold).map(|(from, threshold)| Self { from, threshold });
        draft.finish(&["from", "threshold"], change)
    }

    fn day(&self) -> Day {
        self.from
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
