-- The consumer's view. These tables are private: tools read the SQL views.

-- A batch locks its ledger's row first. A pass is the view's own small number for an epoch.
CREATE TABLE view.ledgers (
    id        integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name      text COLLATE "C" NOT NULL UNIQUE,
    time_zone text NOT NULL,
    progress  jsonb NOT NULL, -- what has arrived of the served epoch, and of one being built
    pass      integer NOT NULL GENERATED ALWAYS AS ((progress -> 'served' ->> 'pass')::integer) STORED
) WITH (fillfactor = 10);

CREATE TABLE view.facts (
    ledger          integer NOT NULL,
    pass            integer NOT NULL,
    version         bigint NOT NULL,
    committed_at    timestamptz NOT NULL,
    earlier_version bigint,             -- the second highest version seen, and a balance's close in it
    cause_revision  bigint,
    -- Indexed in place of `version`, so that restating a balance touches no index.
    alert_version   bigint GENERATED ALWAYS AS (CASE WHEN kind = 1 THEN version END) STORED,
    day             date NOT NULL,      -- 1970-01-01 for a fact without a day
    kind            smallint NOT NULL,  -- 0 balance, 1 alert, 2 recovery, 3 shortage, 4 key
    withdrawn       boolean NOT NULL,   -- a tombstone
    item            text COLLATE "C" NOT NULL,
    location        text COLLATE "C" NOT NULL,
    close           numeric,
    earlier_close   numeric,
    threshold       numeric,
    state           jsonb,              -- a key's settings and conflicts
    cause           text NOT NULL,
    cause_id        text,
    PRIMARY KEY (ledger, pass, kind, item, location, day)
) WITH (fillfactor = 45); -- A correction restates a whole block at once. With room for that, no index is touched.

CREATE INDEX facts_recent_alerts ON view.facts (ledger, pass, alert_version, day) WHERE alert_version IS NOT NULL;
CREATE INDEX facts_blocked_keys ON view.facts (ledger, pass, item, location) WHERE state -> 'conflicts' <> '[]';

COMMENT ON TABLE view.ledgers IS 'Private: may change in any release.';
COMMENT ON TABLE view.facts IS 'Private: may change in any release. Read view.balances, view.alerts and view.keys.';
