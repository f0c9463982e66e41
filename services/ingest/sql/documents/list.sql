-- The last content of each document's highest revision, after the id $7. A cancelled document matches the filters by
-- any of its revisions.
SELECT d.id AS "id: Name", d.revision AS "revision: Revision", d.variant, cardinality(d.line_ids) AS "lines!",
       d.occurred_at, d.day, d.source, d.reference, d.note,
       d.commit, d.sender, d.override AS override_reason, d.changeset AS "changeset: Name",
       (SELECT c.committed_at FROM ledger.commits c WHERE c.ledger = $1 AND c.commit = d.commit) AS "committed_at!"
FROM ledger.documents d
WHERE d.ledger = $1
  AND d.id > $7
  AND ($2::text IS NULL OR d.id = $2)
  AND NOT EXISTS (
      SELECT FROM ledger.documents later
      WHERE later.ledger = $1 AND later.id = d.id AND (later.revision, later.variant) > (d.revision, d.variant)
      OFFSET 0 -- keeps this a probe by id
  )
  AND EXISTS (
      SELECT FROM ledger.documents said
      WHERE said.ledger = $1 AND said.id = d.id
        AND (said.revision = d.revision OR cardinality(d.line_ids) = 0)
        AND ($3::text IS NULL OR said.source = $3)
        AND ($4::text IS NULL OR said.reference = $4)
        AND ($5::date IS NULL OR said.day >= $5)
        AND ($6::date IS NULL OR said.day <= $6)
  )
ORDER BY d.id
LIMIT $8
