//! A decision's last round: each request learns which of its keys are blocked after the commit.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use refold_protocol::{Document, Key, Name, Record, Status};

use super::prepared::Prepared;
use crate::needs::Mention;
use crate::request::Request;
use crate::tail::Tail;

/// The ids whose keys must be looked up. There are none while no key is blocked. Nor if the ids are taken to be
/// new: those name no stored key, and the commit refolds all that they do name.
pub(super) fn ids_to_look_up<'a>(requests: &'a [Request], prepared: &Prepared) -> Vec<&'a Name> {
    if prepared.blocked_keys == 0 || !prepared.assumed_new_ids.is_empty() {
        return Vec::new();
    }
    requests.iter().flat_map(ids).unique().collect()
}

fn ids<'a>(request: &Request<'a>) -> impl Iterator<Item = &'a Name> + use<'a> {
    request.input.records().map(|record| &record.id)
}

#[derive(Default)]
pub(super) struct BlockedKeys {
    /// The keys known to be blocked.
    known: HashSet<Key>,
    /// A document's write also concerns the stored lines that it lacks.
    named_by_document: HashMap<Name, BTreeSet<Key>>,
}

impl BlockedKeys {
    /// Takes note of keys as they stood before the commit.
    pub fn note(&mut self, tails: &[(Key, Tail)]) {
        for (key, tail) in tails {
            if tail.row.as_ref().is_some_and(|row| row.state.is_blocked()) {
                self.known.insert(key.clone());
            }
        }
    }

    pub fn note_documents(&mut self, stored: &[Document]) {
        for Document { header, lines } in stored {
            self.named_by_document.entry(header.id.clone()).or_default().extend(lines.iter().flat_map(Record::keys));
        }
    }

    /// Fills in the `blocked` of each accepted request. `refolded` says how the commit leaves a key.
    pub fn list(
        &mut self,
        requests: &[Request],
        stored: Vec<Mention>,
        refolded: &[(Key, Status)],
        prepared: &mut Prepared,
    ) {
        if prepared.blocked_keys == 0 {
            return;
        }
        self.known.extend(stored.iter().filter(|mention| mention.is_blocked).map(|mention| mention.key.clone()));
        for (key, status) in refolded {
            match status {
                Status::Blocked => self.known.insert(key.clone()),
                Status::Ready => self.known.remove(key),
            };
        }

        let mut named_by_id = HashMap::<&Name, BTreeSet<Key>>::default();
        for Mention { id, key, .. } in &stored {
            named_by_id.entry(id).or_default().insert(key.clone());
        }
        for (request, verdict) in requests.iter().zip(&prepared.verdicts) {
            for record in request.input.records().filter(|_| verdict.is_ok()) {
                named_by_id.entry(&record.id).or_default().extend(record.keys());
            }
        }
        for (request, verdict) in requests.iter().zip(&mut prepared.verdicts) {
            let Ok(accepted) = verdict else { continue };
            let patched = request.input.patches().map(|patch| &patch.key);
            let documents = request.input.documents().map(|incoming| &incoming.document.header.id);
            let replaced = documents.filter_map(|id| self.named_by_document.get(id)).flatten();
            let named = ids(request).unique().flat_map(|id| &named_by_id[id]);
            let named: BTreeSet<&Key> = named.chain(patched).chain(replaced).collect();
            accepted.blocked = named.into_iter().filter(|key| self.known.contains(key)).cloned().collect();
        }
    }
}
