-- A tombstone for each name whose ledger was deleted. It keeps a late batch from bringing that ledger back.
CREATE TABLE view.deletions (
    name       text COLLATE "C" PRIMARY KEY,
    next_epoch bigint NOT NULL -- a batch of a lower epoch is the deleted ledger's
);

-- The deleted ledgers that still have facts, which are swept a few at a time.
CREATE TABLE view.unswept (
    ledger integer PRIMARY KEY
);

COMMENT ON TABLE view.deletions IS 'Private: may change in any release.';
COMMENT ON TABLE view.unswept IS 'Private: may change in any release.';
