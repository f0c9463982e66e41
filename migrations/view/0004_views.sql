-- The SQL views gain columns at their ends. Citus can join them only by `ledger_id`, and not by the ledger's name.

-- A key's state lists only its first conflicts, and counts them all. A state stored without a count lists them all.
CREATE OR REPLACE VIEW view.keys AS
SELECT
    l.name AS ledger,
    f.item,
    f.location,
    CASE WHEN f.state -> 'conflicts' = '[]' THEN 'ready' ELSE 'blocked' END AS status,
    ARRAY(SELECT jsonb_array_elements_text(f.state -> 'conflicts')) AS conflicts,
    (f.state -> 'settings' ->> 'opening')::numeric AS opening,
    (f.state -> 'settings' ->> 'threshold')::numeric AS threshold,
    f.state -> 'settings' -> 'threshold_changes' AS threshold_changes,
    f.version,
    coalesce((f.state ->> 'conflict_count')::bigint, jsonb_array_length(f.state -> 'conflicts')) AS conflict_count,
    f.ledger AS ledger_id
FROM view.ledgers l
JOIN view.facts f ON f.ledger = l.id AND f.pass = l.pass
WHERE f.kind = 4; -- a key's state

CREATE OR REPLACE VIEW view.balances AS
SELECT l.name AS ledger, f.item, f.location, f.day, f.close, f.version, k.status, f.ledger AS ledger_id
FROM view.ledgers l
JOIN view.facts f ON f.ledger = l.id AND f.pass = l.pass
LEFT JOIN view.keys k ON k.ledger_id = f.ledger AND k.item = f.item AND k.location = f.location
WHERE f.kind = 0 AND NOT f.withdrawn; -- a balance

CREATE OR REPLACE VIEW view.alerts AS
SELECT l.name AS ledger, f.item, f.location, f.day, f.close, f.threshold, f.version, k.status, f.ledger AS ledger_id
FROM view.ledgers l
JOIN view.facts f ON f.ledger = l.id AND f.pass = l.pass
LEFT JOIN view.keys k ON k.ledger_id = f.ledger AND k.item = f.item AND k.location = f.location
WHERE f.kind = 1 AND NOT f.withdrawn; -- an alert
