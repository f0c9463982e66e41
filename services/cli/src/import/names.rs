//! The keys that the files name: how many are new, and which are spelt almost like another.

use std::collections::{BTreeMap, HashSet};

use itertools::Itertools;
use refold_api::ServiceName::Ingest;
use refold_api::ingest::ItemSummary;
use refold_protocol::{Key, Name};
use refold_tabular::{Doubt, DoubtKind};

use super::Import;
use super::doubts::Examples;
use super::report::Report;
use super::target::Target;
use crate::show::count;

#[derive(Default)]
pub struct Names {
    keys: HashSet<Key>,
}

/// For each field and likeness, its spellings, and whether the ledger has each.
type Spellings = BTreeMap<(&'static str, String), BTreeMap<Name, bool>>;

impl Names {
    pub fn add(&mut self, key: Key) {
        self.keys.insert(key);
    }

    pub async fn compare(
        mut self,
        import: &Import,
        target: Option<&Target>,
        report: &mut Report,
    ) -> anyhow::Result<()> {
        let keys = self.keys.len();
        let mut spellings = Spellings::new();
        for (field, name) in self.keys.iter().flat_map(fields) {
            spellings.entry((field, likeness(name))).or_default().insert(name.clone(), false);
        }
        if let Some(Target { client, .. }) = target.filter(|target| target.ledger.commit > 0) {
            let mut note_stored = |key: Key| {
                self.keys.remove(&key);
                for (field, name) in fields(&key) {
                    spellings.entry((field, likeness(name))).and_modify(|alike| _ = alike.insert(name.clone(), true));
                }
                anyhow::Ok(())
            };
            if import.items {
                let items = client.get(Ingest, "/items");
                items.each(|stored: ItemSummary| note_stored(Key::whole_item(stored.item))).await?;
            } else {
                client.get(Ingest, "/keys").each(note_stored).await?;
            }
        }
        if let Some(figures) = &mut report.figures {
            figures.keys = keys;
            figures.new_keys = target.map(|_| self.keys.len());
        }
        report.doubts.extend(doubt(&spellings));
        Ok(())
    }
}

fn fields(key: &Key) -> [(&'static str, &Name); 2] {
    [("item", &key.item), ("location", &key.location)]
}

/// A name without what a reader would not see, or a spreadsheet adds.
pub fn likeness(name: &Name) -> String {
    let is_invisible = |c: &char| matches!(c, '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{206f}' | '\u{fe0f}' | '\u{feff}');
    let visible: String = name.as_str().chars().filter(|c| !is_invisible(c)).collect();
    let bare = visible.trim_start_matches(['\'', '’', '‘', '`']);
    let whole = bare.strip_suffix(".0").filter(|digits| digits.bytes().all(|byte| byte.is_ascii_digit()));
    whole.unwrap_or(bare).split_whitespace().join(" ").to_lowercase()
}

/// Spellings that the ledger has all of were settled before.
fn doubt(spellings: &Spellings) -> Option<Doubt> {
    let mut examples = Examples::default();
    let mut advice = None;
    for ((field, _), alike) in spellings {
        let Some((new, _)) = alike.iter().rev().find(|(_, is_stored)| !**is_stored) else { continue };
        let Some((other, _)) = alike.iter().filter(|(name, _)| *name != new).max_by_key(|(_, is_stored)| **is_stored)
        else {
            continue;
        };
        let spelt =
            |(name, is_stored): (&Name, &bool)| format!("{name:?}{}", if *is_stored { " in the ledger" } else { "" });
        examples.add(|| format!("{field} {}", alike.iter().take(5).map(spelt).join(" and ")));
        let map = |field| format!("--map {}", shlex::try_quote(&format!("{field}:{new}={other}")).unwrap_or_default());
        advice.get_or_insert_with(|| match *field {
            "location" => format!("{} {}", map("location"), map("to_location")),
            _ => map("item"),
        });
    }
    let cause = format!(
        "{} spelt alike, but for case, an invisible character, a space or an apostrophe; each spelling is a key of its own",
        count(examples.count, "name"),
    );
    examples.into_doubt(DoubtKind::AlikeNames, cause, format!("make them one, as with {}", advice?))
}
