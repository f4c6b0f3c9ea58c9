"""Explore a table: find its groups, see what sets them apart, fill its gaps and label new rows."""

import numpy as np
from sklearn.datasets import load_wine

import csom

wines = load_wine(as_frame=True)
cultivars = wines.target_names[wines.target]
is_lost = np.random.default_rng(0).random(wines.data.shape) < 0.05
table = wines.data.mask(is_lost)

som = csom.SOM(topology="hexagonal", scale="standard", missing="mask").fit(table)

# The cultivars overlap with no clear dip in density between them, so ask for a count.
clusters = csom.cluster(som, table, n_clusters=3)
groups = csom.group_summary(som, table, clusters)
print(groups[["group", "rows", "alcohol", "flavanoids", "color_intensity", "proline"]].round(1))

units = csom.unit_summary(som, table, labels=cultivars).assign(cluster=clusters.unit_labels)
print("\nThe busiest units:")
print(units.nlargest(5, "hits")[["unit", "cluster", "hits", "label", "purity"]])

print(f"\nFilling {is_lost.sum()} gaps; the mean error in standard deviations:")
for name, filled in (("the map", csom.impute(som, table)), ("means", table.fillna(table.mean()))):
    errors = ((filled - wines.data) / wines.data.std()).to_numpy()[is_lost]
    print(f"  from {name}: {np.abs(errors).mean():.2f}")

is_labelled = np.arange(len(table)) % 6 == 0
classifier = csom.SOMClassifier(som).fit(table, np.where(is_labelled, cultivars, None))
accuracy = classifier.score(table[~is_labelled], cultivars[~is_labelled])
print(f"\nFrom {is_labelled.sum()} labels, {accuracy:.0%} of the other wines are named correctly.")
