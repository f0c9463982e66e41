-- A page of keys with their stock at the close of the day $3, and how many there are. $4 is `all`, `shortages` or
-- `blocked`. Their names must hold the text $5, once the letters $6 are turned into $7. The page starts after ($8, $9).
WITH next_crossings AS (
    SELECT DISTINCT ON (item, location) item, location, kind
    FROM view.facts
    WHERE ledger = $1 AND pass = $2 AND kind IN (1, 2) AND day > $3 AND NOT withdrawn -- alerts and recoveries
    ORDER BY item, location, day
), low AS (
    -- A key is low on a day if it recovers next, or if it ends low and does not cross again. That reads no balance.
    SELECT item, location FROM view.facts WHERE ledger = $1 AND pass = $2 AND kind = 3 AND NOT withdrawn -- shortages
    EXCEPT
    SELECT item, location FROM next_crossings
    UNION ALL
    SELECT item, location FROM next_crossings WHERE kind = 2
), matching AS MATERIALIZED (
    SELECT item, location
    FROM (
        SELECT item, location FROM view.facts WHERE $4 = 'all' AND ledger = $1 AND pass = $2 AND kind = 4 -- keys
        UNION ALL
        SELECT item, location FROM low WHERE $4 = 'shortages'
        UNION ALL
        SELECT item, location FROM view.facts
        WHERE $4 = 'blocked' AND ledger = $1 AND pass = $2 AND state -> 'conflicts' <> '[]'
    ) chosen
    WHERE $5 = '' OR strpos(translate(item || ' ' || location, $6, $7), $5) > 0
)
SELECT
    (SELECT count(*) FROM matching) AS "total!",
    page.item AS "item!: Name",
    page.location AS "location!: Name",
    k.state AS "state!: Json<KeyStateV1>",
    latest.close AS "last_close?",
    ahead.day AS "final_day?",
    ahead.close AS "final_close?"
FROM (SELECT item, location FROM matching WHERE (item, location) > ($8, $9) ORDER BY item, location LIMIT $10) page
CROSS JOIN LATERAL (
    SELECT state FROM view.facts
    WHERE ledger = $1 AND pass = $2 AND kind = 4 AND item = page.item AND location = page.location
    LIMIT 1
) k
LEFT JOIN LATERAL (
    SELECT close FROM view.facts
    WHERE ledger = $1 AND pass = $2 AND kind = 0 AND item = page.item AND location = page.location -- balances
        AND day <= $3 AND NOT withdrawn
    ORDER BY day DESC
    LIMIT 1
) latest ON true
LEFT JOIN LATERAL (
    SELECT day, close FROM view.facts
    WHERE ledger = $1 AND pass = $2 AND kind = 0 AND item = page.item AND location = page.location
        AND day > $3 AND NOT withdrawn
    ORDER BY day DESC
    LIMIT 1
) ahead ON true
ORDER BY page.item, page.location
