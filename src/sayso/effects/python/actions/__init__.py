"""What calls do. `calls.toml` names these functions, and tells each where its arguments are."""
