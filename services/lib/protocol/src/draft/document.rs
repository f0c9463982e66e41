//! Reads a draft as a document.

use std::collections::HashSet;

use serde::Serialize;
use utoipa::ToSchema;

use super::settings::QuantityInput;
use super::{Cell, Draft, Elements, MissingRevision, Takes, is_long_string};
use crate::{
    Document, DocumentHeader, FieldError, Invalid, MAX_RECORDS, MovementType, Name, OccurredAt, Price, Quantity,
    Record, Revision, Zone,
};

/// Lines are read until they have shown this many faults.
const FAULTS_NAMED: usize = 1_000;

/// A document as it was sent.
#[derive(Clone, Debug, PartialEq)]
pub struct IncomingDocument {
    pub document: Document,
    /// The document came without a revision, and the ledger is to choose one.
    pub auto_revision: bool,
}

impl<'a> Draft<'a> {
    const DOCUMENT_FIELDS: [&'static str; 7] =
        ["id", "revision", "occurred_at", "source", "reference", "note", "lines"];
    const LINE_FIELDS: [&'static str; 12] = [
        "line",
        "type",
        "item",
        "location",
        "to_location",
        "occurred_at",
        "quantity",
        "unit_cost",
        "cost",
        "source",
        "reference",
        "note",
    ];

    pub fn into_document(mut self, zone: &Zone, missing: MissingRevision) -> Result<IncomingDocument, Vec<FieldError>> {
        let id = self.required("id", Takes::String, Name::id);
        let revision = self.revision(missing);
        let lines = self.line_texts();
        let read_time = |text: &str| OccurredAt::input(text, zone);
        let when = match lines.is_empty() {
            true => self.optional("occurred_at", Takes::String, read_time),
            false => self.required("occurred_at", Takes::String, read_time),
        };
        let (occurred_at, day) = when.unzip();
        let [source, reference, note] = self.remarks();

        // A line takes its id and its time from the header, so it cannot be read without them.
        let incoming = id.filter(|_| when.is_some() || lines.is_empty()).map(|id| {
            let auto_revision = revision.is_none() && missing == MissingRevision::Auto;
            let revision = revision.unwrap_or(Revision::FIRST);
            let header = DocumentHeader { id, revision, occurred_at, day, source, reference, note };
            let lines = self.read_lines(&header, &lines, zone);
            IncomingDocument { document: Document { header, lines }, auto_revision }
        });
        self.finish(&Self::DOCUMENT_FIELDS, incoming)
    }

    /// Each line's JSON.
    fn line_texts(&mut self) -> Vec<&'a str> {
        let not_a_list = Invalid::new("wrong_type", "must be a list of lines");
        let list = match self.take("lines") {
            None | Some(Cell::Json("null")) => Err(Invalid::new("required", "is required")),
            Some(Cell::Json(json)) if !is_long_string(json) => serde_json::from_str(json).map_err(|_| not_a_list),
            Some(_) => Err(not_a_list),
        };
        match list {
            Ok(Elements::<MAX_RECORDS>(lines)) if lines.len() <= MAX_RECORDS => {
                return lines.iter().map(|line| line.get()).collect();
            }
            Ok(_) => self.refuse("lines", Invalid::new("too_many", "a document has at most 10,000 lines")),
            Err(invalid) => self.refuse("lines", invalid),
        }
        Vec::new()
    }

    fn read_lines(&mut self, header: &DocumentHeader, texts: &[&str], zone: &Zone) -> Vec<Record> {
        let mut lines = Vec::with_capacity(texts.len());
        let mut ids = HashSet::new();
        for (place, text) in texts.iter().enumerate() {
            let draft = Draft::from_json(text).map_err(|error| vec![error]);
            let faults = match draft.and_then(|draft| draft.into_line(header, zone)) {
                Ok(line) if ids.insert(line.id.clone()) => {
                    lines.push(line);
                    continue;
                }
                Ok(_) => vec![Invalid::new("repeated", "is the label of an earlier line too").in_field("line")],
                Err(faults) => faults,
            };
            for fault in faults {
                let field = format!("lines[{place}].{}", fault.field).trim_end_matches('.').to_owned();
                self.errors.push(FieldError { field, ..fault });
            }
            if self.errors.len() >= FAULTS_NAMED {
                break;
            }
        }
        lines
    }

    fn into_line(mut self, header: &DocumentHeader, zone: &Zone) -> Result<Record, Vec<FieldError>> {
        let label: Option<Name> = self.required("line", Takes::Either, str::parse);
        let kind = self.required("type", Takes::String, line_type);
        if let Some(occurred_at) = header.occurred_at {
            self.default_to("occurred_at", occurred_at.to_string());
        }
        let movement = self.movement(kind, zone);
        let [source, reference, note] = self.remarks();
        let line = label.map(|label| Record {
            id: Name::line(&header.id, &label),
            revision: header.revision,
            movement,
            source: source.or_else(|| header.source.clone()),
            reference: reference.or_else(|| header.reference.clone()),
            note,
        });
        self.finish(&Self::LINE_FIELDS, line)
    }
}

fn line_type(text: &str) -> Result<MovementType, Invalid> {
    match text.trim().parse()? {
        MovementType::Cancel => Err(Invalid::new("not_a_line", "to withdraw a line, leave it out of the document")),
        kind => Ok(kind),
    }
}

/// One complete revision of a document. The highest replaces the others: a line that it lacks is withdrawn.
#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct DocumentInput {
    /// Leave it out where the path names it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<Name>,
    /// Required, unless the request has `revision=auto` or `If-Match`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub revision: Option<Revision>,
    /// Required, unless there are no lines.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub occurred_at: Option<OccurredAt>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(max_length = 200)]
    pub source: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(max_length = 200)]
    pub reference: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(max_length = 2000)]
    pub note: Option<String>,
    /// Up to 10,000. With none, the document is cancelled.
    pub lines: Vec<LineInput>,
}

/// A movement with a label in place of its id. `occurred_at`, `source` and `reference` are its document's unless given.
#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct LineInput {
    /// Unique in its document.
    pub line: Name,
    #[serde(rename = "type")]
    pub kind: MovementType,
    pub item: Name,
    pub location: Name,
    /// Transfers only.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub to_location: Option<Name>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub occurred_at: Option<OccurredAt>,
    #[schema(value_type = QuantityInput)]
    pub quantity: Quantity,
    /// Receipts only: the price of one. The ledger must have valuation on.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<QuantityInput>)]
    pub unit_cost: Option<Quantity>,
    /// In place of `unit_cost`: the total. With a quantity of 0 it is a charge, such as freight.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<QuantityInput>)]
    pub cost: Option<Quantity>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(max_length = 200)]
    pub source: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(max_length = 200)]
    pub reference: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(max_length = 2000)]
    pub note: Option<String>,
}

impl From<IncomingDocument> for DocumentInput {
    fn from(IncomingDocument { document, auto_revision }: IncomingDocument) -> Self {
        let DocumentHeader { id, revision, occurred_at, source, reference, note, .. } = document.header;
        let lines = document.lines.into_iter().filter_map(LineInput::of).collect();
        Self {
            id: Some(id),
            revision: (!auto_revision).then_some(revision),
            occurred_at,
            source,
            reference,
            note,
            lines,
        }
    }
}

impl LineInput {
    fn of(line: Record) -> Option<Self> {
        let (_, label) = line.id.as_line()?;
        let movement = line.movement?;
        Some(Self {
            line: label,
            kind: movement.kind,
            item: movement.key.item,
            location: movement.key.location,
            to_location: movement.to_location,
            occurred_at: Some(movement.occurred_at),
            quantity: movement.quantity,
            unit_cost: movement.price.and_then(Price::unit_cost),
            cost: movement.price.and_then(Price::cost),
            source: line.source,
            reference: line.reference,
            note: line.note,
        })
    }
}
