-- The last content of the highest revision of each of the documents $2.
SELECT
    id AS "id!: Name",
    revision AS "revision!: Revision",
    variant AS "variant!",
    occurred_at AS "occurred_at: Instant",
    day AS "day: Day",
    source,
    reference,
    CASE WHEN day IS NULL THEN note END AS note
FROM unnest($2::text[]) AS wanted (wanted_id)
CROSS JOIN LATERAL (
    SELECT id, revision, variant, occurred_at, day, source, reference, note
    FROM ledger.documents
    WHERE ledger = $1 AND id = wanted_id
    ORDER BY revision DESC, variant DESC
    LIMIT 1
) top
