-- Stores settings whose threshold changes stay as they are, and so are not sent. Parsing and compressing a long list
-- again would be most of the work. The settings of a key that has no row fail on NOT NULL.
INSERT INTO ledger.settings (ledger, commit, request, item, location,
                             opening, threshold, threshold_changes, sender, override, changeset)
SELECT head.id, $2, s.request, s.item, s.location, s.opening, s.threshold,
       (
           SELECT threshold_changes FROM ledger.keys
           WHERE ledger = head.id AND ledger = $1 AND item = s.item AND location = s.location
       ),
       s.sender, s.override, s.changeset
FROM ledger.ledgers head, unnest($3::ledger.new_settings[]) s
WHERE head.id = $1
