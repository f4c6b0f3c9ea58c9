/* Online steps, a block of rows at a time. Included once per floating type.
 *
 * A step on row x moves each unit by w <- w + a (x - w), with a = rate * weight. For any row y,
 *
 *     |y - w|^2  <-  (1 - a) |y - w|^2  +  a |y - x|^2  -  a (1 - a) |x - w|^2.
 *
 * So a block's winners follow from the distances to the prototypes as they were when it began,
 * and the moves can wait: one sweep makes a block's moves and measures the next block's rows,
 * reading the codebook once. The last term does not depend on y, so it is carried for all rows
 * at once, as E <- (1 - a) E + a (1 - a) |x - w|^2. Every term is a squared difference, so an
 * offset in the data cancels nothing, and each sweep starts afresh, so errors do not build up.
 *
 * Units lie in the lanes, in strips of two vectors. A step skips the strips that it cannot reach.
 */

/* A strip's slot for a step of the block; the slot after the last step holds E. */
INLINE real *V(_slot)(const Online *map, ptrdiff_t strip, ptrdiff_t step) {
    return (real *)map->slots + (strip * (map->block + 1) + step) * STRIP;
}

INLINE void V(_clear_excess)(const Online *map, ptrdiff_t strip) {
    V(_store)(V(_slot)(map, strip, map->block), V(_set)(0));
    V(_store)(V(_slot)(map, strip, map->block) + LANES, V(_set)(0));
}

INLINE vector V(_towards)(vector from, vector to, vector share) {
    return V(_fma)(share, V(_sub)(to, from), from);
}

INLINE vector V(_add_square)(vector sum, vector a, vector b) {
    vector difference = V(_sub)(a, b);
    return V(_fma)(difference, difference, sum);
}

/* Makes a block's moves in `count` features of one strip. */
INLINE void V(_move_tile)(real *prototypes, const real *rows, ptrdiff_t n_features,
                          const real *pulls, const Reached *reached, int count) {
    vector w[8][2];
    UNROLL for (int f = 0; f < count; f++) {
        w[f][0] = V(_load)(prototypes + f * STRIP);
        w[f][1] = V(_load)(prototypes + f * STRIP + LANES);
    }
    for (int i = 0; i < reached->count; i++) {
        const real *row = rows + reached->steps[i] * n_features;
        vector low = V(_load)(pulls + i * STRIP), high = V(_load)(pulls + i * STRIP + LANES);
        UNROLL for (int f = 0; f < count; f++) {
            vector x = V(_set)(row[f]);
            w[f][0] = V(_towards)(w[f][0], x, low);
            w[f][1] = V(_towards)(w[f][1], x, high);
        }
    }
    UNROLL for (int f = 0; f < count; f++) {
        V(_store)(prototypes + f * STRIP, w[f][0]);
        V(_store)(prototypes + f * STRIP + LANES, w[f][1]);
    }
}

/* Squared distances from one strip to `count` rows. */
INLINE void V(_measure_tile)(const real *prototypes, const real *rows, ptrdiff_t n_features,
                             real *squared, int count) {
    vector sums[8][2];
    UNROLL for (int i = 0; i < count; i++) sums[i][0] = sums[i][1] = V(_set)(0);
    for (ptrdiff_t f = 0; f < n_features; f++) {
        vector low = V(_load)(prototypes + f * STRIP);
        vector high = V(_load)(prototypes + f * STRIP + LANES);
        UNROLL for (int i = 0; i < count; i++) {
            vector x = V(_set)(rows[i * n_features + f]);
            sums[i][0] = V(_add_square)(sums[i][0], x, low);
            sums[i][1] = V(_add_square)(sums[i][1], x, high);
        }
    }
    UNROLL for (int i = 0; i < count; i++) {
        V(_store)(squared + i * STRIP, sums[i][0]);
        V(_store)(squared + i * STRIP + LANES, sums[i][1]);
    }
}

INLINE void V(_sweep_strips)(const Online *map, ptrdiff_t first, ptrdiff_t end, ptrdiff_t d,
                             int n_rows) {
    static const int tile_sizes[] = {8, 4, 3, 2, 1};
    const real *earlier = map->earlier_rows, *rows = map->rows;

    for (ptrdiff_t strip = first; strip < end; strip++) {
        real *w = (real *)map->prototypes + strip * d * STRIP, *slots = V(_slot)(map, strip, 0);
        const Reached *reached = map->reached + strip;
        ptrdiff_t f = 0, i = 0;

        if (reached->count) {
            UNROLL for (int size = 0; size < 5; size++) {
                const int tile = tile_sizes[size];
                for (; 4 * tile <= REGISTERS && f + tile <= d; f += tile)
                    V(_move_tile)(w + f * STRIP, earlier + f, d, slots, reached, tile);
            }
        }
        UNROLL for (int size = 0; size < 5; size++) {
            const int tile = tile_sizes[size];
            for (; 4 * tile <= REGISTERS && i + tile <= n_rows; i += tile)
                V(_measure_tile)(w, rows + i * d, d, slots + i * STRIP, tile);
        }
        V(_clear_excess)(map, strip);
    }
}

static void V(_sweep)(const Online *shared, ptrdiff_t first, ptrdiff_t end) {
    const Online map = *shared;
    const unsigned mode = flush_denormals();
    /* With so few features the loops would cost more than their bodies, unless they unroll. */
    switch (map.n_rows == MIN_BLOCK ? map.n_features : 0) {
    case 2: V(_sweep_strips)(&map, first, end, 2, MIN_BLOCK); break;
    case 3: V(_sweep_strips)(&map, first, end, 3, MIN_BLOCK); break;
    case 4: V(_sweep_strips)(&map, first, end, 4, MIN_BLOCK); break;
    default: V(_sweep_strips)(&map, first, end, map.n_features, map.n_rows);
    }
    restore_denormals(mode);
}

INLINE real V(_squared_gap)(const real *a, const real *b, ptrdiff_t size) {
    vector sum = V(_set)(0);
    ptrdiff_t f = 0;
    for (; f + LANES <= size; f += LANES)
        sum = V(_add_square)(sum, V(_load)(a + f), V(_load)(b + f));
    if (f < size) {
        int rest = (int)(size - f);
        sum = V(_add_square)(sum, V(_load_part)(a + f, rest), V(_load_part)(b + f, rest));
    }
    return V(_sum)(sum);
}

/* Each lane's least sum so far, and the first strip that has it. */
typedef struct {
    vector best, best_strip, this_strip;
} V(_race);

INLINE V(_race) V(_begin_race)(void) {
    V(_race) race = {V(_set)(INFINITY), V(_set)(0), V(_set)(0)};
    return race;
}

/* Takes the next strip's sums, and keeps them in its slot. */
INLINE void V(_enter_race)(V(_race) *race, real *slot, vector low, vector high) {
    const vector nearer = V(_min)(low, high);
    V(_store)(slot, low);
    V(_store)(slot + LANES, high);
    race->best_strip = V(_if_less)(nearer, race->best, race->this_strip, race->best_strip);
    race->best = V(_min)(nearer, race->best);
    race->this_strip = V(_add)(race->this_strip, V(_set)(1));
}

INLINE ptrdiff_t V(_winner_of)(const Online *map, const V(_race) *race, int step, double *winning) {
    const real least = V(_least)(race->best);
    if (!isfinite(least)) return -1;
    const vector target = V(_set)(least);
    const ptrdiff_t strip =
        (ptrdiff_t)V(_least)(V(_if_less)(target, race->best, V(_set)(INFINITY), race->best_strip));
    const real *squared = V(_slot)(map, strip, step);
    unsigned ties = V(_at_most)(V(_load)(squared), target);
    ties |= V(_at_most)(V(_load)(squared + LANES), target) << LANES;
    const ptrdiff_t winner = ties ? strip * STRIP + lowest_bit(ties) : -1;
    *winning = least > 0 ? least : 0;
    return winner < map->n_units ? winner : -1;
}

static ptrdiff_t V(_find_winner)(const Online *shared, int step, double *winning) {
    const Online map = *shared;
    const ptrdiff_t d = map.n_features;
    const real *rows = map.rows;
    V(_race) race = V(_begin_race)();
    real gaps[MAX_BLOCK];

    for (int i = 0; i < step; i++) gaps[i] = V(_squared_gap)(rows + i * d, rows + step * d, d);

    for (ptrdiff_t strip = 0; strip < map.n_strips; strip++) {
        real *squared = V(_slot)(&map, strip, step);
        const real *pulls = V(_slot)(&map, strip, 0), *excess = V(_slot)(&map, strip, map.block);
        const Reached *reached = map.reached + strip;
        vector low = V(_load)(squared), high = V(_load)(squared + LANES);

        for (int i = 0; i < reached->count; i++) {
            vector gap = V(_set)(gaps[reached->steps[i]]);
            low = V(_towards)(low, gap, V(_load)(pulls + i * STRIP));
            high = V(_towards)(high, gap, V(_load)(pulls + i * STRIP + LANES));
        }
        low = V(_sub)(low, V(_load)(excess));
        high = V(_sub)(high, V(_load)(excess + LANES));
        V(_enter_race)(&race, squared, low, high);
    }
    return V(_winner_of)(&map, &race, step, winning);
}
