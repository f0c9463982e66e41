-- The movements that count, in the order of their keys and days, after the place $8 to $11. With $13, also the last
-- content of each that is cancelled.
SELECT r.id AS "id: Name", r.revision AS "revision: Revision", r.variant, r.type AS "kind: MovementType",
       r.item AS "item: Name", r.location AS "location: Name", r.to_location AS "to_location: Name",
       r.occurred_at, r.day, r.quantity, r.unit_cost, r.cost, r.source, r.reference, r.note,
       r.commit, r.sender, r.override AS override_reason, r.changeset AS "changeset: Name",
       (SELECT c.committed_at FROM ledger.commits c WHERE c.ledger = $1 AND c.commit = r.commit) AS "committed_at!"
FROM ledger.records r
WHERE r.ledger = $1
  AND r.item IS NOT NULL
  AND (r.variant = 0 OR $13)
  AND NOT EXISTS (
      SELECT FROM ledger.records later
      WHERE later.ledger = $1 AND later.id = r.id AND (later.revision, later.variant) > (r.revision, r.variant)
        AND NOT ($13 AND later.type = 'cancel')
      OFFSET 0 -- keeps this a probe by id, whatever the planner believes about the table's size
  )
  AND (NOT $13 OR (
      SELECT top.variant FROM ledger.records top WHERE top.ledger = $1 AND top.id = r.id
      ORDER BY top.revision DESC, top.variant DESC
      LIMIT 1
  ) = 0)
  AND ($2::text IS NULL OR r.item = $2)
  AND ($3::text IS NULL OR $3 IN (r.location, r.to_location))
  AND r.day BETWEEN $4 AND $5
  AND ($6::text IS NULL OR r.source = $6)
  AND ($7::text IS NULL OR r.reference = $7)
  -- The shorter comparison is the one that the index can serve.
  AND ($8::text IS NULL OR (r.item, r.location, r.day) >= ($8, $9, $10))
  AND ($8::text IS NULL OR (r.item, r.location, r.day, r.id) > ($8, $9, $10, $11))
ORDER BY r.item, r.location, r.day, r.id
LIMIT $12
