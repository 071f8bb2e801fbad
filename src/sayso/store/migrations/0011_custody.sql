-- A tenant with no row has the defaults. `separation` is `root` or `chain`; the next two are 0 or 1.
-- `halted` is a time, and `halt_cause` says why.
CREATE TABLE tenant_states (
    tenant TEXT NOT NULL PRIMARY KEY REFERENCES tenants,
    separation TEXT NOT NULL DEFAULT 'root',
    distinct_parties INTEGER NOT NULL DEFAULT 0,
    require_anchor INTEGER NOT NULL DEFAULT 0,
    halted REAL,
    halt_cause TEXT
) WITHOUT ROWID;

ALTER TABLE credentials ADD COLUMN suspended REAL;

-- A dispatch has the id of its key. `lineage` is the ids from the root down to itself, each followed by a slash.
-- `scope` is a JSON list of work items, or NULL for all.
CREATE TABLE dispatches (
    tenant TEXT NOT NULL REFERENCES tenants,
    id TEXT NOT NULL REFERENCES credentials,
    lineage TEXT NOT NULL CHECK (lineage LIKE '%' || id || '/'),
    agent TEXT,
    scope TEXT,
    public_key TEXT,
    PRIMARY KEY (tenant, id)
) WITHOUT ROWID;

CREATE TABLE self_dealing (
    tenant TEXT NOT NULL REFERENCES tenants,
    lineage TEXT NOT NULL,
    at REAL NOT NULL
);
CREATE INDEX self_dealing_by_time ON self_dealing (tenant, at);

-- `body` is the whole item as JSON. The other columns are for finding it, and for the checks.
CREATE TABLE work_items (
    tenant TEXT NOT NULL REFERENCES tenants,
    id TEXT NOT NULL,
    created REAL NOT NULL,
    state TEXT NOT NULL,
    holder TEXT,
    verifier TEXT,
    artifact TEXT,
    body TEXT NOT NULL,
    PRIMARY KEY (tenant, id),
    FOREIGN KEY (tenant, holder) REFERENCES dispatches,
    FOREIGN KEY (tenant, verifier) REFERENCES dispatches,
    CHECK (state IN ('pending', 'contracted') OR holder IS NOT NULL),
    CHECK (state != 'verified' OR (verifier IS NOT NULL AND verifier != holder AND artifact IS NOT NULL))
);
CREATE INDEX work_items_by_age ON work_items (tenant, created, id);
CREATE INDEX work_items_by_state ON work_items (state, tenant);
CREATE INDEX work_items_by_artifact ON work_items (tenant, artifact) WHERE artifact IS NOT NULL;

-- Everyone who ever held an item (`item:ID`) or handed in an artifact (`artifact:DIGEST`). Rows are only ever added.
CREATE TABLE contributors (
    tenant TEXT NOT NULL,
    subject TEXT NOT NULL,
    dispatch TEXT NOT NULL,
    PRIMARY KEY (tenant, subject, dispatch),
    FOREIGN KEY (tenant, dispatch) REFERENCES dispatches
) WITHOUT ROWID;

-- The latest capability that each party was given for a step. `party` is a lineage, or a person's identity.
CREATE TABLE capabilities (
    tenant TEXT NOT NULL REFERENCES tenants,
    item TEXT NOT NULL,
    step TEXT NOT NULL,
    party TEXT NOT NULL,
    attempt INTEGER NOT NULL,
    permit TEXT NOT NULL,
    PRIMARY KEY (tenant, item, step, party)
) WITHOUT ROWID;

-- The refusals that the ledger already has, so that it gets each only once.
CREATE TABLE refusals (
    tenant TEXT NOT NULL REFERENCES tenants,
    item TEXT NOT NULL,
    attempt INTEGER NOT NULL,
    party TEXT NOT NULL,
    step TEXT NOT NULL,
    code TEXT NOT NULL,
    PRIMARY KEY (tenant, item, attempt, party, step, code)
) WITHOUT ROWID;
