-- One id's records, after the revision $3 and variant $4.
SELECT r.id AS "id: Name", r.revision AS "revision: Revision", r.variant, r.type AS "kind: MovementType",
       r.item AS "item: Name", r.location AS "location: Name", r.to_location AS "to_location: Name",
       r.occurred_at, r.day, r.quantity, r.unit_cost, r.cost, r.source, r.reference, r.note,
       r.commit, c.committed_at, r.sender, r.override AS override_reason, r.changeset AS "changeset: Name"
FROM ledger.records r,
LATERAL (SELECT committed_at FROM ledger.commits WHERE ledger = $1 AND commit = r.commit OFFSET 0) c
WHERE r.ledger = $1 AND r.id = $2 AND (r.revision, r.variant) > ($3, $4)
ORDER BY r.revision, r.variant
LIMIT $5
