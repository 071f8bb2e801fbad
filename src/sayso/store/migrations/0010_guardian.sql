-- The folder, on its holder's machine, in which a key's guardian questions are taken to be asked.
ALTER TABLE credentials ADD COLUMN workspace TEXT;

-- Recent approvals under a policy with limits. `question` is a digest of the key, the policy and what was asked.
CREATE TABLE guardian_approvals (
    tenant TEXT NOT NULL REFERENCES tenants,
    question TEXT NOT NULL,
    receipt INTEGER NOT NULL,
    retries INTEGER NOT NULL,
    expires REAL NOT NULL,
    PRIMARY KEY (tenant, question)
) WITHOUT ROWID;
