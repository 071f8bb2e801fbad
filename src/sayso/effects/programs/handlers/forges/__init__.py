"""The command lines of GitHub and GitLab."""
