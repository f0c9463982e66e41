//! Admitting settings.

use std::collections::BTreeMap;

use refold_protocol::{FieldError, Key, Settings, SettingsPatch};

use super::{Admission, NewSettings, Terms};
use crate::request::Refusal;
use crate::work::first_day_changed;

impl Admission {
    /// Each patch comes with its place in the request.
    pub fn take_settings<'a>(
        &mut self,
        patches: impl IntoIterator<Item = (usize, &'a SettingsPatch)>,
        terms: Terms,
    ) -> Result<(), Refusal> {
        let mut patched: BTreeMap<&Key, Settings> = BTreeMap::new();
        for (index, patch) in patches {
            let key = &patch.key;
            let current = || self.current_settings.get(key).cloned().unwrap_or_default();
            let settings = patched.entry(key).or_insert_with(current);
            let next = patch
                .applied_to(settings)
                .map_err(|invalid| Refusal::Invalid(FieldError { index, ..invalid.in_field("threshold_from") }))?;
            if let Some(closed_through) = terms.rules.closed_through
                && first_day_changed(settings, &next).is_some_and(|day| day <= closed_through)
            {
                return Err(Refusal::ClosedSettings { index, key: key.clone(), closed_through });
            }
            self.guard.set_up(index, patch);
            *settings = next;
        }
        for (key, settings) in patched {
            if self.current_settings.get(key) != Some(&settings) {
                let replaced = self.current_settings.insert(key.clone(), settings.clone());
                self.replaced_settings.push((key.clone(), replaced));
                self.settings.push(NewSettings { key: key.clone(), settings, request: terms.request });
            }
        }
        Ok(())
    }
}
