-- `key` is a digest of the caller's idempotency key. `handle` lets a guarded call find the request that it left open.
-- `expires` is the time, in seconds, at which a pending or approved request lapses.
CREATE TABLE requests (
    tenant TEXT NOT NULL REFERENCES tenants,
    id TEXT NOT NULL,
    key TEXT,
    handle TEXT,
    requester TEXT NOT NULL,
    state TEXT NOT NULL,
    created REAL NOT NULL,
    expires REAL,
    PRIMARY KEY (tenant, id),
    UNIQUE (tenant, key)
) WITHOUT ROWID;

CREATE INDEX requests_by_state ON requests (tenant, state, created);
CREATE INDEX requests_by_age ON requests (tenant, created, id);
CREATE INDEX requests_by_expiry ON requests (expires) WHERE expires IS NOT NULL;
CREATE INDEX requests_by_handle ON requests (tenant, handle) WHERE handle IS NOT NULL;

-- All that may hold a secret: the action, its effects and its result. No proof depends on it.
CREATE TABLE payloads (
    tenant TEXT NOT NULL,
    request TEXT NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (tenant, request),
    FOREIGN KEY (tenant, request) REFERENCES requests
);

-- A caller on another machine shows that it is still waiting, or running, by moving `ends` on.
CREATE TABLE leases (
    tenant TEXT NOT NULL,
    request TEXT NOT NULL,
    attempt TEXT NOT NULL,
    ends REAL,
    PRIMARY KEY (tenant, request),
    FOREIGN KEY (tenant, request) REFERENCES requests
) WITHOUT ROWID;
CREATE INDEX leases_by_end ON leases (ends) WHERE ends IS NOT NULL;

CREATE TABLE permits (
    tenant TEXT NOT NULL REFERENCES tenants,
    id TEXT NOT NULL,
    signature BLOB NOT NULL,
    expires REAL NOT NULL,
    state TEXT NOT NULL CHECK (state IN ('live', 'used', 'void')),
    PRIMARY KEY (tenant, id)
) WITHOUT ROWID;

-- `[[allow]]` entries that a person gave while approving. Without a `session`, one holds for good.
CREATE TABLE grants (
    tenant TEXT NOT NULL REFERENCES tenants,
    name TEXT NOT NULL,
    session TEXT,
    entry TEXT NOT NULL,
    created REAL NOT NULL,
    PRIMARY KEY (tenant, name)
) WITHOUT ROWID;
