-- The stored facts within some runs of days, each of one kind and key. `run` counts the runs from 1.
SELECT
    wanted.run AS "run!",
    f.address AS "address!",
    f.day, f.version, f.withdrawn, f.close, f.threshold, f.state, f.valuation,
    f.committed_at, f.cause, f.cause_id, f.cause_revision, f.earlier_version, f.earlier_close
FROM unnest($3::smallint[], $4::text[], $5::text[], $6::date[], $7::date[])
    WITH ORDINALITY AS wanted (kind, item, location, first_day, last_day, run)
CROSS JOIN LATERAL (
    SELECT
        ctid::text AS address,
        day, version, withdrawn, close, threshold, state, valuation,
        committed_at, cause, cause_id, cause_revision, earlier_version, earlier_close
    FROM view.facts
    WHERE ledger = $1 AND pass = $2
        AND kind = wanted.kind AND item = wanted.item AND location = wanted.location
        AND day BETWEEN wanted.first_day AND wanted.last_day
    OFFSET 0 -- keeps this a probe for each run, whatever the planner believes about the table's size
) f
