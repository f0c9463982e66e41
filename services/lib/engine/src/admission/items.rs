//! Admitting the settings of items.

use std::collections::BTreeMap;

use foldhash::HashMap;
use refold_protocol::{Day, ItemPatch, ItemSettings, Name};

use super::{Admission, NewItemSettings, Terms};
use crate::request::Refusal;

impl Admission {
    /// Each patch comes with its place in the request.
    pub fn take_items<'a>(
        &mut self,
        patches: impl IntoIterator<Item = (usize, &'a ItemPatch)>,
        terms: Terms,
    ) -> Result<(), Refusal> {
        let of_group: HashMap<_, _> = self.item_settings.iter().map(|new| (&new.item, &new.settings)).collect();
        let current = |item: &Name| of_group.get(item).copied().or(self.item_logs[item].settings.as_ref());
        let mut patched: BTreeMap<&Name, ItemSettings> = BTreeMap::new();
        for (index, patch) in patches {
            let item = &patch.item;
            let absent = ItemSettings::default_in(self.valuation.ok_or(Refusal::ValuationOff)?);
            let settings = patched.entry(item).or_insert_with(|| current(item).cloned().unwrap_or(absent));
            let next = patch.applied_to(settings);
            if let Some(closed_through) = terms.rules.closed_through
                && let Some(field) = locked_field(settings, &next, self.item_logs[item].first_day, closed_through)
            {
                return Err(Refusal::ClosedItem { index, item: item.clone(), field, closed_through });
            }
            *settings = next;
        }
        patched.retain(|item, settings| current(item) != Some(settings));
        let new =
            |(item, settings): (&Name, _)| NewItemSettings { item: item.clone(), settings, request: terms.request };
        self.item_settings.extend(patched.into_iter().map(new));
        Ok(())
    }
}

/// The field that could change a locked day's value. An item that had no stock by then has none to change.
fn locked_field(
    before: &ItemSettings,
    after: &ItemSettings,
    first_day: Option<Day>,
    closed_through: Day,
) -> Option<&'static str> {
    let had_stock = first_day.is_some_and(|day| day <= closed_through);
    if had_stock && before.method != after.method {
        Some("method")
    } else if had_stock && before.unit_cost != after.unit_cost {
        Some("unit_cost")
    } else {
        before.revaluations_changed(after).any(|day| day <= closed_through).then_some("revaluations")
    }
}
