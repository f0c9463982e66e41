//! Admitting documents. Each line becomes a record at its document's revision, and cancels are added so that the rule
//! for records gives the rule for documents:
//!
//! - A line that the highest revision lacks has a cancel at that revision.
//! - While the highest revision has several contents, so has each line of any of them, which blocks all their keys.

use std::sync::Arc;

use foldhash::HashSet;
use itertools::Itertools;
use refold_protocol::{Document, DocumentHeader, IncomingDocument, Name, Outcome, Record, Revision};

use super::records::Standing;
use super::{Admission, NewDocument, Terms};
use crate::request::{Judged, Refusal};

impl Admission {
    pub fn take_documents(&mut self, input: &[IncomingDocument], terms: Terms) -> Result<Vec<Judged>, Refusal> {
        let mut judged = Vec::with_capacity(input.len());
        for (index, incoming) in input.iter().enumerate() {
            judged.push(self.take_document(index, incoming, terms)?);
        }
        let ids = input.iter().map(|incoming| &incoming.document.header.id);
        terms.refuse_conflicts(ids, &judged, |id| self.highest_of_document(id))?;
        Ok(judged)
    }

    pub(super) fn take_document(
        &mut self,
        index: usize,
        incoming: &IncomingDocument,
        terms: Terms,
    ) -> Result<Judged, Refusal> {
        let id = &incoming.document.header.id;
        let highest = self.highest_of_document(id);
        let top = self.contents_at(id, highest);
        let standing = Standing { id, highest, reversal: self.reverted_documents.get(id) };
        let given = (!incoming.auto_revision).then_some(incoming.document.header.revision);
        let applies = || matches!(&top[..], [only] if only.same_content(&incoming.document));
        let revision = terms.revision(index, standing, given, applies)?;

        let same_revision = self.contents_at(id, Some(revision));
        if same_revision.iter().any(|other| other.same_content(&incoming.document)) {
            return Ok(Judged { revision, outcome: Outcome::Duplicate });
        }
        let outcome = match highest {
            Some(highest) if highest > revision => Outcome::Stale,
            Some(highest) if highest == revision => Outcome::Conflict,
            _ => Outcome::Applied,
        };

        let document = Arc::new(incoming.document.clone().at_revision(revision));
        let top_header = top.first().map_or(&document.header, |first| &first.header);
        let lines = self.put_lines(index, &document, top_header, outcome, terms)?;
        if outcome != Outcome::Stale {
            self.withdraw_lacking(index, &document, &top, outcome, terms)?;
        }
        let header = document.header.clone();
        self.documents.push(NewDocument { header, variant: same_revision.len(), lines, request: terms.request });
        self.contents.entry(id.clone()).or_default().push(document);
        Ok(Judged { revision, outcome })
    }

    /// Gives the id and the variant of each line's record. `top` heads the revision that was the highest so far.
    fn put_lines(
        &mut self,
        index: usize,
        document: &Document,
        top: &DocumentHeader,
        outcome: Outcome,
        terms: Terms,
    ) -> Result<Vec<(Name, usize)>, Refusal> {
        let mut lines = Vec::with_capacity(document.lines.len());
        for line in &document.lines {
            let is_lacking_above = outcome != Outcome::Applied && self.records_at(&line.id, top.revision) == 0;
            if is_lacking_above {
                self.put(index, withdrawal(&line.id, top), outcome, terms)?;
            }
            let variant = self.put(index, Arc::new(line.clone()), outcome, terms)?;
            lines.push((line.id.clone(), variant));
        }
        Ok(lines)
    }

    /// Cancels the lines of `top` that the document lacks. In a conflict, one that is contested already needs none.
    fn withdraw_lacking(
        &mut self,
        index: usize,
        document: &Document,
        top: &[Arc<Document>],
        outcome: Outcome,
        terms: Terms,
    ) -> Result<(), Refusal> {
        let kept: HashSet<&Name> = document.lines.iter().map(|line| &line.id).collect();
        let earlier = top.iter().flat_map(|content| &content.lines).map(|line| &line.id).unique();
        for id in earlier.filter(|id| !kept.contains(id)) {
            if self.records_at(id, document.header.revision) < 2 {
                self.put(index, withdrawal(id, &document.header), outcome, terms)?;
            }
        }
        Ok(())
    }

    pub(super) fn highest_of_document(&self, id: &Name) -> Option<Revision> {
        self.contents.get(id)?.iter().map(|content| content.header.revision).max()
    }

    pub(super) fn contents_at(&self, id: &Name, revision: Option<Revision>) -> Vec<Arc<Document>> {
        let all = self.contents.get(id).into_iter().flatten();
        all.filter(|content| Some(content.header.revision) == revision).cloned().collect()
    }

    fn records_at(&self, id: &Name, revision: Revision) -> usize {
        self.revisions.get(id).map_or(0, |revisions| revisions.at(revision).len())
    }
}

/// The cancel of a line that this revision lacks.
fn withdrawal(line: &Name, header: &DocumentHeader) -> Arc<Record> {
    let cancel = Record::cancel(line.clone(), header.revision);
    Arc::new(Record { source: header.source.clone(), reference: header.reference.clone(), ..cancel })
}
