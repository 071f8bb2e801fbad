"""Look-ups. They only read, are bounded in time, and run no project code."""
