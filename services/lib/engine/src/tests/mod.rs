//! The engine as a whole: against the oracle, and against values worked out by hand.

mod properties;
mod repairs;
mod rules;

use refold_protocol::{Day, Draft, Incoming, Key, KeyChanges, MissingRevision, Name, SettingsPatch, Zone};

use crate::{Input, Memory, Rules};

fn day(text: &str) -> Day {
    text.parse().unwrap()
}

fn key(location: &str) -> Key {
    Key { item: Name::stored("BOLT"), location: Name::stored(location) }
}

/// `id revision type location occurred_at quantity [to_location]`, with `auto` for no revision.
fn record(words: &str) -> Incoming {
    let mut draft = Draft::default();
    draft.push("item", "BOLT");
    let fields = ["id", "revision", "type", "location", "occurred_at", "quantity", "to_location"];
    fields
        .into_iter()
        .zip(words.split(' '))
        .filter(|(_, word)| *word != "auto")
        .for_each(|(field, word)| draft.push(field, word));
    draft.into_record(&Zone::UTC, MissingRevision::Auto).unwrap()
}

fn records(lines: &[&str]) -> Input {
    Input::Records(lines.iter().map(|line| record(line)).collect())
}

fn patch(location: &str, fields: &str) -> SettingsPatch {
    Draft::from_json(&format!(r#"{{"item":"BOLT","location":"{location}"{fields}}}"#)).unwrap().into_settings().unwrap()
}

fn settings(fields: &str) -> Input {
    Input::Settings(vec![patch("main", fields)])
}

fn commit(ledger: &mut Memory, input: Input) -> Vec<KeyChanges> {
    let (replies, changes) = ledger.write(&[input], Rules::default());
    assert!(replies[0].is_ok(), "{replies:?}");
    changes
}
