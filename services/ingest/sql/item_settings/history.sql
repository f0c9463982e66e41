-- Every change up to the commit $2, in order.
SELECT
    s.item AS "item: Name",
    s.method AS "method: Method", s.unit_cost, s.revaluations AS "revaluations: Json<Revaluations>",
    s.commit, c.committed_at, s.sender, s.override AS override_reason, s.changeset AS "changeset: Name"
FROM ledger.item_settings s
JOIN ledger.commits c ON c.ledger = s.ledger AND c.commit = s.commit
WHERE s.ledger = $1 AND c.ledger = $1 AND s.commit <= $2
ORDER BY s.commit, s.request, s.item
