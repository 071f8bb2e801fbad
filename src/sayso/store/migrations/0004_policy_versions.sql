-- The policy that a server applies. The highest version is in force on every node. `origin` is `file` or `push`.
CREATE TABLE policy_versions (
    tenant TEXT NOT NULL REFERENCES tenants,
    version INTEGER NOT NULL,
    text TEXT NOT NULL,
    origin TEXT NOT NULL,
    author TEXT NOT NULL,
    created REAL NOT NULL,
    PRIMARY KEY (tenant, version)
);
