"""``csom info``, and the description of a map that other subcommands share."""

from __future__ import annotations

import io
from argparse import Namespace
from contextlib import redirect_stdout
from typing import Any

from csom import __version__
from csom._config import show_config
from csom._core import runtime
from csom._data.files._base import listed
from csom._som import SOM
from csom.cli._console import Summary, counted, labelled
from csom.cli._inputs import open_model
from csom.topology import available_topologies
from csom.topology._saved import family_of


def run(args: Namespace) -> Summary:
    if args.model is None:
        return _installation()
    som, held = open_model(args)
    names, history = som._fitted_map().space.names, som.history_
    steps = len(history["sigma"])
    rows_seen = int(history["rows_seen"][-1]) if steps else 0
    facts = {"kind": type(held).__name__, "columns": names, "steps": steps, "rows_seen": rows_seen}
    lines = {
        "Holds": held is not som and type(held).__name__,
        "Map": describe_map(som),
        "Features": f"{som.n_features_in_:,}" + (f": {listed(names, 40)}" if names else ""),
        "Gaps": "masked" if som._fitted_map().space.masked else "refused",
        "Training": steps
        and f"{som.algorithm}, {counted(steps, 'step')}, {counted(rows_seen, 'row')} seen, "
        f"sigma {history['sigma'][0]:.3g} to {history['sigma'][-1]:.3g}",
    }
    return Summary(map_facts(som) | facts, labelled(lines))


def map_facts(som: SOM) -> dict[str, Any]:
    grid, space = som.topology_, som._fitted_map().space
    return {
        "topology": som.topology
        if isinstance(som.topology, str)
        else family_of(grid) or repr(grid),
        "shape": grid.shape,
        "units": grid.n_units,
        "features": space.n_features,
        "metric": space.metric,
        "scale": som.scale,
        "missing": "mask" if space.masked else "error",
    }


def describe_map(som: SOM) -> str:
    facts = map_facts(som)
    rows, cols = facts["shape"]
    return (
        f"{rows}x{cols} {facts['topology']} units, {facts['metric']} distance, "
        f"{som.scale or 'no'} scaling"
    )


def _installation() -> Summary:
    with redirect_stdout(io.StringIO()) as text:
        show_config()
    topologies = available_topologies()
    facts = {
        "version": __version__,
        "simd": runtime.simd_target(),
        "threads": runtime.default_threads(),
        "topologies": topologies,
    }
    return Summary(facts, [*text.getvalue().splitlines(), f"Topologies: {', '.join(topologies)}"])
