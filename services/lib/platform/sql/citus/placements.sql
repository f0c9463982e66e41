-- Where each ledger lives, or only the one named $1. The schema's name takes the place of each SCHEMA.
SELECT l.id, l.name, n.groupid, n.nodename || ':' || n.nodeport
FROM SCHEMA.names l
JOIN pg_dist_placement p ON p.shardid = get_shard_id_for_distribution_column('SCHEMA.ledgers', l.id)
JOIN pg_dist_node n ON n.groupid = p.groupid AND n.noderole = 'primary'
WHERE l.name IS NOT NULL AND ($1::text IS NULL OR l.name = $1)
