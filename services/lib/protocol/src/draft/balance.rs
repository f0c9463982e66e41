//! Reads a draft as one row of another system's balances.

use super::{Draft, Takes};
use crate::{FieldError, Key, Quantity};

impl Draft<'_> {
    pub const BALANCE_FIELDS: [&'static str; 3] = ["item", "location", "quantity"];

    pub fn into_balance(mut self) -> Result<(Key, Quantity), Vec<FieldError>> {
        let item = self.required("item", Takes::String, str::parse);
        let location = self.required("location", Takes::String, str::parse);
        let quantity = self.required("quantity", Takes::Either, Quantity::input);
        let key = item.zip(location).map(|(item, location)| Key { item, location });
        self.finish(&Self::BALANCE_FIELDS, key.zip(quantity))
    }
}
