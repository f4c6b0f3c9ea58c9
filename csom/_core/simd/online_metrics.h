/* The sweep for what a delayed block cannot serve: cosine, Manhattan, gaps, and features that
 * choose no winner. Included once per floating type, after online.h.
 *
 * A block is one step, whose row comes as the lines of StagedLine. Masks multiply w and gaps in x
 * are zero, so a feature that is left out has a difference of exactly zero.
 */

INLINE vector V(_add_term)(Term term, vector sum, vector difference) {
    if (term != ABSOLUTE_DIFFERENCE) return V(_fma)(difference, difference, sum);
    return V(_add)(sum, V(_max)(difference, V(_sub)(V(_set)(0), difference)));
}

/* Makes the last step's move, if `moves`, and sums the terms of the next in the same pass.
 * For directions it sums the prototypes' squared lengths. */
INLINE void V(_move_and_sum)(real *w, const real *earlier, const real *row, ptrdiff_t d,
                             const real *pulls, vector sums[2], Term term, int moves) {
    const vector pull[2] = {V(_load)(pulls), V(_load)(pulls + LANES)};
    sums[0] = sums[1] = V(_set)(0);
    for (ptrdiff_t f = 0; f < d; f++, w += STRIP) {
        const vector counted = V(_set)(row[COUNTED * d + f]), probe = V(_set)(row[PROBE * d + f]);
        const vector observed = V(_set)(earlier[OBSERVED * d + f]);
        const vector target = V(_set)(earlier[DESTINATION * d + f]);
        UNROLL for (int half = 0; half < 2; half++) {
            vector value = V(_load)(w + half * LANES);
            if (moves) {
                value = V(_fma)(pull[half], V(_fnma)(observed, value, target), value);
                V(_store)(w + half * LANES, value);
            }
            value = term == DIRECTION_DIFFERENCE ? V(_mul)(counted, value)
                                                 : V(_fnma)(counted, value, probe);
            sums[half] = V(_add_term)(term, sums[half], value);
        }
    }
}

/* Turns squared lengths into squared distances between unit vectors. These are 2 - 2 cos without
 * its cancellation, which would leave float32 blind to angles under 1e-3. */
INLINE void V(_compare_directions)(const real *w, const real *row, ptrdiff_t d, vector sums[2]) {
    const vector tiny = V(_set)((real)(sizeof(real) == sizeof(float) ? FLT_MIN : DBL_MIN));
    vector shrink[2], squared[2];
    UNROLL for (int half = 0; half < 2; half++) {
        shrink[half] = V(_div)(V(_set)(1), V(_sqrt)(V(_add)(sums[half], tiny)));
        squared[half] = V(_set)(0);
    }
    for (ptrdiff_t f = 0; f < d; f++, w += STRIP) {
        const vector counted = V(_set)(row[COUNTED * d + f]), probe = V(_set)(row[PROBE * d + f]);
        UNROLL for (int half = 0; half < 2; half++) {
            vector value = V(_mul)(counted, V(_load)(w + half * LANES));
            vector difference = V(_fnma)(shrink[half], value, probe);
            squared[half] = V(_fma)(difference, difference, squared[half]);
        }
    }
    /* A prototype with no direction counts as lying at a right angle. */
    UNROLL for (int half = 0; half < 2; half++)
        sums[half] = V(_if_less)(sums[half], tiny, V(_set)(2), squared[half]);
}

INLINE void V(_sweep_staged_strips)(const Online *map, ptrdiff_t first, ptrdiff_t end, Term term) {
    const ptrdiff_t d = map->n_features;
    /* The last sweep only moves; what it measures is not read. */
    const real *row = map->n_rows ? map->rows : map->earlier_rows;
    if (!row) return;

    for (ptrdiff_t strip = first; strip < end; strip++) {
        real *w = (real *)map->prototypes + strip * d * STRIP, *slot = V(_slot)(map, strip, 0);
        vector sums[2];
        if (map->reached[strip].count)
            V(_move_and_sum)(w, map->earlier_rows, row, d, slot, sums, term, 1);
        else V(_move_and_sum)(w, row, row, d, slot, sums, term, 0);
        if (term == DIRECTION_DIFFERENCE) V(_compare_directions)(w, row, d, sums);
        V(_store)(slot, sums[0]);
        V(_store)(slot + LANES, sums[1]);
        V(_clear_excess)(map, strip);
    }
}

static void V(_sweep_staged)(const Online *shared, ptrdiff_t first, ptrdiff_t end) {
    const Online map = *shared;
    const unsigned mode = flush_denormals();
    switch (map.term) {
    case SQUARED_DIFFERENCE: V(_sweep_staged_strips)(&map, first, end, SQUARED_DIFFERENCE); break;
    case ABSOLUTE_DIFFERENCE: V(_sweep_staged_strips)(&map, first, end, ABSOLUTE_DIFFERENCE); break;
    default: V(_sweep_staged_strips)(&map, first, end, DIRECTION_DIFFERENCE);
    }
    restore_denormals(mode);
}
