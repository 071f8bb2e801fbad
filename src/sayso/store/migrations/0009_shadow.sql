-- The policy on trial beside the live one. `digest` is of its text alone, without any project's file.
CREATE TABLE candidate_policies (
    tenant TEXT NOT NULL PRIMARY KEY REFERENCES tenants,
    text TEXT NOT NULL,
    digest TEXT NOT NULL,
    author TEXT NOT NULL,
    started REAL NOT NULL
);

-- `dialog` is the host's own prompt for the call: `none`, `open` or `closed`.
-- `server` is the URL of the server whose ledger holds the receipt, and empty if this store's does.
ALTER TABLE expected_calls ADD COLUMN dialog TEXT NOT NULL DEFAULT 'none';
ALTER TABLE expected_calls ADD COLUMN server TEXT NOT NULL DEFAULT '';
