/* Online steps on few features, where a delayed block's bookkeeping would outweigh the arithmetic.
 * One pass weighs the units, moves them and finds the next row's winner.
 * Included once per floating type, after online_pulls.h. */

/* Moves a strip towards x, if that is given, and adds its squared distances to y. */
INLINE void V(_move_and_measure)(real *w, const vector *x, const vector *pulls, const vector *y,
                                 ptrdiff_t d, vector squared[2]) {
    UNROLL for (int f = 0; f < d; f++) {
        UNROLL for (int half = 0; half < 2; half++) {
            vector value = V(_load)(w + f * STRIP + half * LANES);
            if (x) {
                value = V(_towards)(value, x[f], pulls[half]);
                V(_store)(w + f * STRIP + half * LANES, value);
            }
            squared[half] = V(_add_square)(squared[half], y[f], value);
        }
    }
}

INLINE ptrdiff_t V(_fused_step)(const Online *map, V(_walk) walk, const real *row, const real *next,
                                ptrdiff_t d, double *winning) {
    V(_race) race = V(_begin_race)();
    real *w = map->prototypes;
    vector x[FEW_FEATURES], y[FEW_FEATURES];
    UNROLL for (int f = 0; f < d; f++) x[f] = V(_set)(row[f]), y[f] = V(_set)(next[f]);

    for (ptrdiff_t strip = 0; strip < map->n_strips; strip++, w += d * STRIP) {
        vector pulls[2], squared[2] = {V(_set)(0), V(_set)(0)};
        if (V(_next_pulls)(&walk, pulls)) V(_move_and_measure)(w, x, pulls, y, d, squared);
        else V(_move_and_measure)(w, NULL, NULL, y, d, squared);
        V(_enter_race)(&race, V(_slot)(map, strip, 0), squared[0], squared[1]);
    }
    return V(_winner_of)(map, &race, 0, winning);
}

INLINE int V(_fused_steps)(const Online *map, const Steps *steps, ptrdiff_t d,
                           NeighborhoodKind kind, int by_axes) {
    const real *rows = steps->rows;
    ptrdiff_t winner = 0;
    /* A step at rate 0 finds the first winner, and the last step has no row to look ahead to. */
    for (ptrdiff_t i = -1; i < steps->count && winner >= 0; i++) {
        const ptrdiff_t now = i < 0 ? 0 : i, next = i + 1 < steps->count ? i + 1 : i;
        const double rate = i < 0 ? 0 : steps->rates[i];
        double unused;
        V(_walk) walk = V(_begin_walk)(map, winner, rate, steps->sigmas[now], NULL, kind, by_axes);
        winner = V(_fused_step)(map, walk, rows + now * d, rows + next * d, d,
                                next > i ? steps->sums + next : &unused);
    }
    return winner >= 0;
}

INLINE int V(_fused_steps_of_width)(const Online *map, const Steps *steps, ptrdiff_t d) {
    if (map->across) return V(_fused_steps)(map, steps, d, GAUSSIAN, 1);
    return V(_fused_steps)(map, steps, d, map->kind, 0);
}

static int V(_learn_fused)(const Online *shared, const Steps *steps) {
    const Online map = *shared;
    const unsigned mode = flush_denormals();
    int is_finite;
    switch (map.n_features) {
    case 1: is_finite = V(_fused_steps_of_width)(&map, steps, 1); break;
    case 2: is_finite = V(_fused_steps_of_width)(&map, steps, 2); break;
    case 3: is_finite = V(_fused_steps_of_width)(&map, steps, 3); break;
    default: is_finite = V(_fused_steps_of_width)(&map, steps, FEW_FEATURES);
    }
    restore_denormals(mode);
    return is_finite;
}
