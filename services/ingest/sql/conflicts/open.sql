-- The ids after $4 whose highest revision has several contents, one of which names a key that matches $2 and $3.
SELECT contested.id AS "id: Name", contested.revision AS "revision: Revision"
FROM ledger.records contested
WHERE contested.ledger = $1
  AND contested.variant = 1
  AND contested.id > coalesce($4, '')
  AND NOT EXISTS (
      SELECT FROM ledger.records higher
      WHERE higher.ledger = $1 AND higher.id = contested.id AND higher.revision > contested.revision
      OFFSET 0 -- keeps this a probe by id, whatever the planner believes about the table's size
  )
  AND ($2::text IS NULL AND $3::text IS NULL OR EXISTS (
      SELECT FROM ledger.records content
      WHERE content.ledger = $1 AND content.id = contested.id AND content.revision = contested.revision
        AND content.item IS NOT DISTINCT FROM coalesce($2, content.item)
        AND ($3 IS NULL OR $3 IN (content.location, content.to_location))
      OFFSET 0
  ))
ORDER BY contested.id
LIMIT $5
