-- Queues a rerun for each key, or merges the request, $9, into the one that waits unclaimed.
INSERT INTO ledger.reruns AS waiting (ledger, id, item, location, action, from_day, movement, reason, sender)
OVERRIDING SYSTEM VALUE
SELECT head.id, key.id, key.item, key.location, $4::text::ledger.rerun_action, $5, $6, $7, $8
FROM ledger.ledgers head, unnest($10::bigint[], $2::text[], $3::text[]) AS key (id, item, location)
WHERE head.id = $1
ON CONFLICT (ledger, item, location) WHERE state = 'pending' AND fence = 0 DO UPDATE
SET action = greatest(waiting.action, excluded.action),
    from_day = CASE
        WHEN waiting.from_day IS NOT NULL AND excluded.from_day IS NOT NULL
        THEN least(waiting.from_day, excluded.from_day)
    END,
    movement = coalesce(waiting.movement, excluded.movement),
    merged = waiting.merged || $9
RETURNING id
