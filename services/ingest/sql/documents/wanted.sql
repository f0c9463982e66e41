-- For each wanted document, the contents of its highest revision and of the wanted one.
SELECT DISTINCT d.id AS "id!: Name", d.revision AS "revision!: Revision", d.variant AS "variant!", d.lines AS "lines!"
FROM unnest($2::text[], $3::bigint[]) AS wanted (id, revision)
CROSS JOIN LATERAL (
    SELECT revision FROM ledger.documents
    WHERE ledger = $1 AND id = wanted.id
    ORDER BY revision DESC
    LIMIT 1
) top
CROSS JOIN LATERAL (
    SELECT id, revision, variant, cardinality(line_ids) AS lines
    FROM ledger.documents
    WHERE ledger = $1 AND id = wanted.id AND revision IN (wanted.revision, top.revision)
    OFFSET 0 -- keeps this a probe for each id
) d
ORDER BY 1, 2, 3
