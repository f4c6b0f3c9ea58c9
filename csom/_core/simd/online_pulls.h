/* How far a step moves each unit. Included once per floating type, after online.h. */

/* Notes that a step moves a strip's units by these shares, and carries E past it. */
INLINE void V(_record_pull)(const Online *map, ptrdiff_t strip, int step, vector low, vector high) {
    const vector a[2] = {low, high};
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

INLINE void V(_pull_strips)(const Online *map, int step, ptrdiff_t winner, vector rate,
                            double sigma, const double *weights, NeighborhoodKind kind) {
    const V(_width) width = V(_width_of)(kind, sigma);
    const real *source = (const real *)map->table + map->origin[winner];
    ptrdiff_t run = map->run, place = 0;

    /* The table is read where it lies, unless strips straddle its runs. */
    if (kind == LOOKUP || run % STRIP) {
        V(_fill_grid)(map, source, weights);
        source = map->grid;
        run = map->n_strips * STRIP;
    }
    for (ptrdiff_t strip = 0; strip < map->n_strips; strip++, place += STRIP) {
        if (place == run) source += map->stride, place = 0;
        const vector entries[2] = {V(_load)(source + place), V(_load)(source + place + LANES)};
        if (V(_reaches)(kind, width, entries[0], entries[1]))
            V(_record_pull)(map, strip, step, V(_weight)(kind, width, entries[0], rate),
                            V(_weight)(kind, width, entries[1], rate));
    }
}

INLINE void V(_weigh_axis)(V(_width) width, const real *distances, ptrdiff_t count, vector peak,
                           real *weights) {
    for (ptrdiff_t i = 0; i < count; i += LANES)
        V(_store)(weights + i, V(_weight)(GAUSSIAN, width, V(_load)(distances + i), peak));
}

/* On a square lattice a Gaussian is the product of one down the grid and one across it, which
 * takes an exponential for each row and column instead of one for each unit. */
INLINE void V(_pull_by_axes)(const Online *map, int step, ptrdiff_t winner, vector rate,
                             double sigma) {
    const V(_width) width = V(_width_of)(GAUSSIAN, sigma);
    const ptrdiff_t n_runs = map->n_units / map->run, origin = map->origin[winner];
    ptrdiff_t run = map->run;
    const vector one = V(_set)(1), negligible = V(_mul)(rate, V(_set)((real)1e-8));
    real *across = map->axis_weights, *down = across + (map->n_strips + 1) * STRIP;
    V(_weigh_axis)(width, (const real *)map->across + origin % map->stride, run, one, across);
    V(_weigh_axis)(width, (const real *)map->down + origin / map->stride, n_runs, rate, down);

    if (run % STRIP) { /* strips straddle the runs, so all units are laid out as one */
        real *grid = map->grid;
        for (ptrdiff_t i = 0; i < n_runs; i++, grid += run)
            for (ptrdiff_t j = 0; j < run; j += LANES)
                V(_store)(grid + j, V(_mul)(V(_set)(down[i]), V(_load)(across + j)));
        V(_pad_grid)(map);
        across = map->grid, down[0] = 1, run = map->n_strips * STRIP;
    }
    for (ptrdiff_t strip = 0, place = 0; strip < map->n_strips; strip++, place += STRIP) {
        if (place == run) down++, place = 0;
        vector low = V(_mul)(V(_set)(*down), V(_load)(across + place));
        vector high = V(_mul)(V(_set)(*down), V(_load)(across + place + LANES));
        if (V(_at_most)(negligible, V(_max)(low, high)))
            V(_record_pull)(map, strip, step, low, high);
    }
}

static void V(_pull)(const Online *shared, int step, ptrdiff_t winner, double rate, double sigma,
                     const double *weights) {
    const Online map = *shared;
    const vector rates = V(_set)((real)rate);
    if (map.across) V(_pull_by_axes)(&map, step, winner, rates, sigma);
    /* The default gets a loop of its own, free of the choice between formulas. */
    else if (map.kind == GAUSSIAN)
        V(_pull_strips)(&map, step, winner, rates, sigma, weights, GAUSSIAN);
    else V(_pull_strips)(&map, step, winner, rates, sigma, weights, map.kind);
}
