-- For each wanted key, all the records that name it from its first day up to the day $5, superseded or not.
SELECT
    wanted.place AS "place!",
    own.records + arriving.records AS "records!",
    own.received, own.issued, arriving.transferred_in, own.transferred_out, own.adjusted
FROM unnest($2::text[], $3::text[], $4::date[]) WITH ORDINALITY AS wanted (item, location, first, place)
CROSS JOIN LATERAL (
    SELECT
        count(*) AS records,
        sum(quantity) FILTER (WHERE type = 'receipt') AS received,
        sum(quantity) FILTER (WHERE type = 'issue') AS issued,
        sum(quantity) FILTER (WHERE type = 'transfer') AS transferred_out,
        sum(quantity) FILTER (WHERE type = 'adjustment') AS adjusted
    FROM (
        -- The order picks the index. To a planner that last saw the table empty, any would do.
        SELECT type, quantity FROM ledger.records
        WHERE ledger = $1 AND item = wanted.item AND location = wanted.location AND day BETWEEN wanted.first AND $5
        ORDER BY day
    ) r
) own
CROSS JOIN LATERAL (
    SELECT count(*) AS records, sum(quantity) AS transferred_in
    FROM (
        SELECT quantity FROM ledger.records
        WHERE ledger = $1 AND item = wanted.item AND to_location = wanted.location AND day BETWEEN wanted.first AND $5
          -- Asked once, so that a ledger without transfers is spared a probe for each key.
          AND (SELECT true FROM ledger.records WHERE ledger = $1 AND to_location IS NOT NULL ORDER BY item, to_location LIMIT 1)
        ORDER BY day
    ) r
) arriving
