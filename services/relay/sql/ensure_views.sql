-- Gives each of the ledgers $1 its `view` subscription, if it lacks one.
INSERT INTO ledger.subscriptions (ledger, name, format, max_events, filter, epoch, sequence)
SELECT wanted.ledger, 'view', 'batch', 10000, $2, extract(epoch FROM now()) * 1000, 0
FROM unnest($1::integer[]) AS wanted (ledger)
WHERE NOT EXISTS (
    SELECT FROM ledger.subscriptions s
    WHERE s.ledger = wanted.ledger AND s.name = 'view'
    OFFSET 0 -- keeps this a probe for each ledger, whatever the planner believes about the table's size
)
ORDER BY wanted.ledger
ON CONFLICT DO NOTHING
