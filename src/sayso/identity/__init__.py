"""Who is asking: tenants' principals, their keys and their passkeys."""
