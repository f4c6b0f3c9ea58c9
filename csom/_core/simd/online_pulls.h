/* How far a step moves each unit. Included once per floating type, after online.h. */

/* The units that fill up the last strip must move with the last real one. */
INLINE void V(_pad_grid)(const Online *map) {
    real *end = (real *)map->grid + map->n_units;
    V(_store)(end, V(_set)(end[-1]));
    V(_store)(end + LANES, V(_set)(end[-1]));
}

/* Fills `grid` with each unit's entry of the table, or with the weight that the entry names. */
INLINE void V(_fill_grid)(const Online *map, const real *entries, const double *weights) {
    const ptrdiff_t run = map->run;
    real *grid = map->grid, *end = grid + map->n_units;

    if (map->kind == LOOKUP) {
        for (; grid < end; grid += run, entries += map->stride)
            for (ptrdiff_t i = 0; i < run; i++) grid[i] = (real)weights[(ptrdiff_t)entries[i]];
    } else {
        /* Whole strips are copied; the next run overwrites what spills past this one. */
        for (; grid < end; grid += run, entries += map->stride) {
            ptrdiff_t i = 0;
            do {
                V(_store)(grid + i, V(_load)(entries + i));
                V(_store)(grid + i + LANES, V(_load)(entries + i + LANES));
            } while ((i += STRIP) < run);
        }
    }
    V(_pad_grid)(map);
}

INLINE int V(_reaches)(NeighborhoodKind kind, V(_width) width, vector low, vector high) {
    vector least = V(_min)(low, high);
    if (kind != LOOKUP) return V(_at_most)(least, width.reach) != 0;
    vector magnitude = V(_max)(V(_max)(low, high), V(_sub)(V(_set)(0), least));
    return V(_at_most)(V(_set)((real)1e-8), magnitude) != 0;
}

INLINE void V(_weigh_axis)(V(_width) width, const real *distances, ptrdiff_t count, vector peak,
                           real *weights) {
    for (ptrdiff_t i = 0; i < count; i += LANES)
        V(_store)(weights + i, V(_weight)(GAUSSIAN, width, V(_load)(distances + i), peak));
}

/* Goes through one step's strips in order. `entries` is the current run, read where it lies,
 * unless strips straddle the runs: then all units are first laid out in `grid` as one run. */
typedef struct {
    V(_width) width;
    vector rate;
    const real *entries, *down;
    ptrdiff_t place, run, stride;
    NeighborhoodKind kind;
    int by_axes;
} V(_walk);

/* On a square lattice a Gaussian is the product of one down the grid and one across it, which
 * takes an exponential for each row and column instead of one for each unit. */
INLINE void V(_weigh_axes)(const Online *map, ptrdiff_t origin, V(_walk) *walk) {
    const ptrdiff_t run = map->run, n_runs = map->n_units / run;
    const real *to_columns = (const real *)map->across + origin % map->stride;
    const real *to_rows = (const real *)map->down + origin / map->stride;
    real *across = map->axis_weights, *down = across + (map->n_strips + 1) * STRIP;
    V(_weigh_axis)(walk->width, to_columns, run, V(_set)(1), across);
    V(_weigh_axis)(walk->width, to_rows, n_runs, walk->rate, down);
    walk->entries = across, walk->down = down;
    if (run % STRIP == 0) return;

    real *grid = map->grid;
    for (ptrdiff_t i = 0; i < n_runs; i++, grid += run)
        for (ptrdiff_t j = 0; j < run; j += LANES)
            V(_store)(grid + j, V(_mul)(V(_set)(down[i]), V(_load)(across + j)));
    V(_pad_grid)(map);
    down[0] = 1;
}

INLINE V(_walk) V(_begin_walk)(const Online *map, ptrdiff_t winner, double rate, double sigma,
                               const double *weights, NeighborhoodKind kind, int by_axes) {
    const ptrdiff_t origin = map->origin[winner];
    const int uses_grid = kind == LOOKUP || map->run % STRIP;
    V(_walk) walk = {
        .width = V(_width_of)(kind, sigma),
        .rate = V(_set)((real)rate),
        .entries = (const real *)map->table + origin,
        .run = map->run,
        .stride = map->stride,
        .kind = kind,
        .by_axes = by_axes,
    };
    if (by_axes) V(_weigh_axes)(map, origin, &walk);
    else if (uses_grid) V(_fill_grid)(map, walk.entries, weights);
    if (uses_grid) walk.entries = map->grid, walk.run = map->n_strips * STRIP;
    return walk;
}

/* Returns whether the step reaches the next strip, and if so writes rate * weight. */
INLINE int V(_next_pulls)(V(_walk) *walk, vector pulls[2]) {
    if (walk->place == walk->run) {
        if (walk->by_axes) walk->down++;
        else walk->entries += walk->stride;
        walk->place = 0;
    }
    const vector low = V(_load)(walk->entries + walk->place);
    const vector high = V(_load)(walk->entries + walk->place + LANES);
    walk->place += STRIP;
    if (walk->by_axes) {
        const vector negligible = V(_mul)(walk->rate, V(_set)((real)1e-8));
        pulls[0] = V(_mul)(V(_set)(*walk->down), low);
        pulls[1] = V(_mul)(V(_set)(*walk->down), high);
        return V(_at_most)(negligible, V(_max)(pulls[0], pulls[1])) != 0;
    }
    if (!V(_reaches)(walk->kind, walk->width, low, high)) return 0;
    pulls[0] = V(_weight)(walk->kind, walk->width, low, walk->rate);
    pulls[1] = V(_weight)(walk->kind, walk->width, high, walk->rate);
    return 1;
}

/* Notes that a step moves a strip's units by the shares `a`, and carries E past it. */
INLINE void V(_record_pull)(const Online *map, ptrdiff_t strip, int step, const vector a[2]) {
    Reached *reached = map->reached + strip;
    real *pulls = V(_slot)(map, strip, reached->count);
    reached->steps[reached->count++] = (uint8_t)step;
    UNROLL for (int half = 0; half < 2; half++) {
        real *excess = V(_slot)(map, strip, map->block) + half * LANES;
        vector squared = V(_load)(V(_slot)(map, strip, step) + half * LANES);
        vector carried = V(_fma)(a[half], squared, V(_load)(excess));
        V(_store)(excess, V(_fnma)(a[half], carried, carried));
        V(_store)(pulls + half * LANES, a[half]);
    }
}

INLINE void V(_pull_strips)(const Online *map, int step, V(_walk) walk) {
    vector pulls[2];
    for (ptrdiff_t strip = 0; strip < map->n_strips; strip++)
        if (V(_next_pulls)(&walk, pulls)) V(_record_pull)(map, strip, step, pulls);
}

static void V(_pull)(const Online *shared, int step, ptrdiff_t winner, double rate, double sigma,
                     const double *weights) {
    const Online map = *shared;
    /* The default gets loops of its own, free of the choice between formulas. */
    if (map.across)
        V(_pull_strips)(&map, step, V(_begin_walk)(&map, winner, rate, sigma, NULL, GAUSSIAN, 1));
    else if (map.kind == GAUSSIAN)
        V(_pull_strips)(&map, step, V(_begin_walk)(&map, winner, rate, sigma, NULL, GAUSSIAN, 0));
    else
        V(_pull_strips)(&map, step,
                        V(_begin_walk)(&map, winner, rate, sigma, weights, map.kind, 0));
}
