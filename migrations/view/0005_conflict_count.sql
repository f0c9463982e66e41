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
    coalesce((f.state ->> 'conflict_count')::bigint, jsonb_array_length(f.state -> 'conflicts')) AS conflict_count
FROM view.ledgers l
JOIN view.facts f ON f.ledger = l.id AND f.pass = l.pass
WHERE f.kind = 4; -- a key's state
