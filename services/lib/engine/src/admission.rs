//! Judges a group's requests one by one. A refused request leaves no trace, so the rest need no second look.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::{HashMap, HashMapExt};
use refold_protocol::{Day, FieldError, Incoming, Key, Name, Outcome, Record, Revision, Settings, SettingsPatch};

use crate::authority::Revisions;
use crate::work::{Work, first_day_changed, movement_work};

/// What one request asks the ledger to store.
#[derive(Clone, Debug)]
pub enum Input {
    Records(Vec<Incoming>),
    Settings(Vec<SettingsPatch>),
}

/// What a request may not do.
#[derive(Clone, Copy, Debug, Default)]
pub struct Rules {
    pub reject_conflicts: bool,
    pub closed_through: Option<Day>,
}

/// Why a whole request was turned down. `index` is the place of the record or the settings at fault.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Refusal {
    #[error("revision {revision} of {id:?} is already stored with other content")]
    Conflict { index: usize, id: Name, revision: Revision },
    #[error("movement {id:?} would change {day}, and the ledger is closed through {closed_through}")]
    ClosedMovement { index: usize, id: Name, day: Day, closed_through: Day },
    #[error("the settings of {key} would change days up to {closed_through}, through which the ledger is closed")]
    ClosedSettings { index: usize, key: Key, closed_through: Day },
    #[error("{id:?} is at the highest possible revision")]
    LastRevision { index: usize, id: Name },
    #[error("{}", .0.detail)]
    Invalid(FieldError),
}

/// What became of one record.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Judged {
    pub revision: Revision,
    pub outcome: Outcome,
}

#[derive(Debug)]
pub struct NewRecord {
    pub record: Arc<Record>,
    /// How many other contents its id and revision already had.
    pub variant: usize,
    /// The caller's number for the request that brought it.
    pub request: usize,
}

/// A key's complete settings after a request changed them.
#[derive(Debug)]
pub struct NewSettings {
    pub key: Key,
    pub settings: Settings,
    pub request: usize,
}

/// All that a group adds to the ledger.
#[derive(Debug)]
pub struct Admitted {
    pub records: Vec<NewRecord>,
    pub settings: Vec<NewSettings>,
    pub work: BTreeMap<Key, Work>,
}

#[derive(Debug, Default)]
pub struct Admission {
    stored: HashMap<Name, Revisions>,
    revised: HashMap<Name, Revisions>,
    records: Vec<NewRecord>,
    stored_settings: HashMap<Key, Settings>,
    patched: HashMap<Key, Settings>,
    settings: Vec<NewSettings>,
}

impl Admission {
    /// Starts from the stored settings of every key to be patched, and the stored records of every id to be sent:
    /// at least its highest revision and the revisions that the requests name.
    pub fn new(records: impl IntoIterator<Item = Record>, settings: impl IntoIterator<Item = (Key, Settings)>) -> Self {
        let mut admission = Self { stored_settings: settings.into_iter().collect(), ..Self::default() };
        for record in records {
            admission.stored.entry(record.id.clone()).or_default().insert(Arc::new(record));
        }
        admission
    }

    /// Takes a request whole or not at all. Settings have no outcomes.
    pub fn admit(&mut self, request: usize, input: &Input, rules: Rules) -> Result<Vec<Judged>, Refusal> {
        match input {
            Input::Records(records) => {
                let earlier = self.records.len();
                self.admit_records(request, records, rules).inspect_err(|_| self.take_back_from(earlier))
            }
            Input::Settings(patches) => self.admit_settings(request, patches, rules).map(|()| Vec::new()),
        }
    }

    fn admit_records(&mut self, request: usize, input: &[Incoming], rules: Rules) -> Result<Vec<Judged>, Refusal> {
        self.revised.reserve(input.len());
        self.records.reserve(input.len());
        let mut judged = Vec::with_capacity(input.len());
        for (index, incoming) in input.iter().enumerate() {
            let id = &incoming.record.id;
            let known = || self.stored.get(id).cloned().unwrap_or_default();
            let revisions = self.revised.entry(id.clone()).or_insert_with(known);
            let revision =
                revision_of(incoming, revisions).ok_or_else(|| Refusal::LastRevision { index, id: id.clone() })?;
            let record = Record { revision, ..incoming.record.clone() };
            let outcome = revisions.judge(&record);
            if matches!(outcome, Outcome::Applied | Outcome::Conflict)
                && let Some(closed_through) = rules.closed_through
                && let Some(day) = earliest_day_changed(revisions, &record).filter(|&day| day <= closed_through)
            {
                return Err(Refusal::ClosedMovement { index, id: record.id, day, closed_through });
            }
            if outcome != Outcome::Duplicate {
                let record = Arc::new(record);
                self.records.push(NewRecord { record: record.clone(), variant: revisions.at(revision).len(), request });
                revisions.insert(record);
            }
            judged.push(Judged { revision, outcome });
        }
        if rules.reject_conflicts {
            // A conflict that a later record of the same request settles blocks nothing.
            for (index, (Incoming { record, .. }, &Judged { revision, outcome })) in
                input.iter().zip(&judged).enumerate()
            {
                if outcome == Outcome::Conflict && self.revised[&record.id].highest() == Some(revision) {
                    return Err(Refusal::Conflict { index, id: record.id.clone(), revision });
                }
            }
        }
        Ok(judged)
    }

    fn take_back_from(&mut self, place: usize) {
        for NewRecord { record, .. } in self.records.drain(place..) {
            self.revised.entry(record.id.clone()).and_modify(|revisions| revisions.remove(&record));
        }
    }

    fn admit_settings(&mut self, request: usize, patches: &[SettingsPatch], rules: Rules) -> Result<(), Refusal> {
        let known = |key| self.patched.get(key).or_else(|| self.stored_settings.get(key));
        let mut patched: BTreeMap<&Key, Settings> = BTreeMap::new();
        for (index, patch) in patches.iter().enumerate() {
            let key = &patch.key;
            let settings = patched.entry(key).or_insert_with(|| known(key).cloned().unwrap_or_default());
            let next = (patch.applied_to(settings))
                .map_err(|invalid| Refusal::Invalid(FieldError { index, ..invalid.in_field("threshold_from") }))?;
            if let Some(closed_through) = rules.closed_through
                && first_day_changed(settings, &next).is_some_and(|day| day <= closed_through)
            {
                return Err(Refusal::ClosedSettings { index, key: key.clone(), closed_through });
            }
            *settings = next;
        }
        patched.retain(|key, settings| known(key) != Some(settings));
        for (key, settings) in patched {
            self.patched.insert(key.clone(), settings.clone());
            self.settings.push(NewSettings { key: key.clone(), settings, request });
        }
        Ok(())
    }

    /// Nets the group: only where each id and each setting began and ended matters.
    pub fn finish(mut self) -> Admitted {
        let mut work = HashMap::new();
        for (key, after) in self.patched {
            let before = self.stored_settings.remove(&key).unwrap_or_default();
            work.insert(key, Work::settings(&before, after));
        }
        for NewRecord { record, .. } in &self.records {
            if let Some(after) = self.revised.remove(&record.id) {
                movement_work(&mut work, &self.stored.remove(&record.id).unwrap_or_default(), &after);
            }
        }
        // Even a record that counts for nothing makes its keys exist.
        for NewRecord { record, .. } in &self.records {
            record.keys().for_each(|key| _ = Work::of(&mut work, key, record));
        }
        Admitted { records: self.records, settings: self.settings, work: work.into_iter().collect() }
    }
}

fn revision_of(incoming: &Incoming, revisions: &Revisions) -> Option<Revision> {
    match revisions.highest() {
        Some(highest) if incoming.auto_revision && revisions.applies(&incoming.record) => Some(highest),
        Some(highest) if incoming.auto_revision => highest.next(),
        _ => Some(incoming.record.revision),
    }
}

/// The earliest day that `record` takes a movement from or puts one on, were it to join the top revision.
fn earliest_day_changed(revisions: &Revisions, record: &Record) -> Option<Day> {
    if revisions.applies(record) {
        return None;
    }
    let records = revisions.top().iter().map(Arc::as_ref).chain([record]);
    records.filter_map(|record| Some(record.movement.as_ref()?.day)).min()
}
