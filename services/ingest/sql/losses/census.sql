-- How many records and settings the ledger has counted in and no longer has, beyond those accepted as lost.
SELECT
    l.records - accepted.records - (SELECT count(*) FROM ledger.records WHERE ledger = $1) AS "records!",
    l.settings - accepted.settings - (SELECT count(*) FROM ledger.settings WHERE ledger = $1)
        - (SELECT count(*) FROM ledger.item_settings WHERE ledger = $1) AS "settings!"
FROM ledger.ledgers l, (
    SELECT coalesce(sum(records), 0)::bigint AS records, coalesce(sum(settings), 0)::bigint AS settings
    FROM ledger.losses
    WHERE ledger = $1
) accepted
WHERE l.id = $1
