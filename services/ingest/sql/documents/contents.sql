-- Some contents of documents, a row for each line and one for a cancellation. $2 to $4 name them, in order.
SELECT wanted.place AS "place!",
       d.id AS "document!: Name", d.revision AS "revision!: Revision",
       d.occurred_at AS document_occurred_at, d.day AS document_day,
       d.source AS document_source, d.reference AS document_reference, d.note AS document_note,
       d.commit AS "commit!", d.committed_at AS "committed_at!", d.sender, d.override AS override_reason,
       d.changeset AS "changeset: Name",
       r.id AS "id?: Name", r.type AS "kind?: MovementType",
       r.item AS "item?: Name", r.location AS "location?: Name", r.to_location AS "to_location?: Name",
       r.occurred_at AS "occurred_at?", r.day AS "day?", r.quantity AS "quantity?",
       r.unit_cost AS "unit_cost?", r.cost AS "cost?",
       r.source AS "source?", r.reference AS "reference?", r.note AS "note?"
FROM unnest($2::text[], $3::bigint[], $4::integer[]) WITH ORDINALITY AS wanted (id, revision, variant, place)
CROSS JOIN LATERAL (
    SELECT id, revision, commit, occurred_at, day, line_ids, line_variants,
           source, reference, note, sender, override, changeset,
           (SELECT c.committed_at FROM ledger.commits c WHERE c.ledger = $1 AND c.commit = documents.commit)
    FROM ledger.documents
    WHERE ledger = $1 AND id = wanted.id AND revision = wanted.revision AND variant = wanted.variant
    OFFSET 0 -- keeps this a probe for each content
) d
LEFT JOIN LATERAL unnest(d.line_ids, d.line_variants) WITH ORDINALITY AS line (id, variant, place) ON true
LEFT JOIN LATERAL (
    SELECT id, type, item, location, to_location, occurred_at, day, quantity, unit_cost, cost, source, reference, note
    FROM ledger.records
    WHERE ledger = $1 AND id = line.id AND revision = d.revision AND variant = line.variant
    OFFSET 0
) r ON true
ORDER BY wanted.place, line.place
