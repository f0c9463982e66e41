-- Rewrites facts at the addresses where this transaction has just read them.
UPDATE view.facts f
SET version = changed.version,
    withdrawn = changed.withdrawn,
    close = changed.close,
    threshold = changed.threshold,
    state = changed.state,
    committed_at = changed.committed_at,
    cause = changed.cause,
    cause_id = changed.cause_id,
    cause_revision = changed.cause_revision,
    earlier_version = changed.earlier_version,
    earlier_close = changed.earlier_close,
    valuation = changed.valuation
FROM (
    SELECT
        unnest($2::text[]::tid[]) AS address,
        unnest($3::bigint[]) AS version,
        unnest($4::boolean[]) AS withdrawn,
        unnest($5::numeric[]) AS close,
        unnest($6::numeric[]) AS threshold,
        unnest($7::jsonb[]) AS state,
        unnest($8::timestamptz[]) AS committed_at,
        unnest($9::text[]) AS cause,
        unnest($10::text[]) AS cause_id,
        unnest($11::bigint[]) AS cause_revision,
        unnest($12::bigint[]) AS earlier_version,
        unnest($13::numeric[]) AS earlier_close,
        unnest($14::jsonb[]) AS valuation
    -- This drops nothing. It makes a generic plan expect one row, and so fetch by address even if it was made while
    -- the table was empty. Without it, that plan walks all the ledger's facts.
    LIMIT cardinality($2::text[])
) changed
WHERE f.ledger = $1 AND f.ctid = changed.address
