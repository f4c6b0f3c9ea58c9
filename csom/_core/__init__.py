"""The compiled loops."""

import os
import sys
from importlib import import_module

if sys.platform == "darwin":
    # Wheels there each bundle LLVM's OpenMP, which by default aborts on meeting another copy.
    os.environ.setdefault("KMP_DUPLICATE_LIB_OK", "True")

try:
    import_module(".runtime", __name__)
except ModuleNotFoundError as error:
    raise ImportError(
        "csom's compiled core is not built. Install the package with `pip install .` and import "
        "it from outside the source folder, or run `make` in that folder to build it in place."
    ) from error
