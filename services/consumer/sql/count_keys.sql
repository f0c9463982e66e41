-- $3 is the kind of a key's state, and $4 that of a shortage.
SELECT
    (
        SELECT count(*) FROM view.facts WHERE ledger = $1 AND pass = $2 AND kind = $3
    ) AS "keys!",
    (
        SELECT count(*) FROM view.facts WHERE ledger = $1 AND pass = $2 AND kind = $4 AND NOT withdrawn
    ) AS "shortages!",
    (
        SELECT count(*) FROM view.facts WHERE ledger = $1 AND pass = $2 AND state -> 'conflicts' <> '[]'
    ) AS "blocked!"
