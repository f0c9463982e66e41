-- Deletes up to $4 facts of the passes from $2 to before $3.
DELETE FROM view.facts f
USING (
    SELECT ctid AS address
    FROM view.facts
    WHERE ledger = $1 AND pass >= $2 AND pass < $3
    LIMIT $4
    FOR UPDATE SKIP LOCKED
) retired
WHERE f.ledger = $1 AND f.ctid = retired.address
