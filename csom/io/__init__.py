"""Model files, and the files of other SOM tools."""

from csom._storage import ModelFileError
from csom.io._model import load

__all__ = ["ModelFileError", "load"]
