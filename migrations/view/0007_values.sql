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
    f.version,
    f.ledger AS ledger_id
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
    ) AS status,
    f.ledger AS ledger_id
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
        WHERE v.ledger_id = i.ledger_id AND v.item = i.item AND v.day = coalesce(
            -- Through a view, the index cannot give the last day alone. Most items are spared reading all theirs.
            (
                SELECT max(recent.day) FROM view.item_values recent
                WHERE recent.ledger_id = i.ledger_id AND recent.item = i.item AND recent.day BETWEEN $2 - 31 AND $2
            ),
            (
                SELECT max(earlier.day) FROM view.item_values earlier
                WHERE earlier.ledger_id = i.ledger_id AND earlier.item = i.item AND earlier.day <= $2
            )
        )
        LIMIT 1 -- keeps this a probe for each item
    ) latest ON true
    CROSS JOIN LATERAL (
        SELECT coalesce(latest.quantity, i.opening) AS quantity, coalesce(latest.value, i.opening_value) AS value
    ) worth
    WHERE i.ledger = $1
$$;

-- The same for the service: one row, from an item's stored state and its last value up to the day, if it has one.
-- This and the next read no table, because Citus lets no function do that within a worker's query.
CREATE FUNCTION view.worth_of(item_state jsonb, last_value jsonb)
RETURNS TABLE (quantity numeric, value numeric, unit_cost numeric)
LANGUAGE sql IMMUTABLE AS $$
    SELECT worth.quantity, worth.value, trim_scale(view.quotient(worth.value, worth.quantity, 9))
    FROM (
        SELECT
            coalesce(last_value ->> 0, item_state ->> 'opening')::numeric AS quantity,
            coalesce(last_value ->> 1, item_state ->> 'opening_value')::numeric AS value
    ) worth
$$;

-- Shares an item's value among its keys, by their closes on a day. Each gets the rounded share of all the keys up to
-- it, less that of those before it, so the shares add up. Where the closes add up to zero, the keys weigh the same.
CREATE FUNCTION view.shares_of(item_value numeric, locations text[], closes numeric[])
RETURNS TABLE (location text, quantity numeric, value numeric)
LANGUAGE sql IMMUTABLE AS $$
    WITH weighted AS (
        SELECT location, close, CASE WHEN sum(close) OVER () = 0 THEN 1 ELSE close END AS weight
        FROM unnest(locations, closes) AS stock (location, close)
    ), running AS (
        SELECT location, close, weight,
               sum(weight) OVER (ORDER BY location COLLATE "C") AS so_far,
               sum(weight) OVER () AS whole
        FROM weighted
    )
    SELECT
        location,
        close,
        view.quotient(item_value * so_far, whole, scale(item_value))
            - view.quotient(item_value * (so_far - weight), whole, scale(item_value))
    FROM running
$$;

COMMENT ON FUNCTION view.quotient IS 'Private: may change in any release.';
COMMENT ON FUNCTION view.worth_of IS 'Private: may change in any release. Call view.valuation_on.';
COMMENT ON FUNCTION view.shares_of IS 'Private: may change in any release.';
