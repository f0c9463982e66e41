-- The view for SQL users: the served epoch, in plain dates and numerics, without tombstones.

CREATE VIEW view.keys AS
SELECT l.name AS ledger, f.item, f.location,
       CASE WHEN f.state -> 'conflicts' = '[]' THEN 'ready' ELSE 'blocked' END AS status,
       ARRAY(SELECT jsonb_array_elements_text(f.state -> 'conflicts')) AS conflicts,
       (f.state -> 'settings' ->> 'opening')::numeric AS opening,
       (f.state -> 'settings' ->> 'threshold')::numeric AS threshold,
       f.state -> 'settings' -> 'threshold_changes' AS threshold_changes,
       f.version
FROM view.ledgers l JOIN view.facts f ON f.ledger = l.id AND f.pass = l.pass
WHERE f.kind = 4;

CREATE VIEW view.balances AS
SELECT l.name AS ledger, f.item, f.location, f.day, f.close, f.version, k.status
FROM view.ledgers l JOIN view.facts f ON f.ledger = l.id AND f.pass = l.pass
LEFT JOIN view.keys k ON (k.ledger, k.item, k.location) = (l.name, f.item, f.location)
WHERE f.kind = 0 AND NOT f.withdrawn;

CREATE VIEW view.alerts AS
SELECT l.name AS ledger, f.item, f.location, f.day, f.close, f.threshold, f.version, k.status
FROM view.ledgers l JOIN view.facts f ON f.ledger = l.id AND f.pass = l.pass
LEFT JOIN view.keys k ON (k.ledger, k.item, k.location) = (l.name, f.item, f.location)
WHERE f.kind = 1 AND NOT f.withdrawn;

-- The threshold that holds on a day, from a key's `threshold` and `threshold_changes`.
CREATE FUNCTION view.threshold_on(threshold numeric, changes jsonb, day date) RETURNS numeric
LANGUAGE sql STABLE AS $$
    SELECT t.threshold FROM (
        SELECT '-infinity'::date, $1
        UNION ALL SELECT * FROM jsonb_to_recordset($2) AS c ("from" date, threshold numeric)
    ) t (since, threshold)
    WHERE t.since <= $3 ORDER BY t.since DESC LIMIT 1
$$;

-- Each key's stock at the close of a day. `low` is null while the key is blocked.
CREATE FUNCTION view.stock_on(ledger text, day date)
RETURNS TABLE (item text, location text, close numeric, threshold numeric, low boolean, status text)
LANGUAGE sql STABLE AS $$
    SELECT k.item, k.location, figures.close, figures.threshold,
           CASE WHEN k.status = 'ready' THEN coalesce(figures.close < figures.threshold, false) END, k.status
    FROM view.keys k, LATERAL (
        SELECT coalesce((SELECT b.close FROM view.balances b
                         WHERE (b.ledger, b.item, b.location) = (k.ledger, k.item, k.location) AND b.day <= $2
                         ORDER BY b.day DESC LIMIT 1), k.opening) AS close,
               view.threshold_on(k.threshold, k.threshold_changes, $2) AS threshold
        OFFSET 0
    ) figures
    WHERE k.ledger = $1
$$;
