//! Reads a setting that is a list with one entry for each of some days.

use super::{Cell, Draft, Elements, is_long_string};
use crate::{Day, FieldError, Invalid, Settings};

pub const MAX_ENTRIES: usize = Settings::MAX_CHANGES;
/// Of one entry.
const FAULTS_NAMED: usize = 4;

pub trait Entry: Sized {
    const SHAPE: &str;

    fn too_many() -> Invalid;
    fn read(draft: Draft) -> Result<Self, Vec<FieldError>>;
    fn day(&self) -> Day;
}

impl Draft<'_> {
    /// Sorted by day. `None` when the field is absent, null or refused.
    pub(super) fn dated_list<T: Entry>(&mut self, field: &str) -> Option<Vec<T>> {
        let list = match &self.take(field)? {
            Cell::Text(json) => read_list(json),
            Cell::Json(json) => read_list(json),
        };
        list.map_err(|invalid| self.refuse(field, invalid)).ok()?
    }
}

fn read_list<T: Entry>(json: &str) -> Result<Option<Vec<T>>, Invalid> {
    let not_a_list = || Invalid::new("wrong_type", format!("must be a list of {}", T::SHAPE));
    if is_long_string(json) {
        return Err(not_a_list());
    }
    let list: Option<Elements<MAX_ENTRIES>> = serde_json::from_str(json).map_err(|_| not_a_list())?;
    let Some(Elements(texts)) = list else { return Ok(None) };
    if texts.len() > MAX_ENTRIES {
        return Err(T::too_many());
    }
    let mut entries = Vec::with_capacity(texts.len());
    for (place, text) in texts.iter().enumerate() {
        let entry = Draft::from_json(text.get()).map_err(|error| vec![error]).and_then(T::read);
        entries.push(entry.map_err(|errors| {
            let faults: Vec<_> =
                errors.iter().take(FAULTS_NAMED).map(|error| format!("{}: {}", error.field, error.detail)).collect();
            Invalid::new("invalid_change", format!("entry {place}: {}", faults.join("; ")))
        })?);
    }
    entries.sort_by_key(T::day);
    match entries.windows(2).find(|pair| pair[0].day() == pair[1].day()) {
        Some(pair) => Err(Invalid::new("repeated_day", format!("{} appears twice", pair[0].day()))),
        None => Ok(Some(entries)),
    }
}
