-- The rule for stock on a day, for both `view.stock_on` and the service's own lists.

-- A key's stock at the close of `day`, given its settings and its last close on or before that day, if it has one.
-- It reads no table, because its callers may not read the same ones: a SQL user is granted only the public views.
CREATE FUNCTION view.stock_from(
    day date, last_close numeric, opening numeric, first_threshold numeric, threshold_changes jsonb, is_blocked boolean
)
RETURNS TABLE (close numeric, threshold numeric, low boolean, status text)
LANGUAGE sql STABLE AS $$
    SELECT
        figures.close,
        figures.threshold,
        CASE WHEN NOT is_blocked THEN coalesce(figures.close < figures.threshold, false) END,
        CASE WHEN is_blocked THEN 'blocked' ELSE 'ready' END
    FROM (
        SELECT
            coalesce(last_close, opening) AS close,
            -- Most keys have no dated threshold, and are spared the call.
            CASE
                WHEN threshold_changes = '[]' THEN first_threshold
                ELSE view.threshold_on(first_threshold, threshold_changes, day)
            END AS threshold
        OFFSET 0 -- works each figure out once
    ) figures
$$;

COMMENT ON FUNCTION view.stock_from IS 'Private: may change in any release. Call view.stock_on.';

CREATE OR REPLACE FUNCTION view.stock_on(ledger text, day date)
RETURNS TABLE (item text, location text, close numeric, threshold numeric, low boolean, status text)
LANGUAGE sql STABLE AS $$
    SELECT k.item, k.location, stock.close, stock.threshold, stock.low, stock.status
    FROM view.keys k
    LEFT JOIN LATERAL (
        SELECT b.close
        FROM view.balances b
        WHERE b.ledger_id = k.ledger_id AND b.item = k.item AND b.location = k.location AND b.day <= $2
        ORDER BY b.day DESC
        LIMIT 1
    ) latest ON true
    CROSS JOIN LATERAL
        view.stock_from($2, latest.close, k.opening, k.threshold, k.threshold_changes, k.status = 'blocked') stock
    WHERE k.ledger = $1
$$;
