//! Short ways to write input, to commit it, and to look at what came of it.

use itertools::Itertools;
use refold_protocol::{
    Cause, Change, Day, Draft, Incoming, Key, KeyChanges, MAX_FACTS, Method, MissingRevision, Name, SettingsPatch,
    Valuation, Zone,
};

use crate::memory::decide;
use crate::{Abort, Context, Depth, Input, Memory, Missing, Prepared, Request, Rerun, Rules};

pub fn day(text: &str) -> Day {
    text.parse().unwrap()
}

pub fn key(location: &str) -> Key {
    Key { item: Name::stored("BOLT"), location: Name::stored(location) }
}

/// `id revision type location occurred_at quantity [to_location]`, with `auto` for no revision. `field=text` adds any.
pub fn record(words: &str) -> Incoming {
    let mut draft = Draft::default();
    draft.push("item", "BOLT");
    let fields = ["id", "revision", "type", "location", "occurred_at", "quantity", "to_location"];
    for (field, word) in fields.into_iter().zip(words.split(' ')).filter(|(_, word)| *word != "auto") {
        let (field, word) = word.split_once('=').unwrap_or((field, word));
        draft.push(field, word);
    }
    draft.into_record(&Zone::UTC, MissingRevision::Auto).unwrap()
}

pub fn records(lines: &[impl AsRef<str>]) -> Input {
    Input::Records(lines.iter().map(|line| record(line.as_ref())).collect())
}

pub fn patch(location: &str, fields: &str) -> SettingsPatch {
    Draft::from_json(&format!(r#"{{"item":"BOLT","location":"{location}"{fields}}}"#)).unwrap().into_settings().unwrap()
}

pub fn settings(fields: &str) -> Input {
    Input::Settings(vec![patch("main", fields)])
}

pub fn item_settings(fields: &str) -> Input {
    Input::Items(vec![Draft::from_json(&format!(r#"{{"item":"BOLT"{fields}}}"#)).unwrap().into_item().unwrap()])
}

pub fn euros(method: Method) -> Valuation {
    Valuation { currency: "EUR".parse().unwrap(), decimals: 2, method }
}

pub fn rerun(depth: Depth, from: Option<&str>) -> Input {
    Input::Rerun(Rerun { id: 7, key: key("main"), from: from.map_or(Day::FIRST, day), depth })
}

pub fn request(input: &Input) -> Request<'_> {
    Request { input, rules: Rules::default(), precondition: None, invalid: Vec::new() }
}

pub fn commit(ledger: &mut Memory, input: Input) -> Vec<KeyChanges> {
    let (replies, changes) = ledger.write(&[input], Rules::default());
    assert!(replies[0].is_ok(), "{replies:?}");
    changes
}

/// A ledger with one commit for each line.
pub fn ledger(lines: &[&str]) -> Memory {
    let mut ledger = Memory::default();
    for line in lines {
        commit(&mut ledger, records(&[line]));
    }
    ledger
}

/// The closes at main, by its pages.
pub fn closes(ledger: &Memory) -> String {
    ledger.facts()[&key("main")].timeline.balances.iter().map(|(_, close)| close).join(" ")
}

/// Each event as `type month-day`, with its cause if asked.
pub fn describe(changes: &[KeyChanges], with_causes: bool) -> Vec<String> {
    let event = |of: &KeyChanges, change: &Change| {
        let day = change.day().map(|day| day.to_string()[5..].to_owned());
        let cause = with_causes.then(|| match &of.cause {
            Cause::Movement { id, revision } => format!("{id}/{revision}"),
            Cause::Settings => "settings".to_owned(),
            Cause::Rerun { id } => format!("rerun {id}"),
        });
        [Some(change.event_type().to_string()), day, cause].into_iter().flatten().join(" ")
    };
    changes.iter().flat_map(|of| of.changes.iter().map(move |change| event(of, change))).collect()
}

/// How the store behaves during one commit.
#[derive(Clone, Copy)]
pub struct Trial {
    pub max_facts: usize,
    pub missing: Missing,
    pub lacks_events: bool,
}

impl Default for Trial {
    fn default() -> Self {
        Self { max_facts: MAX_FACTS, missing: Missing::default(), lacks_events: false }
    }
}

pub struct Tried {
    pub prepared: Prepared,
    pub events: Vec<String>,
    /// What each round loaded, for the rounds that loaded anything.
    pub reads: Vec<String>,
}

impl Trial {
    pub fn run(self, ledger: &mut Memory, input: Input) -> Result<Tried, Abort> {
        let mut reads = Vec::new();
        let context = Context { max_facts: self.max_facts, ..ledger.context() };
        let prepared = decide(&[request(&input)], context, |needs| {
            let pages = needs.tails.iter().map(|(_, count)| format!("{count} pages"));
            let legs = needs.legs.iter().map(|(_, span)| format!("legs {} to {}", span.first, span.last));
            let conflicts = needs.conflicts.iter().map(|wanted| format!("{} conflicts", wanted.limit));
            let item_pages = needs.item_tails.iter().map(|wanted| format!("{} item pages", wanted.count));
            let flags = [
                (!needs.item_histories.is_empty(), "item history"),
                (!needs.histories.is_empty(), "history"),
                (!needs.mentions.is_empty(), "mentions"),
                (needs.census, "census"),
            ];
            let flags = flags.into_iter().filter(|(is_set, _)| *is_set).map(|(_, name)| name.to_owned());
            let round = pages.chain(legs).chain(conflicts).chain(item_pages).chain(flags).join(", ");
            reads.extend((!round.is_empty()).then_some(round));

            let mut loaded = ledger.load(needs);
            if needs.census {
                loaded.census = self.missing;
            }
            for (_, history) in &mut loaded.histories {
                history.lacks_events = self.lacks_events;
            }
            loaded
        })?;
        let events = describe(&ledger.store(&prepared), false);
        Ok(Tried { prepared, events, reads })
    }
}

pub fn attempt(ledger: &mut Memory, input: Input) -> Result<Tried, Abort> {
    Trial::default().run(ledger, input)
}
