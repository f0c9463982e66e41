-- What waits for a worker or for a person: reruns, and records set aside.

-- From the shallowest to the deepest, so that greatest() merges two.
CREATE TYPE ledger.rerun_action AS ENUM ('recompute', 'rebuild', 'duplicate');
CREATE TYPE ledger.rerun_state AS ENUM ('pending', 'running', 'done', 'dead', 'dismissed');

-- "Redo this key from this day, this deep." Finished rows stay, as the audit.
CREATE TABLE ledger.reruns (
    ledger           integer NOT NULL REFERENCES ledger.ledgers,
    id               bigint GENERATED ALWAYS AS IDENTITY,
    item             text COLLATE "C" NOT NULL,
    location         text COLLATE "C" NOT NULL,
    action           ledger.rerun_action NOT NULL,
    from_day         date,                             -- null: from the beginning
    movement         text COLLATE "C",                 -- what a `duplicate` cancelled
    reason           text,
    sender           text,
    requested_at     timestamptz NOT NULL DEFAULT now(),
    merged           jsonb NOT NULL DEFAULT '[]',      -- the later requests that this one also serves
    state            ledger.rerun_state NOT NULL DEFAULT 'pending',
    due_at           timestamptz NOT NULL DEFAULT now(), -- when it may be claimed; while running, the lease's end
    fence            bigint NOT NULL DEFAULT 0,        -- rises with each claim; only its holder may finish
    attempts         integer NOT NULL DEFAULT 0,
    error            text,
    finished_at      timestamptz,
    commit           bigint,
    events           bigint,                           -- how many facts it changed
    dismissed_by     text,
    dismissed_reason text,
    PRIMARY KEY (ledger, id),
    CHECK ((state = 'done') = (commit IS NOT NULL)),
    CHECK ((state IN ('pending', 'running')) = (finished_at IS NULL))
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 5000);

-- Polling reads this index alone, so finished rows cost it nothing.
CREATE INDEX reruns_due ON ledger.reruns (due_at, id) WHERE state IN ('pending', 'running');
CREATE INDEX reruns_not_done ON ledger.reruns (ledger, state, id) WHERE state <> 'done';
CREATE UNIQUE INDEX reruns_unclaimed ON ledger.reruns (ledger, item, location) WHERE state = 'pending' AND fence = 0;
CREATE INDEX reruns_with_events ON ledger.reruns (ledger, item, location) WHERE events > 0;

CREATE TABLE ledger.quarantine (
    ledger           integer NOT NULL REFERENCES ledger.ledgers,
    id               bigint GENERATED ALWAYS AS IDENTITY,
    raw              bytea NOT NULL,
    digest           bytea NOT NULL GENERATED ALWAYS AS (sha256(raw)) STORED,
    errors           jsonb NOT NULL,
    commit           bigint NOT NULL,
    sender           text,
    received_at      timestamptz NOT NULL DEFAULT now(),
    dismissed_at     timestamptz,
    dismissed_by     text,
    dismissed_reason text,
    PRIMARY KEY (ledger, id),
    UNIQUE (ledger, digest)
);

CREATE INDEX quarantine_open ON ledger.quarantine (ledger, id) WHERE dismissed_at IS NULL;
