//! A decision's last round: each request learns which of its keys are blocked after the commit.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use refold_protocol::{Key, Name, Status};

use super::prepared::Prepared;
use crate::needs::Mention;
use crate::request::Request;
use crate::tail::Tail;

/// The ids whose keys must be looked up. There are none while no key is blocked.
pub(super) fn ids_to_look_up<'a>(requests: &'a [Request], prepared: &Prepared) -> Vec<&'a Name> {
    if prepared.blocked_keys == 0 {
        return Vec::new();
    }
    requests.iter().flat_map(ids).unique().collect()
}

fn ids<'a>(request: &Request<'a>) -> impl Iterator<Item = &'a Name> + use<'a> {
    request.input.records().map(|record| &record.id)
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
            for record in request.input.records().filter(|_| verdict.is_ok()) {
                named_by_id.entry(&record.id).or_default().extend(record.keys());
            }
        }
        for (request, verdict) in requests.iter().zip(&mut prepared.verdicts) {
            let Ok(accepted) = verdict else { continue };
            let patched = request.input.patches().map(|patch| &patch.key);
            let named: BTreeSet<&Key> = ids(request).unique().flat_map(|id| &named_by_id[id]).chain(patched).collect();
            accepted.blocked = named.into_iter().filter(|key| self.0.contains(key)).cloned().collect();
        }
    }
}
