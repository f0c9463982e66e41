-- Two more kinds of fact, which are about a whole item: 5 a day's value, and 6 the item's state. Their location is `*`.
-- A real location may have that name too, so only the kind tells them from a key's.

-- Not in `state`, which an index reads: restating a value then touches no index.
ALTER TABLE view.facts ADD valuation jsonb;

CREATE VIEW view.items AS
SELECT
    l.name AS ledger,
    f.item,
    f.valuation ->> 'status' AS status,
    f.valuation ->> 'method' AS method,
    (f.valuation ->> 'unit_cost')::numeric AS unit_cost,
    f.valuation -> 'revaluations' AS revaluations,
    f.valuation ->> 'currency' AS currency,
    (f.valuation ->> 'opening')::numeric AS opening,
    (f.valuation ->> 'opening_value')::numeric AS opening_value,
    f.version
FROM view.ledgers l
JOIN view.facts f ON f.ledger = l.id AND f.pass = l.pass
WHERE f.kind = 6; -- an item's state

CREATE VIEW view.item_values AS
SELECT
    l.name AS ledger,
    f.item,
    f.day,
    (f.valuation ->> 0)::numeric AS quantity,
    (f.valuation ->> 1)::numeric AS value,
    (f.valuation ->> 2)::numeric AS received,
    (f.valuation ->> 3)::numeric AS received_value,
    (f.valuation ->> 4)::numeric AS issued,
    (f.valuation ->> 5)::numeric AS issued_value,
    (f.valuation ->> 6)::numeric AS adjusted,
    (f.valuation ->> 7)::numeric AS adjusted_value,
    (f.valuation ->> 8)::numeric AS true_up,
    (f.valuation ->> 9)::numeric AS revalued,
    (f.valuation ->> 10)::boolean AS estimated,
    f.version,
    (
        SELECT i.valuation ->> 'status'
        FROM view.facts i
        WHERE i.ledger = f.ledger AND i.pass = f.pass AND i.kind = 6 AND i.item = f.item
    ) AS status
FROM view.ledgers l
JOIN view.facts f ON f.ledger = l.id AND f.pass = l.pass
WHERE f.kind = 5 AND f.location = '*' AND NOT f.withdrawn; -- a day's value

-- The exact quotient, rounded half away from zero to at most 9 places. Null if the divisor is zero.
-- `/` would round first, at a place of its own choosing.
CREATE FUNCTION view.quotient(dividend numeric, divisor numeric, places integer) RETURNS numeric
LANGUAGE sql IMMUTABLE AS $$
    SELECT round(div(dividend * 1e10, nullif(divisor, 0)) * 1e-10, places)
$$;

-- What each item is worth at the close of a day. `unit_cost` is null where there is no stock.
-- It reads only the public views, which are all that a SQL user is granted.
CREATE FUNCTION view.valuation_on(ledger text, day date)
RETURNS TABLE (item text, quantity numeric, value numeric, unit_cost numeric, currency text, status text)
LANGUAGE sql STABLE AS $$
    SELECT
        i.item,
        worth.quantity,
        worth.value,
        trim_scale(view.quotient(worth.value, worth.quantity, 9)),
        i.currency,
        i.status
    FROM view.items i
    LEFT JOIN LATERAL (
        SELECT v.quantity, v.value
        FROM view.item_values v
        WHERE v.ledger = i.ledger AND v.item = i.item AND v.day = coalesce(
            -- Through a view, the index cannot give the last day alone. Most items are spared reading all theirs.
            (
                SELECT max(recent.day) FROM view.item_values recent
                WHERE recent.ledger = i.ledger AND recent.item = i.item AND recent.day BETWEEN $2 - 31 AND $2
            ),
            (
                SELECT max(earlier.day) FROM view.item_values earlier
                WHERE earlier.ledger = i.ledger AND earlier.item = i.item AND earlier.day <= $2
            )
        )
        LIMIT 1 -- keeps this a probe for each item
    ) latest ON true
    CROSS JOIN LATERAL (
        SELECT coalesce(latest.quantity, i.opening) AS quantity, coalesce(latest.value, i.opening_value) AS value
    ) worth
    WHERE i.ledger = $1
$$;

-- The same for the service: one row, for the item whose stored state is given.
CREATE FUNCTION view.worth_of(ledger integer, pass integer, item text, item_state jsonb, day date)
RETURNS TABLE (quantity numeric, value numeric, unit_cost numeric)
LANGUAGE sql STABLE AS $$
    SELECT worth.quantity, worth.value, trim_scale(view.quotient(worth.value, worth.quantity, 9))
    FROM (
        SELECT
            coalesce(latest.valuation ->> 0, $4 ->> 'opening')::numeric AS quantity,
            coalesce(latest.valuation ->> 1, $4 ->> 'opening_value')::numeric AS value
        FROM (SELECT) one_row
        LEFT JOIN (
            SELECT v.valuation
            FROM view.facts v
            WHERE v.ledger = $1 AND v.pass = $2
                AND v.kind = 5 AND v.item = $3 AND v.location = '*'
                AND v.day <= $5 AND NOT v.withdrawn
            ORDER BY v.day DESC
            LIMIT 1
        ) latest ON true
    ) worth
$$;

-- Shares an item's value among its keys, by their closes on a day. Each gets the rounded share of all the keys up to
-- it, less that of those before it, so the shares add up. Where the closes add up to zero, the keys weigh the same.
CREATE FUNCTION view.shares_of(ledger integer, pass integer, item text, item_value numeric, day date)
RETURNS TABLE (location text, quantity numeric, value numeric)
LANGUAGE sql STABLE AS $$
    WITH stock AS (
        SELECT k.location, coalesce(latest.close, (k.state -> 'settings' ->> 'opening')::numeric) AS close
        FROM view.facts k
        LEFT JOIN LATERAL (
            SELECT b.close
            FROM view.facts b
            WHERE b.ledger = $1 AND b.pass = $2
                AND b.kind = 0 AND b.item = $3 AND b.location = k.location
                AND b.day <= $5 AND NOT b.withdrawn
            ORDER BY b.day DESC
            LIMIT 1
        ) latest ON true
        WHERE k.ledger = $1 AND k.pass = $2 AND k.kind = 4 AND k.item = $3
    ), weighted AS (
        SELECT location, close, CASE WHEN sum(close) OVER () = 0 THEN 1 ELSE close END AS weight
        FROM stock
    ), running AS (
        SELECT location, close, weight, sum(weight) OVER (ORDER BY location) AS so_far, sum(weight) OVER () AS whole
        FROM weighted
    )
    SELECT
        location,
        close,
        view.quotient($4 * so_far, whole, scale($4)) - view.quotient($4 * (so_far - weight), whole, scale($4))
    FROM running
$$;

COMMENT ON FUNCTION view.quotient IS 'Private: may change in any release.';
COMMENT ON FUNCTION view.worth_of IS 'Private: may change in any release. Call view.valuation_on.';
COMMENT ON FUNCTION view.shares_of IS 'Private: may change in any release.';
