-- `kind` is `person` or `agent`. A row is never changed or removed, so a name in the ledger keeps its meaning.
CREATE TABLE principals (
    tenant TEXT NOT NULL REFERENCES tenants,
    name TEXT NOT NULL,
    kind TEXT NOT NULL,
    PRIMARY KEY (tenant, name)
) WITHOUT ROWID;

-- `form` is `key`, `link` or `session`. `digest` is the SHA-256 of the secret. `parent` is the credential that began it.
CREATE TABLE credentials (
    id TEXT NOT NULL PRIMARY KEY,
    tenant TEXT NOT NULL,
    name TEXT NOT NULL,
    role TEXT NOT NULL,
    form TEXT NOT NULL,
    digest BLOB NOT NULL,
    parent TEXT,
    author TEXT NOT NULL,
    created REAL NOT NULL,
    expires REAL,
    revoked REAL,
    spent REAL,
    FOREIGN KEY (tenant, name) REFERENCES principals (tenant, name)
) WITHOUT ROWID;
CREATE INDEX credentials_in_order ON credentials (tenant, form, created, id);
CREATE INDEX credentials_by_name ON credentials (tenant, name);
CREATE INDEX credentials_by_parent ON credentials (parent);
