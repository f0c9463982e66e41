-- The ledgers after the name $2, with what in them needs attention. Given ids in $1, it reads only their shards.
SELECT
    l.name AS "name!: LedgerName",
    l.time_zone AS "time_zone: Zone",
    l.closed_through,
    l.policy AS "policy: Json<StoredPolicy>",
    l.valuation AS "valuation: Json<StoredValuation>",
    l.commit,
    (
        SELECT commit_id FROM ledger.commits c
        WHERE c.ledger = l.id AND c.commit = l.commit AND ($1::integer[] IS NULL OR c.ledger = ANY ($1))
    ) AS commit_id,
    l.committed_at,
    l.sequence,
    l.records,
    l.blocked_keys,
    (
        SELECT count(*) FROM ledger.quarantine q
        WHERE q.ledger = l.id AND q.dismissed_at IS NULL AND ($1::integer[] IS NULL OR q.ledger = ANY ($1))
    ) AS "quarantined!",
    reruns.pending AS "pending_reruns!",
    reruns.running AS "running_reruns!",
    reruns.dead AS "dead_reruns!"
FROM ledger.ledgers l
CROSS JOIN LATERAL (
    SELECT
        count(*) FILTER (WHERE state = 'pending') AS pending,
        count(*) FILTER (WHERE state = 'running') AS running,
        count(*) FILTER (WHERE state = 'dead') AS dead
    FROM ledger.reruns r
    WHERE r.ledger = l.id AND r.state <> 'done' AND ($1::integer[] IS NULL OR r.ledger = ANY ($1))
) reruns
WHERE ($1::integer[] IS NULL OR l.id = ANY ($1)) AND l.name > $2
ORDER BY l.name
LIMIT $3
