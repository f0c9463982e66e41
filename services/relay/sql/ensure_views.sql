-- Gives each of the ledgers $1 its `view` subscription, if it lacks one. Its epoch is above any deleted namesake's.
INSERT INTO ledger.subscriptions (ledger, name, format, max_events, filter, epoch, sequence)
SELECT named.id, 'view', 'batch', 10000, $2, greatest(extract(epoch FROM now()) * 1000, namesake.next_epoch), 0
FROM ledger.names named
LEFT JOIN ledger.deletions namesake ON namesake.name = named.name
WHERE named.id = ANY ($1) AND named.name IS NOT NULL AND NOT EXISTS (
    SELECT FROM ledger.subscriptions s
    WHERE s.ledger = named.id AND s.name = 'view'
    OFFSET 0 -- keeps this a probe for each ledger, whatever the planner believes about the table's size
)
ORDER BY named.id
ON CONFLICT DO NOTHING
