"""Put a trained map to work: clusters, labels, anomalies, gaps, summaries and drift."""

from csom.analysis._alignment import align, diff, retrain
from csom.analysis._anomalies import AnomalyDetector
from csom.analysis._clusters import Clusters, cluster
from csom.analysis._drift import drift
from csom.analysis._drift_report import Drift
from csom.analysis._imputation import impute
from csom.analysis._summaries import group_summary, unit_summary
from csom.analysis._supervised import SOMClassifier, SOMRegressor

__all__ = [
    "AnomalyDetector",
    "Clusters",
    "Drift",
    "SOMClassifier",
    "SOMRegressor",
    "align",
    "cluster",
    "diff",
    "drift",
    "group_summary",
    "impute",
    "retrain",
    "unit_summary",
]
