-- Those of the wanted keys that existed after the commit $4, as they stood then.
WITH blocked AS MATERIALIZED (
    SELECT content.item, unnest(ARRAY[content.location, content.to_location]) AS location
    FROM ledger.records contested,
    LATERAL (
        SELECT item, location, to_location, commit FROM ledger.records
        WHERE ledger = $1 AND id = contested.id AND revision = contested.revision
        OFFSET 0 -- keeps this a probe by id
    ) content
    WHERE contested.ledger = $1 AND contested.variant = 1 AND contested.commit <= $4 AND content.commit <= $4
      AND NOT EXISTS (
          SELECT FROM ledger.records later
          WHERE later.ledger = $1 AND later.id = contested.id AND later.revision > contested.revision
            AND later.commit <= $4 -- the sum keeps the index by commit out of it
          OFFSET 0
      )
)
SELECT
    wanted.item AS "item!: Name",
    wanted.location AS "location!: Name",
    coalesce(s.opening, 0) AS "opening?",
    (wanted.item, wanted.location) IN (SELECT item, location FROM blocked WHERE location IS NOT NULL) AS "is_blocked!"
FROM unnest($2::text[], $3::text[]) WITH ORDINALITY AS wanted (item, location, place)
LEFT JOIN LATERAL (
    SELECT opening FROM ledger.settings
    WHERE ledger = $1 AND item = wanted.item AND location = wanted.location AND commit <= $4
    ORDER BY commit DESC, request DESC
    LIMIT 1
) s ON true
WHERE s.opening IS NOT NULL
   OR (
       SELECT true FROM ledger.records
       WHERE ledger = $1 AND item = wanted.item AND location = wanted.location AND commit <= $4
       ORDER BY day
       LIMIT 1
   )
   OR (
       SELECT true FROM ledger.records
       WHERE ledger = $1 AND item = wanted.item AND to_location = wanted.location AND commit <= $4
       ORDER BY day
       LIMIT 1
   )
ORDER BY wanted.place
