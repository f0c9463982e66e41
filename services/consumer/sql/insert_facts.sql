INSERT INTO view.facts (
    ledger, pass,
    kind, item, location, day,
    version, withdrawn, close, threshold, state,
    committed_at, cause, cause_id, cause_revision,
    earlier_version, earlier_close, valuation
)
SELECT
    head.id, $2,
    unnest($3::smallint[]), unnest($4::text[]), unnest($5::text[]), unnest($6::date[]),
    unnest($7::bigint[]), unnest($8::boolean[]), unnest($9::numeric[]), unnest($10::numeric[]), unnest($11::jsonb[]),
    unnest($12::timestamptz[]), unnest($13::text[]), unnest($14::text[]), unnest($15::bigint[]),
    unnest($16::bigint[]), unnest($17::numeric[]), unnest($18::jsonb[])
FROM view.ledgers head -- with $1 in place of its id, Citus would commit in two phases
WHERE head.id = $1
