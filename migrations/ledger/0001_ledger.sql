-- The ledger: its input (records, settings), its results (keys, pages) and its events (outbox).
-- Every key starts with the ledger. The busy tables have no foreign keys: one writer fills them, under one lock.

-- The head row. Every commit locks it first, which puts a ledger's commits in one order.
CREATE TABLE ledger.ledgers (
    id             integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name           text COLLATE "C" NOT NULL UNIQUE,
    time_zone      text NOT NULL,
    closed_through date,
    commit         bigint NOT NULL DEFAULT 0,
    sequence       bigint NOT NULL DEFAULT 0,
    committed_at   timestamptz,
    records        bigint NOT NULL DEFAULT 0,
    settings       bigint NOT NULL DEFAULT 0,
    blocked_keys   bigint NOT NULL DEFAULT 0,
    -- New with every change to this row. A writer that read without the lock commits only if it is still the same.
    stamp          uuid NOT NULL DEFAULT gen_random_uuid()
) WITH (fillfactor = 10);

INSERT INTO ledger.ledgers (name, time_zone) VALUES ('default', 'UTC');

CREATE TABLE ledger.commits (
    ledger       integer NOT NULL,
    backfill     boolean NOT NULL,
    commit       bigint NOT NULL,
    commit_id    uuid NOT NULL,
    committed_at timestamptz NOT NULL, -- never before the previous commit's
    after        bigint NOT NULL,      -- its events are those above this, up to sequence
    sequence     bigint NOT NULL,
    records      bigint NOT NULL,      -- how many the ledger held by then, so that a missing one shows
    settings     bigint NOT NULL,
    PRIMARY KEY (ledger, commit)
);

CREATE TYPE ledger.movement_type AS ENUM ('receipt', 'issue', 'adjustment', 'transfer', 'count', 'cancel');

-- Append-only.
CREATE TABLE ledger.records (
    ledger      integer NOT NULL,
    variant     integer NOT NULL,      -- above 0 for a second content of the same revision
    revision    bigint NOT NULL,
    commit      bigint NOT NULL,
    occurred_at timestamptz,           -- null for a plain date
    day         date,
    type        ledger.movement_type NOT NULL,
    id          text COLLATE "C" NOT NULL,
    item        text COLLATE "C",
    location    text COLLATE "C",
    to_location text COLLATE "C",
    quantity    numeric,
    source      text COLLATE "C",
    reference   text COLLATE "C",
    note        text,
    sender      text,
    override    text,                  -- the reason given for changing a locked period
    PRIMARY KEY (ledger, id, revision, variant)
);

CREATE INDEX records_by_key ON ledger.records (ledger, item, location, day) WHERE item IS NOT NULL;
CREATE INDEX records_by_destination ON ledger.records (ledger, item, to_location, day) WHERE to_location IS NOT NULL;
CREATE INDEX records_by_source ON ledger.records (ledger, source, day) WHERE source IS NOT NULL;
CREATE INDEX records_by_reference ON ledger.records (ledger, reference) WHERE reference IS NOT NULL;

-- The movements that count: each is the only content of its id's highest revision, and is no cancel.
CREATE VIEW ledger.movements AS
SELECT * FROM ledger.records r
WHERE r.item IS NOT NULL AND r.variant = 0 AND NOT EXISTS (
    SELECT FROM ledger.records later
    WHERE later.ledger = r.ledger AND later.id = r.id AND (later.revision, later.variant) > (r.revision, 0)
    OFFSET 0 -- keeps this a probe by id, whatever the planner believes about the table's size
);

-- Each key that a record names: two for a transfer, none for a cancel.
CREATE VIEW ledger.mentions AS
SELECT ledger, item, location, day, id, revision, variant FROM ledger.records WHERE item IS NOT NULL
UNION ALL
SELECT ledger, item, to_location, day, id, revision, variant FROM ledger.records WHERE to_location IS NOT NULL;

-- Append-only: a key's complete settings after each request that changed them.
CREATE TABLE ledger.settings (
    ledger            integer NOT NULL,
    request           integer NOT NULL, -- orders the requests of one commit
    commit            bigint NOT NULL,
    item              text COLLATE "C" NOT NULL,
    location          text COLLATE "C" NOT NULL,
    opening           numeric NOT NULL,
    threshold         numeric,
    threshold_changes jsonb NOT NULL,
    sender            text,
    override          text,
    PRIMARY KEY (ledger, item, location, commit, request)
);

CREATE TABLE ledger.keys (
    ledger             integer NOT NULL,
    item               text COLLATE "C" NOT NULL,
    location           text COLLATE "C" NOT NULL,
    opening            numeric NOT NULL,
    threshold          numeric,
    threshold_changes  jsonb NOT NULL,
    conflicts          jsonb NOT NULL,  -- the sorted ids that block the key
    shortage_close     numeric,         -- the figures with which an open shortage began
    shortage_threshold numeric,
    PRIMARY KEY (ledger, item, location)
) WITH (fillfactor = 85);

CREATE INDEX keys_blocked ON ledger.keys (ledger, item, location) WHERE conflicts <> '[]';

-- 64 days of one key, packed by the engine. Free space lets a rewrite stay in its block and skip the index.
CREATE TABLE ledger.pages (
    ledger    integer NOT NULL,
    page      smallint NOT NULL,
    has_count boolean NOT NULL,
    item      text COLLATE "C" NOT NULL,
    location  text COLLATE "C" NOT NULL,
    totals    bytea NOT NULL,
    results   bytea NOT NULL,
    PRIMARY KEY (ledger, item, location, page)
) WITH (fillfactor = 70);

-- Append-only: the events above `after` up to `through`, all of one commit, packed.
CREATE TABLE ledger.outbox (
    ledger     integer NOT NULL,
    after      bigint NOT NULL,
    through    bigint NOT NULL,
    commit     bigint NOT NULL,
    first_item text COLLATE "C" NOT NULL,
    last_item  text COLLATE "C" NOT NULL,
    events     bytea NOT NULL,
    PRIMARY KEY (ledger, through)
) WITH (toast_tuple_target = 8160);

ALTER TABLE ledger.outbox ALTER events SET STORAGE MAIN;

-- Append-only: who moved the period lock, and when.
CREATE TABLE ledger.period_locks (
    ledger         integer NOT NULL REFERENCES ledger.ledgers,
    id             bigint GENERATED ALWAYS AS IDENTITY,
    closed_through date,
    commit         bigint NOT NULL,     -- the ledger's last commit at the time
    sender         text,
    set_at         timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (ledger, id)
);
