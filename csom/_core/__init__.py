"""The compiled loops."""

from importlib import import_module

try:
    import_module(".runtime", __name__)
except ModuleNotFoundError as error:
    raise ImportError(
        "csom's compiled core is not built. Install the package with `pip install .` and import "
        "it from outside the source folder, or run `make` in that folder to build it in place."
    ) from error
