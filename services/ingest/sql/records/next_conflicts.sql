-- The first $5 ids from $4 on that block the key $2, $3. It walks the ledger's conflicts, not the key's records.
SELECT contested.id AS "id: Name"
FROM ledger.records contested
WHERE contested.ledger = $1 AND contested.variant = 1 AND contested.id >= $4
  AND NOT EXISTS (
      SELECT FROM ledger.records later
      WHERE later.ledger = $1 AND later.id = contested.id AND later.revision > contested.revision
      OFFSET 0 -- keeps this a probe by id
  )
  AND EXISTS (
      SELECT FROM (
          SELECT item, location, to_location FROM ledger.records
          WHERE ledger = $1 AND id = contested.id AND revision = contested.revision
          OFFSET 0
      ) content
      WHERE content.item = $2 AND $3 IN (content.location, content.to_location)
      OFFSET 0
  )
ORDER BY contested.id
LIMIT $5
