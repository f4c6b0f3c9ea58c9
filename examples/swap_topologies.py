"""Which topology suits pairs of angles? Try built-in ones, and one written on the spot."""

import numpy as np

import csom


def manhattan(a, b, shape):
    return np.abs(a - b).sum(axis=-1)


def main():
    # Two angles, such as a wind direction and a time of day, lie on a torus.
    angles = np.random.default_rng(0).uniform(0, 2 * np.pi, (2000, 2))
    X = np.hstack([np.cos(angles), np.sin(angles)])

    topologies = ["rectangular", "hexagonal", "cylindrical", "toroidal", "spherical", manhattan]
    # A torus now and then twists as it unfolds; keeping the best of three starts avoids that.
    result = csom.compare(X, topologies, shape=(16, 16), seeds=3, n_init=3)
    print(result)

    som = csom.SOM(**result.best_params).fit(X)
    print(f"\n{som.topology_} explains {csom.metrics.explained_variance(som, X):.1%} of X.")
    print(csom.diagnose(som, X))


if __name__ == "__main__":
    main()
