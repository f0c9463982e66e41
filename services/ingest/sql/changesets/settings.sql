-- All the settings of each key that the changeset $2 touched, in the order in which they came.
SELECT s.item AS "item!: Name", s.location AS "location!: Name", s.opening AS "opening!", s.threshold,
       s.threshold_changes AS "threshold_changes!: Json<ThresholdChanges>", s.changeset AS "changeset: Name"
FROM (SELECT DISTINCT item, location FROM ledger.settings WHERE ledger = $1 AND changeset = $2) touched
CROSS JOIN LATERAL (
    SELECT item, location, commit, request, opening, threshold, threshold_changes, changeset
    FROM ledger.settings
    WHERE ledger = $1 AND item = touched.item AND location = touched.location
    OFFSET 0 -- keeps this a probe for each key
) s
ORDER BY s.item, s.location, s.commit, s.request
