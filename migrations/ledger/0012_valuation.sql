-- Valuation: its input (prices, the settings of items) and its results (items, item_pages).

-- Null until valuation is turned on. Then its terms, and the commit and the sequence at which that was.
ALTER TABLE ledger.ledgers ADD valuation jsonb;

-- A receipt may have one of the two.
ALTER TABLE ledger.records ADD unit_cost numeric, ADD cost numeric;

-- Append-only: an item's complete settings after each request that changed them. They count among a ledger's settings.
CREATE TABLE ledger.item_settings (
    ledger       integer NOT NULL,
    request      integer NOT NULL, -- orders the requests of one commit
    commit       bigint NOT NULL,
    item         text COLLATE "C" NOT NULL,
    method       text NOT NULL CHECK (method IN ('average', 'fifo')),
    unit_cost    numeric NOT NULL,
    revaluations jsonb NOT NULL,
    sender       text,
    override     text,
    changeset    text COLLATE "C",
    PRIMARY KEY (ledger, item, commit, request)
);

-- Each item that has been valued.
CREATE TABLE ledger.items (
    ledger integer NOT NULL,
    item   text COLLATE "C" NOT NULL,
    state  bytea NOT NULL, -- packed
    PRIMARY KEY (ledger, item)
) WITH (fillfactor = 85);

-- An item's pages cover the whole calendar between them. Each holds the pool before its first day, and its days' flows
-- and values, packed.
CREATE TABLE ledger.item_pages (
    ledger    integer NOT NULL,
    first_day date NOT NULL,
    last_day  date NOT NULL,
    item      text COLLATE "C" NOT NULL,
    bytes     bytea NOT NULL,
    PRIMARY KEY (ledger, item, last_day)
) WITH (fillfactor = 70, toast_tuple_target = 8160);

-- A rerun whose location is empty values its whole item again.
CREATE INDEX reruns_of_items ON ledger.reruns (ledger, item) WHERE location = '' AND state IN ('pending', 'running');
