-- Every content of each document that the changeset $2 touched, in the order in which they came. The latest document
-- is first.
SELECT d.id AS "id!: Name", d.revision AS "revision!: Revision", d.variant AS "variant!", d.lines AS "lines!"
FROM (SELECT id, max(day) AS day FROM ledger.documents WHERE ledger = $1 AND changeset = $2 GROUP BY id) touched
CROSS JOIN LATERAL (
    SELECT id, revision, variant, commit, cardinality(line_ids) AS lines
    FROM ledger.documents
    WHERE ledger = $1 AND id = touched.id
    OFFSET 0 -- keeps this a probe for each id
) d
ORDER BY touched.day DESC, d.id, d.commit, d.revision, d.variant
