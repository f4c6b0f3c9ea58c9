"""Measures of a fitted map's quality, for any topology, in the map's scaled space."""

from csom.metrics._common import Estimate
from csom.metrics._compare import compare
from csom.metrics._comparison import Comparison
from csom.metrics._diagnose import Diagnosis, Finding, diagnose
from csom.metrics._paths import kaski_lagus_error
from csom.metrics._quantization import (
    dead_units,
    distortion,
    explained_variance,
    kmeans_error,
    unit_errors,
)
from csom.metrics._ranks import neighborhood_preservation, topographic_product, trustworthiness

__all__ = [
    "Comparison",
    "Diagnosis",
    "Estimate",
    "Finding",
    "compare",
    "dead_units",
    "diagnose",
    "distortion",
    "explained_variance",
    "kaski_lagus_error",
    "kmeans_error",
    "neighborhood_preservation",
    "topographic_product",
    "trustworthiness",
    "unit_errors",
]
