"""Knowledge of programs: descriptions in `data/`, and code in `handlers/` where data cannot say it."""
