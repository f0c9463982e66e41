//! What is stored of an item: its row, and pages that cover the whole calendar between them, so that a lost one shows.
//!
//! A page starts with the pool as it stood before the page's first day. A fold can therefore begin at any page.

use refold_protocol::ItemState;
use refold_protocol::packed::{self, Damaged};

use super::sheet::{Item, Sheet};
use super::v1;
use crate::damage::Damage;
use crate::page::DamagedPage;
use crate::totals::Span;

#[derive(Clone, Debug, PartialEq)]
pub struct ItemRow(pub Vec<u8>);

#[derive(Clone, Debug, PartialEq)]
pub struct ItemPage {
    pub days: Span,
    pub bytes: Vec<u8>,
}

impl ItemRow {
    pub fn state(&self) -> Result<ItemState, Damage> {
        Ok(self.read()?.state)
    }

    pub(super) fn read(&self) -> Result<Item, Damage> {
        let item = match packed::open(&self.0) {
            Ok((v1::VERSION, body)) => packed::unpack(body).and_then(v1::Row::thaw),
            Ok((version, _)) => Err(Damaged::Version(version)),
            Err(cause) => Err(cause),
        };
        item.map_err(Damage::ItemRow)
    }
}

impl Item {
    pub fn pack(&self) -> ItemRow {
        ItemRow(packed::pack(v1::VERSION, &v1::Row::of(self)))
    }
}

impl ItemPage {
    pub(super) fn read(&self) -> Result<Sheet, Damage> {
        let sheet = match packed::open(&self.bytes) {
            Ok((v1::VERSION, body)) => packed::unpack(body).and_then(|page: v1::Page| page.thaw(self.days)),
            Ok((version, _)) => Err(Damaged::Version(version)),
            Err(cause) => Err(cause),
        };
        let sheet = sheet.map_err(|cause| DamagedPage { from: self.days.first, cause })?;
        sheet.check()?;
        Ok(sheet)
    }
}

impl Sheet {
    pub fn pack(&self) -> ItemPage {
        ItemPage { days: self.days, bytes: packed::pack(v1::VERSION, &v1::Page::of(self)) }
    }
}
