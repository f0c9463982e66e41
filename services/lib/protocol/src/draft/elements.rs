//! Splits a JSON array without parsing its elements.

use std::fmt;

use serde::de::{IgnoredAny, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

/// It keeps no more than `MAX` + 1, which shows that there are too many. So `[0,0,…]` costs no memory.
pub struct Elements<'a, const MAX: usize>(pub Vec<&'a RawValue>);

impl<'de, const MAX: usize> Deserialize<'de> for Elements<'de, MAX> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_seq(Self(Vec::new()))
    }
}

impl<'de, const MAX: usize> Visitor<'de> for Elements<'de, MAX> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an array")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut elements: A) -> Result<Self, A::Error> {
        while self.0.len() <= MAX {
            let Some(element) = elements.next_element()? else { return Ok(self) };
            self.0.push(element);
        }
        while elements.next_element::<IgnoredAny>()?.is_some() {}
        Ok(self)
    }
}
