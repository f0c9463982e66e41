//! The layers between a pool's oldest and its newest. Each is stored once, and read back only when its turn comes.

use std::collections::VecDeque;

use refold_protocol::Day;

use super::money::Layer;
use super::stop::Stop;
use crate::damage::Damage;

/// The nth layer that a day put on the shelf.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Place {
    pub day: Day,
    pub nth: usize,
}

/// The pages in which earlier days have left their layers.
pub(super) trait Shelves {
    /// The last day of the page that has `day`, and all that the page's days have shelved.
    fn shelved_around(&self, day: Day) -> Result<(Day, Vec<(Place, Layer)>), Stop>;
}

pub(super) struct Shelf<'a> {
    pages: &'a dyn Shelves,
    /// The first day of the fold. What earlier days shelved is in their pages.
    start: Day,
    /// Where the part of that begins which is still to be read.
    unread: Option<Place>,
    stored: VecDeque<(Place, Layer)>,
    /// From the fold's own days.
    fresh: VecDeque<(Place, Layer)>,
    today: Vec<Layer>,
    /// The last day of each page that was read.
    pub pages_read: Vec<Day>,
}

impl<'a> Shelf<'a> {
    pub fn new(pages: &'a dyn Shelves, start: Day, first: Option<Place>) -> Self {
        Self {
            pages,
            start,
            unread: first,
            stored: VecDeque::new(),
            fresh: VecDeque::new(),
            today: Vec::new(),
            pages_read: Vec::new(),
        }
    }

    pub fn put(&mut self, day: Day, layer: Layer) -> Place {
        let place = Place { day, nth: self.today.len() };
        self.today.push(layer);
        self.fresh.push_back((place, layer));
        place
    }

    /// The first layer, and the place after it.
    pub fn take(&mut self, day: Day) -> Result<(Place, Layer), Stop> {
        while self.stored.is_empty()
            && let Some(first) = self.unread.filter(|first| first.day < self.start)
        {
            self.read_page(first)?;
        }
        let (place, layer) = self.stored.pop_front().or_else(|| self.fresh.pop_front()).ok_or(Damage::Values(day))?;
        Ok((Place { nth: place.nth + 1, ..place }, layer))
    }

    fn read_page(&mut self, first: Place) -> Result<(), Stop> {
        let (last_day, layers) = self.pages.shelved_around(first.day)?;
        self.stored.extend(layers.into_iter().filter(|(place, _)| *place >= first));
        self.unread = Some(Place { day: last_day.plus(1), nth: 0 });
        self.pages_read.push(last_day);
        Ok(())
    }

    pub fn clear(&mut self) {
        self.unread = None;
        self.stored.clear();
        self.fresh.clear();
    }

    /// All that the day has put on the shelf, whether or not it is still there.
    pub fn end_day(&mut self) -> Vec<Layer> {
        std::mem::take(&mut self.today)
    }
}
