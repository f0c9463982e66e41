-- For each wanted key, its last so many pages from the page $5 to $6.
SELECT wanted.place AS "place!", p.page AS "page!", p.totals AS "totals!", p.results AS "results!"
FROM unnest($2::text[], $3::text[], $4::bigint[]) WITH ORDINALITY AS wanted (item, location, pages, place)
CROSS JOIN LATERAL (
    SELECT page, totals, results FROM ledger.pages
    WHERE ledger = $1 AND item = wanted.item AND location = wanted.location AND page BETWEEN $5 AND $6
    ORDER BY page DESC
    LIMIT wanted.pages
) p
ORDER BY wanted.place
