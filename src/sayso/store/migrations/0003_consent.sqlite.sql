-- SQLite gathers no statistics by itself, and assumes that a tenant has about ten rows. It would then read every
-- request ever made, in order of age, to list the few that are open. The last ANALYZE loads these figures.
ANALYZE sqlite_master;
INSERT INTO sqlite_stat1 (tbl, idx, stat) VALUES
    ('requests', 'requests', '1000000 1000000 1'),
    ('requests', 'sqlite_autoindex_requests_2', '1000000 1000000 1'),
    ('requests', 'requests_by_age', '1000000 1000000 1 1'),
    ('requests', 'requests_by_state', '1000000 1000000 100 1'),
    ('requests', 'requests_by_handle', '1000 1000 1'),
    ('requests', 'requests_by_expiry', '1000 1');
ANALYZE sqlite_master;
