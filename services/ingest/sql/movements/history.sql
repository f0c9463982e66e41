-- Every record up to the commit $2.
SELECT r.id AS "id: Name", r.revision AS "revision: Revision", r.variant, r.type AS "kind: MovementType",
       r.item AS "item: Name", r.location AS "location: Name", r.to_location AS "to_location: Name",
       r.occurred_at, r.day, r.quantity, r.unit_cost, r.cost, r.source, r.reference, r.note,
       r.commit, c.committed_at, r.sender, r.override AS override_reason, r.changeset AS "changeset: Name"
FROM ledger.records r
JOIN ledger.commits c ON c.ledger = r.ledger AND c.commit = r.commit
WHERE r.ledger = $1 AND c.ledger = $1 AND r.commit <= $2
ORDER BY r.id, r.revision, r.variant
