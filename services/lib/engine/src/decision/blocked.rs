//! A decision's last round: each request learns which of its keys are blocked after the commit.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use refold_protocol::{Key, Name, Status};

use super::prepared::Prepared;
use crate::needs::Mention;
use crate::request::{Input, Request};
use crate::tail::Tail;

/// The ids whose keys must be looked up. There are none while no key is blocked.
pub(super) fn ids_to_look_up<'a>(requests: &'a [Request], prepared: &Prepared) -> Vec<&'a Name> {
    if prepared.blocked_keys == 0 {
        return Vec::new();
    }
    requests.iter().flat_map(ids).unique().collect()
}

fn ids<'a>(request: &Request<'a>) -> Vec<&'a Name> {
    match request.input {
        Input::Records(records) => records.iter().map(|incoming| &incoming.record.id).collect(),
        _ => Vec::new(),
    }
}

/// The keys known to be blocked.
#[derive(Default)]
pub(super) struct BlockedKeys(HashSet<Key>);

impl BlockedKeys {
    /// Takes note of keys as they stood before the commit.
    pub fn note(&mut self, tails: &[(Key, Tail)]) {
        for (key, tail) in tails {
            if tail.row.as_ref().is_some_and(|row| row.state.is_blocked()) {
                self.0.insert(key.clone());
            }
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
        self.0.extend(stored.iter().filter(|mention| mention.is_blocked).map(|mention| mention.key.clone()));
        for (key, status) in refolded {
            match status {
                Status::Blocked => self.0.insert(key.clone()),
                Status::Ready => self.0.remove(key),
            };
        }

        let mut named_by_id = HashMap::<&Name, BTreeSet<Key>>::default();
        for Mention { id, key, .. } in &stored {
            named_by_id.entry(id).or_default().insert(key.clone());
        }
        for (request, verdict) in requests.iter().zip(&prepared.verdicts) {
            if let (Input::Records(records), Ok(_)) = (request.input, verdict) {
                for incoming in records {
                    named_by_id.entry(&incoming.record.id).or_default().extend(incoming.record.keys());
                }
            }
        }

        for (request, verdict) in requests.iter().zip(&mut prepared.verdicts) {
            let Ok(accepted) = verdict else { continue };
            let named: BTreeSet<&Key> = match request.input {
                Input::Settings(patches) => patches.iter().map(|patch| &patch.key).collect(),
                _ => ids(request).into_iter().unique().flat_map(|id| &named_by_id[id]).collect(),
            };
            accepted.blocked = named.into_iter().filter(|key| self.0.contains(key)).cloned().collect();
        }
    }
}
