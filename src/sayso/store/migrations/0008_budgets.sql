-- What a use spent of a budget. An amount is a decimal, as text.
ALTER TABLE allowance_uses ADD COLUMN amount TEXT NOT NULL DEFAULT '0';
ALTER TABLE allowance_uses ADD COLUMN currency TEXT;
