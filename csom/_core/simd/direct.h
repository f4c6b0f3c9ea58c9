/* Float32 distances by direct differences, features in lanes. */

/* Lanes j onward of a row's frame coordinates, of which `n` are features and the rest zero.
 * `room` is a constant that n does not exceed. */
INLINE f32v frame_values(const Frame *frame, const void *row, int is_double, ptrdiff_t j, int n,
                         const int room) {
    if (is_double) {
        f64v half[2] = {f64_set(0), f64_set(0)};
        UNROLL for (int h = 0; h < 2; h++) {
            if (h * F64_LANES >= room) break;
            const ptrdiff_t at = j + h * F64_LANES;
            const double *x = (const double *)row + at;
            const int left = n - h * F64_LANES;
            f64v value = left >= F64_LANES ? f64_load(x) : f64_load_part(x, left > 0 ? left : 0);
            value = f64_sub(value, f64_load(frame->centre + at));
            half[h] = f64_mul(value, f64_load(frame->gain + at));
        }
        return f32_narrow(half[0], half[1]);
    }
    const float *x = (const float *)row + j;
    f32v value = n == F32_LANES ? f32_load(x) : f32_load_part(x, n);
    value = f32_sub(value, f32_load(frame->high + j));
    return f32_fma(value, f32_load(frame->gain32 + j), f32_load(frame->low + j));
}

static float to_frame(const Frame *frame, const void *x, int is_double, float *y) {
    f32v squares = f32_set(0);
    for (ptrdiff_t j = 0; j < frame->features; j += F32_LANES) {
        const ptrdiff_t left = frame->features - j;
        f32v value = left >= F32_LANES ? frame_values(frame, x, is_double, j, F32_LANES, F32_LANES)
                                       : frame_values(frame, x, is_double, j, (int)left, F32_LANES);
        f32_store(y + j, value);
        squares = f32_fma(value, value, squares);
    }
    return f32_sum(squares);
}

INLINE f32v add_squared_gap(f32v sum, const float *a, const float *b) {
    f32v gap = f32_sub(f32_load(a), f32_load(b));
    return f32_fma(gap, gap, sum);
}

static float direct_distance(const float *y, const float *v, ptrdiff_t padded) {
    f32v sums[4] = {f32_set(0), f32_set(0), f32_set(0), f32_set(0)};
    ptrdiff_t j = 0;
    for (; j + 4 * F32_LANES <= padded; j += 4 * F32_LANES) {
        UNROLL for (int i = 0; i < 4; i++)
            sums[i] = add_squared_gap(sums[i], y + j + i * F32_LANES, v + j + i * F32_LANES);
    }
    for (; j < padded; j += F32_LANES) sums[0] = add_squared_gap(sums[0], y + j, v + j);
    return f32_sum(f32_add(f32_add(sums[0], sums[1]), f32_add(sums[2], sums[3])));
}

/* Where a mask is 0, y must be 0 as well. */
INLINE f32v add_term(f32v sum, const float *y, const float *minus_mask, const float *v, int masked,
                     int absolute) {
    if (!masked) return add_squared_gap(sum, y, v);
    f32v gap = f32_fma(f32_load(v), f32_load(minus_mask), f32_load(y));
    return absolute ? f32_add(sum, f32_max(gap, f32_sub(f32_set(0), gap))) : f32_fma(gap, gap, sum);
}

INLINE float direct_sums_of(const float *y, const float *minus_mask, int masked, int absolute,
                            const float *table, ptrdiff_t padded, ptrdiff_t count, float *out) {
    f32v least = f32_set(INFINITY);
    for (ptrdiff_t first = 0; first < count; first += F32_LANES) {
        const float *v = table + first * padded;
        f32v sums[F32_LANES];
        ptrdiff_t j = 0;
        UNROLL for (int i = 0; i < F32_LANES; i++) sums[i] = f32_set(0);
        do {
            const float *mask = masked ? minus_mask + j : NULL;
            UNROLL for (int i = 0; i < F32_LANES; i++)
                sums[i] = add_term(sums[i], y + j, mask, v + i * padded + j, masked, absolute);
        } while ((j += F32_LANES) < padded);
        /* Zipping and adding leaves the total of sums[i] in lane i. */
        UNROLL for (int round = 1; round <= ZIP_ROUNDS; round++) {
            UNROLL for (int i = 0; i < F32_LANES >> round; i++) {
                f32v low, high;
                f32_zip(sums[i], sums[i + (F32_LANES >> round)], &low, &high);
                sums[i] = f32_add(low, high);
            }
        }
        f32_store(out + first, sums[0]);
        least = f32_min(least, sums[0]);
    }
    return f32_least(least);
}

static float direct_sums(const float *y, const float *minus_mask, int absolute, const float *table,
                         ptrdiff_t padded, ptrdiff_t count, float *out) {
    if (absolute) return direct_sums_of(y, minus_mask, 1, 1, table, padded, count, out);
    if (minus_mask) return direct_sums_of(y, minus_mask, 1, 0, table, padded, count, out);
    if (padded == F32_LANES) return direct_sums_of(y, NULL, 0, 0, table, F32_LANES, count, out);
    return direct_sums_of(y, NULL, 0, 0, table, padded, count, out);
}

static float sparse_scores(const ptrdiff_t *columns, const float *values, ptrdiff_t count,
                           const float *strip, float *scores) {
    enum { VECTORS = SPARSE_STRIP / F32_LANES };
    f32v sums[VECTORS], least = f32_set(INFINITY);
    UNROLL for (int v = 0; v < VECTORS; v++) sums[v] = f32_load(strip + v * F32_LANES);
    for (ptrdiff_t i = 0; i < count; i++) {
        const float *line = strip + (columns[i] + 1) * SPARSE_STRIP;
        UNROLL for (int v = 0; v < VECTORS; v++)
            sums[v] = f32_fma(f32_load(line + v * F32_LANES), f32_set(values[i]), sums[v]);
    }
    UNROLL for (int v = 0; v < VECTORS; v++) {
        f32_store(scores + v * F32_LANES, sums[v]);
        least = f32_min(least, sums[v]);
    }
    return f32_least(least);
}

static int list_at_most(const float *values, ptrdiff_t count, float limit, int *positions) {
    int found = 0;
    for (int first = 0; first < count; first += F32_LANES) {
        unsigned lanes = f32_at_most(f32_load(values + first), f32_set(limit));
        for (; lanes; lanes &= lanes - 1) positions[found++] = first + lowest_bit(lanes);
    }
    return found;
}
