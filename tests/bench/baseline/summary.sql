-- The summary of the days $1 to $2 by hand, in one pass over a plain table of the movements that apply.
-- It knows no counts, revisions, conflicts or opening stock, so it does less work than the product.
WITH own AS (
    SELECT item, location,
           sum(CASE WHEN type IN ('issue', 'transfer') THEN -quantity ELSE quantity END) FILTER (WHERE day < $1) AS opening,
           sum(quantity) FILTER (WHERE day BETWEEN $1 AND $2 AND type = 'receipt') AS received,
           sum(quantity) FILTER (WHERE day BETWEEN $1 AND $2 AND type = 'issue') AS issued,
           sum(quantity) FILTER (WHERE day BETWEEN $1 AND $2 AND type = 'transfer') AS transferred_out,
           sum(quantity) FILTER (WHERE day BETWEEN $1 AND $2 AND type = 'adjustment') AS adjusted
    FROM movements
    GROUP BY item, location
),
arriving AS (
    SELECT item, to_location AS location,
           sum(quantity) FILTER (WHERE day < $1) AS opening,
           sum(quantity) FILTER (WHERE day BETWEEN $1 AND $2) AS transferred_in
    FROM movements
    WHERE to_location IS NOT NULL
    GROUP BY item, to_location
),
summary AS (
    SELECT item, location,
           coalesce(own.opening, 0) + coalesce(arriving.opening, 0) AS opening,
           coalesce(received, 0) AS received,
           coalesce(issued, 0) AS issued,
           coalesce(transferred_in, 0) AS transferred_in,
           coalesce(transferred_out, 0) AS transferred_out,
           coalesce(adjusted, 0) AS adjusted
    FROM own FULL JOIN arriving USING (item, location)
)
SELECT *, opening + received - issued + transferred_in - transferred_out + adjusted AS closing
FROM summary
ORDER BY item, location
