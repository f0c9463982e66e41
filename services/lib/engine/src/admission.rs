//! Judges a group's requests one by one. A refused request leaves no trace, so the rest need no second look.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::{HashMap, HashMapExt};
use itertools::Itertools;
use refold_protocol::{Day, FieldError, Incoming, Key, Name, Outcome, Record, Revision, Settings, SettingsPatch};

use crate::authority::{Revisions, Top};
use crate::request::{Judged, Refusal, Rules};
use crate::work::{Work, add_movement_work, first_day_changed};

#[derive(Debug)]
pub struct NewRecord {
    pub record: Arc<Record>,
    /// How many other contents its id and revision already had.
    pub variant: usize,
    /// The place in the group of the request that brought it.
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
pub(crate) struct Admitted {
    pub records: Vec<NewRecord>,
    pub settings: Vec<NewSettings>,
    /// Sorted by key.
    pub work: Vec<(Key, Work)>,
}

#[derive(Default)]
pub(crate) struct Admission {
    /// The highest revision of each stored id, as it was before the group.
    stored_tops: HashMap<Name, Vec<Arc<Record>>>,
    revisions: HashMap<Name, Revisions>,
    current_settings: HashMap<Key, Settings>,
    records: Vec<NewRecord>,
    settings: Vec<NewSettings>,
}

impl Admission {
    /// Starts from the stored settings of every key to be patched, and the stored records of every id to be sent:
    /// at least its highest revision and the revisions that the requests name.
    pub fn new(records: Vec<Record>, settings: impl IntoIterator<Item = (Key, Settings)>) -> Self {
        let mut revisions = HashMap::<Name, Revisions>::new();
        for record in records {
            revisions.entry(record.id.clone()).or_default().insert(Arc::new(record));
        }
        Self {
            stored_tops: revisions.iter().map(|(id, revisions)| (id.clone(), revisions.top().0.to_vec())).collect(),
            revisions,
            current_settings: settings.into_iter().collect(),
            ..Self::default()
        }
    }

    /// `None` for an id that is not stored.
    pub fn stored_top(&self, id: &Name) -> Option<Top<'_>> {
        self.stored_tops.get(id).map(|records| Top(records))
    }

    /// Takes a request's records, all or none.
    pub fn admit_records(&mut self, request: usize, input: &[Incoming], rules: Rules) -> Result<Vec<Judged>, Refusal> {
        let earlier = self.records.len();
        let judged = self.judge_all(request, input, rules);
        if judged.is_err() {
            for NewRecord { record, .. } in self.records.drain(earlier..).rev() {
                self.revisions.entry(record.id.clone()).and_modify(|revisions| revisions.take_back(record.revision));
            }
        }
        judged
    }

    fn judge_all(&mut self, request: usize, input: &[Incoming], rules: Rules) -> Result<Vec<Judged>, Refusal> {
        self.revisions.reserve(input.len());
        self.records.reserve(input.len());
        let mut judged = Vec::with_capacity(input.len());
        for (index, incoming) in input.iter().enumerate() {
            judged.push(self.judge(request, index, incoming, rules)?);
        }
        if rules.reject_conflicts {
            self.refuse_conflicts(input, &judged)?;
        }
        Ok(judged)
    }

    fn judge(&mut self, request: usize, index: usize, incoming: &Incoming, rules: Rules) -> Result<Judged, Refusal> {
        let id = &incoming.record.id;
        let revisions = self.revisions.entry(id.clone()).or_default();
        let Some(revision) = revision_of(incoming, revisions) else {
            return Err(Refusal::LastRevision { index, id: id.clone() });
        };
        let record = Arc::new(Record { revision, ..incoming.record.clone() });
        let outcome = revisions.judge(&record);

        if matches!(outcome, Outcome::Applied | Outcome::Conflict)
            && let Some(closed_through) = rules.closed_through
            && let Some(day) = earliest_day_changed(revisions, &record)
            && day <= closed_through
        {
            return Err(Refusal::ClosedMovement { index, id: id.clone(), day, closed_through });
        }
        if outcome != Outcome::Duplicate {
            let variant = revisions.at(revision).len();
            revisions.insert(record.clone());
            self.records.push(NewRecord { record, variant, request });
        }
        Ok(Judged { revision, outcome })
    }

    /// A conflict that a later record of the same request settles blocks nothing, and passes.
    fn refuse_conflicts(&self, input: &[Incoming], judged: &[Judged]) -> Result<(), Refusal> {
        for (index, &Judged { revision, outcome }) in judged.iter().enumerate() {
            let id = &input[index].record.id;
            if outcome == Outcome::Conflict && self.revisions[id].highest() == Some(revision) {
                return Err(Refusal::Conflict { index, id: id.clone(), revision });
            }
        }
        Ok(())
    }

    /// Takes a request's settings, all or none. Each comes with its place in the request.
    pub fn admit_settings<'a>(
        &mut self,
        request: usize,
        patches: impl IntoIterator<Item = (usize, &'a SettingsPatch)>,
        rules: Rules,
    ) -> Result<(), Refusal> {
        let mut patched: BTreeMap<&Key, Settings> = BTreeMap::new();
        for (index, patch) in patches {
            let key = &patch.key;
            let current = || self.current_settings.get(key).cloned().unwrap_or_default();
            let settings = patched.entry(key).or_insert_with(current);
            let next = patch
                .applied_to(settings)
                .map_err(|invalid| Refusal::Invalid(FieldError { index, ..invalid.in_field("threshold_from") }))?;
            if let Some(closed_through) = rules.closed_through
                && first_day_changed(settings, &next).is_some_and(|day| day <= closed_through)
            {
                return Err(Refusal::ClosedSettings { index, key: key.clone(), closed_through });
            }
            *settings = next;
        }
        for (key, settings) in patched {
            if self.current_settings.get(key) != Some(&settings) {
                self.current_settings.insert(key.clone(), settings.clone());
                self.settings.push(NewSettings { key: key.clone(), settings, request });
            }
        }
        Ok(())
    }

    /// Nets the group: only where each id and each setting began and ended matters.
    pub fn finish(mut self) -> Admitted {
        let mut work = HashMap::<Key, Work>::new();
        for NewSettings { key, settings, .. } in &self.settings {
            work.entry(key.clone()).or_default().settings = Some(settings.clone());
        }
        for NewRecord { record, .. } in &self.records {
            if let Some(after) = self.revisions.remove(&record.id) {
                let before = self.stored_top(&record.id).unwrap_or(Top(&[]));
                add_movement_work(&mut work, before, after.top());
            }
            // Even a record that counts for nothing makes its keys exist.
            for key in record.keys() {
                work.entry(key).or_default().named_by.get_or_insert_with(|| record.clone());
            }
        }
        let work = work.into_iter().sorted_unstable_by(|one, other| one.0.cmp(&other.0)).collect();
        Admitted { records: self.records, settings: self.settings, work }
    }
}

fn revision_of(incoming: &Incoming, revisions: &Revisions) -> Option<Revision> {
    match revisions.highest() {
        Some(highest) if incoming.auto_revision && revisions.top().applies(&incoming.record) => Some(highest),
        Some(highest) if incoming.auto_revision => highest.next(),
        _ => Some(incoming.record.revision),
    }
}

/// The earliest day that `record` takes a movement from or puts one on, were it to join the top revision.
fn earliest_day_changed(revisions: &Revisions, record: &Record) -> Option<Day> {
    if revisions.top().applies(record) {
        return None;
    }
    revisions.earliest_top_day().into_iter().chain(record.day()).min()
}
