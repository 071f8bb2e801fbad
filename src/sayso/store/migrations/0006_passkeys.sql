-- `enrolled` and `removed` are the indexes of ledger entries. The public key is read from the first, and kept only there.
CREATE TABLE passkeys (
    tenant TEXT NOT NULL REFERENCES tenants,
    id TEXT NOT NULL,
    person TEXT NOT NULL,
    label TEXT NOT NULL,
    credential TEXT NOT NULL,
    origin TEXT NOT NULL,
    created REAL NOT NULL,
    counter INTEGER NOT NULL,
    enrolled INTEGER NOT NULL,
    removed INTEGER,
    PRIMARY KEY (tenant, id)
);

-- The challenges that are out. One is deleted when it is answered.
CREATE TABLE passkey_challenges (
    tenant TEXT NOT NULL REFERENCES tenants,
    person TEXT NOT NULL,
    nonce TEXT NOT NULL,
    expires REAL NOT NULL,
    PRIMARY KEY (tenant, person, nonce)
) WITHOUT ROWID;

-- With `sealed`, the seed is encrypted under a file outside the database. A retired key's seed is empty.
ALTER TABLE signing_keys ADD COLUMN sealed INTEGER NOT NULL DEFAULT 0;
ALTER TABLE signing_keys ADD COLUMN public_key BLOB;

-- What the permit was signed for, as JSON, so that a new signing key can sign it again.
ALTER TABLE permits ADD COLUMN binding TEXT;
