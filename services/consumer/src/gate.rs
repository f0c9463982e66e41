//! The version gate. A fact keeps its highest version, so repeated and reordered events come to the same row.
//!
//! `store::runs` is a shortcut past it for one case, and `tests/view.rs` holds the two to the same rows.

use refold_protocol::{
    Change, Commit, Day, DayValue, Event, FactKind, Instant, Invalid, ItemState, Key, KeyState, Name, Quantity,
    Revision,
};

/// Stands in for the day of a shortage, or of a key's or an item's state.
pub const NO_DAY: Day = Day::from_number(0);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct FactId {
    pub kind: FactKind,
    pub key: Key,
    pub day: Day,
}

/// What one version says about a fact.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Content {
    /// A tombstone.
    pub withdrawn: bool,
    pub close: Option<Quantity>,
    pub threshold: Option<Quantity>,
    pub state: Option<Box<KeyState>>,
    pub valued: Option<Valued>,
}

/// What is said of a whole item.
#[derive(Clone, Debug, PartialEq)]
pub enum Valued {
    Day(Box<DayValue>),
    Item(Box<ItemState>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Fact {
    pub version: Commit,
    pub content: Content,
    pub committed_at: Instant,
    pub cause: String,
    pub cause_id: Option<Name>,
    pub cause_revision: Option<Revision>,
    /// The second highest version seen, and its close. A withdrawn alert is shown with that close.
    pub earlier_version: Option<Commit>,
    pub earlier_close: Option<Quantity>,
}

/// One version of a fact has come with two contents.
#[derive(Debug, PartialEq)]
pub struct Contradiction;

impl Fact {
    pub fn of(event: Event) -> Result<(FactId, Self), Invalid> {
        use Change::*;
        let change = event.fields.change(event.kind)?;
        let day = change.day().unwrap_or(NO_DAY);
        let mut content = Content { withdrawn: event.kind.withdraws(), ..Content::default() };
        match change {
            BalanceStated(_, close) => content.close = Some(close),
            AlertRaised(_, figures)
            | AlertRestated(_, figures)
            | RecoveryStated(_, figures)
            | ShortageOpened(figures)
            | ShortageClosed(figures) => {
                content.close = Some(figures.close);
                content.threshold = figures.threshold;
            }
            KeyBlocked(state) | KeyUnblocked(state) | KeyStated(state) => content.state = Some(state),
            ValueStated(_, value) => content.valued = Some(Valued::Day(value)),
            ItemStated(state) => content.valued = Some(Valued::Item(state)),
            BalanceWithdrawn(_) | AlertWithdrawn(_) | RecoveryWithdrawn(_) | ValueWithdrawn(_) => {}
        }
        let Event { version, kind, item, location, committed_at, cause, .. } = event;
        let fact = Self {
            version,
            content,
            committed_at,
            cause: cause.kind.into_owned(),
            cause_id: cause.id,
            cause_revision: cause.revision,
            earlier_version: None,
            earlier_close: None,
        };
        let kind = kind.fact();
        let key = if kind.is_of_item() { Key::whole_item(item) } else { Key { item, location } };
        Ok((FactId { kind, key, day }, fact))
    }

    /// Takes in what another event says about the same fact. True if that changed anything.
    pub fn admit(&mut self, mut incoming: Self) -> Result<bool, Contradiction> {
        if incoming.version == self.version {
            return if incoming.content == self.content { Ok(false) } else { Err(Contradiction) };
        }
        if incoming.version > self.version {
            std::mem::swap(self, &mut incoming);
        }
        let is_runner_up = Some(incoming.version) > self.earlier_version;
        if is_runner_up {
            self.earlier_version = Some(incoming.version);
            self.earlier_close = incoming.content.close;
        }
        Ok(is_runner_up)
    }
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;
    use serde_json::json;

    use super::*;

    fn alert(version: Commit, kind: &str, close: i64) -> Fact {
        let event = json!({
            "sequence": version, "version": version, "type": kind, "item": "BOLT", "location": "main",
            "day": "2026-01-01", "close": close.to_string(), "threshold": "60",
            "committed_at": "2026-01-04T10:00:00Z", "cause": { "kind": "settings" },
        });
        Fact::of(serde_json::from_value(event).unwrap()).unwrap().1
    }

    #[test]
    fn any_order_and_repetition_leaves_the_highest_version_and_the_one_before() {
        let events = [
            alert(1, "alert.raised", 50),
            alert(2, "alert.restated", 40),
            alert(2, "alert.restated", 40),
            alert(5, "alert.withdrawn", 0),
        ];
        for order in events.iter().cloned().permutations(events.len()) {
            let fact = order.into_iter().reduce(|mut fact, next| fact.admit(next).map(|_| fact).unwrap()).unwrap();
            assert_eq!((fact.version, fact.content), (5, Content { withdrawn: true, ..Content::default() }));
            assert_eq!((fact.earlier_version, fact.earlier_close), (Some(2), Some(40.into())));
        }
    }

    #[test]
    fn only_news_changes_a_fact() {
        let mut fact = alert(3, "alert.raised", 50);
        let changed = [3, 4, 3, 2, 4].map(|version| fact.admit(alert(version, "alert.raised", 50)));
        assert_eq!(changed, [Ok(false), Ok(true), Ok(false), Ok(false), Ok(false)]);
    }

    #[test]
    fn one_version_with_other_figures_is_a_contradiction() {
        for other in [alert(3, "alert.raised", 51), alert(3, "alert.withdrawn", 50)] {
            assert_eq!(alert(3, "alert.raised", 50).admit(other), Err(Contradiction));
        }
    }
}
