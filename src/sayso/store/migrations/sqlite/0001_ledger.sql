CREATE TABLE tenants (
    tenant TEXT NOT NULL PRIMARY KEY,
    origin TEXT NOT NULL
) WITHOUT ROWID;

-- Ed25519 seeds. The highest serial signs.
CREATE TABLE signing_keys (
    tenant TEXT NOT NULL REFERENCES tenants,
    serial INTEGER NOT NULL,
    seed BLOB NOT NULL,
    PRIMARY KEY (tenant, serial)
) WITHOUT ROWID;

-- The signed checkpoint of the whole ledger, replaced by every append. NULL until the first.
CREATE TABLE checkpoints (
    tenant TEXT NOT NULL PRIMARY KEY REFERENCES tenants,
    note TEXT
) WITHOUT ROWID;

-- `hashes` is the leaf hash, then the root of each complete subtree that ends at this entry.
-- `root` is the whole tree's root once this entry was added, which shows where damage begins.
-- `time` is in microseconds. `latest` is the highest `time` so far, which stays sorted when the clock does not.
CREATE TABLE ledger (
    tenant TEXT NOT NULL REFERENCES tenants,
    position INTEGER NOT NULL,
    time INTEGER NOT NULL,
    latest INTEGER NOT NULL,
    hashes BLOB NOT NULL,
    root BLOB NOT NULL,
    body BLOB NOT NULL,
    PRIMARY KEY (tenant, position)
);
CREATE INDEX ledger_late ON ledger (tenant, position, time) WHERE time < latest;

-- What an entry can be found by, such as `verdict=ask`.
CREATE TABLE ledger_terms (
    tenant TEXT NOT NULL,
    term TEXT NOT NULL,
    position INTEGER NOT NULL,
    PRIMARY KEY (tenant, term, position)
) WITHOUT ROWID;

CREATE TABLE policies (
    tenant TEXT NOT NULL REFERENCES tenants,
    digest TEXT NOT NULL,
    canonical BLOB NOT NULL,
    PRIMARY KEY (tenant, digest)
);

-- REPLACE deletes without firing delete triggers, so it is stopped here, whether it collides on the key or the rowid.
CREATE TRIGGER ledger_in_sequence BEFORE INSERT ON ledger
WHEN NEW.position IS NOT (SELECT coalesce(max(position) + 1, 0) FROM ledger WHERE tenant = NEW.tenant)
    OR EXISTS (SELECT 1 FROM ledger WHERE rowid = NEW.rowid)
BEGIN SELECT RAISE(ABORT, 'the ledger is append-only: an entry must take the next position'); END;

CREATE TRIGGER ledger_no_update BEFORE UPDATE ON ledger
BEGIN SELECT RAISE(ABORT, 'the ledger is append-only: entries cannot be changed'); END;

CREATE TRIGGER ledger_no_delete BEFORE DELETE ON ledger
BEGIN SELECT RAISE(ABORT, 'the ledger is append-only: entries cannot be deleted'); END;

CREATE TRIGGER ledger_terms_no_update BEFORE UPDATE ON ledger_terms
BEGIN SELECT RAISE(ABORT, 'the ledger is append-only: search terms cannot be changed'); END;

CREATE TRIGGER ledger_terms_no_delete BEFORE DELETE ON ledger_terms
BEGIN SELECT RAISE(ABORT, 'the ledger is append-only: search terms cannot be deleted'); END;

CREATE TRIGGER policies_no_replace BEFORE INSERT ON policies
WHEN EXISTS (SELECT 1 FROM policies WHERE tenant = NEW.tenant AND digest = NEW.digest)
    OR EXISTS (SELECT 1 FROM policies WHERE rowid = NEW.rowid)
BEGIN SELECT RAISE(ABORT, 'the ledger is append-only: recorded policies cannot be replaced'); END;

CREATE TRIGGER policies_no_update BEFORE UPDATE ON policies
BEGIN SELECT RAISE(ABORT, 'the ledger is append-only: recorded policies cannot be changed'); END;

CREATE TRIGGER policies_no_delete BEFORE DELETE ON policies
BEGIN SELECT RAISE(ABORT, 'the ledger is append-only: recorded policies cannot be deleted'); END;
