-- One entry for each revision that has several contents, so that conflicts are found without reading other records.
CREATE INDEX records_contested ON ledger.records (ledger, id, revision) WHERE variant = 1;
