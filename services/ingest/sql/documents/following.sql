-- The next $7 contents after $4 to $6, up to the commit $3: those of the document $2, or of all.
SELECT id AS "id: Name", revision AS "revision: Revision", variant, cardinality(line_ids) AS "lines!"
FROM ledger.documents
WHERE ledger = $1 AND ($2::text IS NULL OR id = $2) AND commit <= $3 AND (id, revision, variant) > ($4, $5, $6)
ORDER BY id, revision, variant
LIMIT $7
