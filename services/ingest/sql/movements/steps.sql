-- Each time that a commit gave a new highest record to an id that has ever named the key ($2, $3), in order. `day` is
-- null where a revision does not name the key.
WITH ids AS (
    SELECT id FROM ledger.records WHERE ledger = $1 AND item = $2 AND location = $3
    UNION
    SELECT id FROM ledger.records WHERE ledger = $1 AND item = $2 AND to_location = $3
), highest_of_commit AS (
    SELECT DISTINCT ON (ids.id, r.commit)
        ids.id, r.commit, r.revision, r.variant, r.type, r.sender,
        max(r.day) FILTER (WHERE r.item = $2 AND $3 IN (r.location, r.to_location))
            OVER (PARTITION BY ids.id, r.revision ORDER BY r.commit) AS day,
        max(ARRAY[r.revision, r.variant])
            OVER (PARTITION BY ids.id ORDER BY r.commit) AS highest_so_far
    FROM ids
    CROSS JOIN LATERAL (
        SELECT commit, revision, variant, type, item, location, to_location, day, sender
        FROM ledger.records
        WHERE ledger = $1 AND id = ids.id
        OFFSET 0 -- keeps this a probe for each id
    ) r
    ORDER BY ids.id, r.commit, r.revision DESC, r.variant DESC
)
SELECT
    commit AS "commit!",
    (SELECT committed_at FROM ledger.commits c WHERE c.ledger = $1 AND c.commit = h.commit) AS "committed_at!",
    id AS "id!: Name",
    revision AS "revision!: Revision",
    sender,
    day,
    type = 'cancel' AS "is_cancel!",
    variant > 0 AS "is_contested!",
    lag(day) OVER of_id AS earlier_day,
    lag(variant > 0) OVER of_id AS was_contested
FROM highest_of_commit h
WHERE ARRAY[revision, variant] = highest_so_far
WINDOW of_id AS (PARTITION BY id ORDER BY commit)
ORDER BY commit, id
