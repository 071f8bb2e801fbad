import importlib
import sys
from pathlib import Path

here = Path(__file__).resolve().parent
if not __package__:  # Run as a folder, so the package is not importable yet.
    sys.path[0] = str(here.parent)
sys.exit(importlib.import_module(f"{__package__ or here.name}.cli").main())
