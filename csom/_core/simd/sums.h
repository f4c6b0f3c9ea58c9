/* Float64 sums over rows: for each unit, and for each column. */

/* Up to a vector of a row's values, then zeros. */
INLINE f64v load_some_values(const void *row, int is_double, ptrdiff_t j, int n) {
    float lanes[F32_LANES];
    if (n == F64_LANES) return load_values(row, is_double, j);
    if (is_double) return f64_load_part((const double *)row + j, n);
    f32_store(lanes, f32_load_part((const float *)row + j, n));
    return f64_widen(lanes);
}

#define MATES 4 /* rows of one unit that share the loading of its prototype and sums */

typedef struct {
    const char *x[MATES], *later[MATES];
    f64v weights[MATES], scales[MATES], squares[MATES];
    const double *prototype;
    double *sums;
} Mates;

/* The store is a whole, aligned vector: the unit's next row would have to wait for any other. */
INLINE void add_features(Mates *mates, const int n_mates, int is_double, const double *c,
                         const double *origin, const int prefetches, ptrdiff_t j, int n) {
    const f64v w = load_some_values(mates->prototype, 1, j, n);
    f64v sum = f64_load(mates->sums + j);
    UNROLL for (int i = 0; i < n_mates; i++) {
        const f64v value = load_some_values(mates->x[i], is_double, j, n);
        f64v gap = f64_fnma(value, mates->scales[i], w);
        if (c) gap = f64_mul(gap, f64_load(c + j));
        if (prefetches) PREFETCH(mates->later[i] + j * (is_double ? 8 : 4));
        mates->squares[i] = f64_fma(gap, gap, mates->squares[i]);
        const f64v minus_term = f64_fnma(value, mates->scales[i], f64_load(origin + j));
        sum = f64_fnma(minus_term, mates->weights[i], sum);
    }
    f64_store(mates->sums + j, sum);
}

/* Adds some rows of one unit to it in turn, and replaces their scales by squared distances.
 * The `later` rows, unless NULL, are fetched meanwhile. */
INLINE void add_mates(const Rows *rows, int is_double, const double *c, const Totals *totals,
                      const ptrdiff_t *chosen, const ptrdiff_t *later, const int n_mates,
                      double *scales) {
    const ptrdiff_t d = rows->features, unit = totals->units[chosen[0]];
    const int rest = (int)(d & (F64_LANES - 1)), prefetches = later != NULL;
    Mates mates;
    mates.prototype = totals->codebook + unit * d;
    mates.sums = totals->sums + unit * totals->stride;
    UNROLL for (int i = 0; i < n_mates; i++) {
        mates.x[i] = rows->data + chosen[i] * rows->stride;
        mates.later[i] = prefetches ? rows->data + later[i] * rows->stride : NULL;
        mates.weights[i] = f64_set(totals->weights ? totals->weights[chosen[i]] : 1);
        mates.scales[i] = f64_set(scales[i]);
        mates.squares[i] = f64_set(0);
    }
    for (ptrdiff_t j = 0; j < d - rest; j += F64_LANES)
        add_features(&mates, n_mates, is_double, c, totals->origin, prefetches, j, F64_LANES);
    add_features(&mates, n_mates, is_double, c, totals->origin, prefetches, d - rest, rest);
    UNROLL for (int i = 0; i < n_mates; i++) scales[i] = f64_sum(mates.squares[i]);
}

/* Rows that come unit by unit lie all over their block, so the next ones have to be fetched. */
INLINE void add_sorted_rows(const Rows *rows, int is_double, const double *c, const Totals *totals,
                            const ptrdiff_t *chosen, int count, double *scales) {
    const int ahead = rows->features * (is_double ? 8 : 4) > 512 ? MATES : 4 * MATES;
    for (int i = 0; i < count;) {
        const ptrdiff_t *later = chosen + (i + ahead + MATES <= count ? i + ahead : i);
        if (i + MATES <= count &&
            totals->units[chosen[i]] == totals->units[chosen[i + MATES - 1]]) {
            add_mates(rows, is_double, c, totals, chosen + i, later, MATES, scales + i);
            i += MATES;
        } else {
            add_mates(rows, is_double, c, totals, chosen + i, later, 1, scales + i);
            i++;
        }
    }
}

INLINE void add_rows_of(const Rows *shared_rows, int is_double, const double *c,
                        const ptrdiff_t *chosen, int count, const double *scales,
                        const Totals *shared_totals) {
    const Rows rows = *shared_rows; /* copies, which no store can alias */
    const Totals totals = *shared_totals;
    double distances[ADDED_ROWS + F64_LANES];
    for (int i = 0; i < count; i++) distances[i] = scales ? scales[i] : 1;
    if (totals.is_sorted) {
        add_sorted_rows(&rows, is_double, c, &totals, chosen, count, distances);
    } else {
        for (int i = 0; i < count; i++)
            add_mates(&rows, is_double, c, &totals, chosen + i, NULL, 1, distances + i);
    }
    f64_store(distances + count, f64_set(0));
    for (int i = 0; i < count; i += F64_LANES) {
        const f64v squared = f64_load(distances + i);
        f64_store(distances + i, scales ? f64_mul(squared, f64_set(0.5)) : f64_sqrt(squared));
    }
    for (int i = 0; i < count; i++) {
        const double weight = totals.weights ? totals.weights[chosen[i]] : 1;
        totals.errors[totals.units[chosen[i]]] += weight * distances[i];
    }
}

static void add_rows(const Rows *rows, const ptrdiff_t *chosen, int count, const double *scales,
                     const Totals *totals) {
    const double *c = totals->factors;
    if (rows->is_double && c) add_rows_of(rows, 1, c, chosen, count, scales, totals);
    else if (rows->is_double) add_rows_of(rows, 1, NULL, chosen, count, scales, totals);
    else if (c) add_rows_of(rows, 0, c, chosen, count, scales, totals);
    else add_rows_of(rows, 0, NULL, chosen, count, scales, totals);
}

static void add_column_stats(const Rows *rows, ptrdiff_t start, ptrdiff_t end, const double *shift,
                             double *stats, ptrdiff_t stride) {
    const ptrdiff_t d = rows->features, strip = d > 256 ? 8 : 32;
    const int is_double = rows->is_double;
    for (ptrdiff_t first = start; first < end; first += strip) {
        const ptrdiff_t last = first + strip < end ? first + strip : end;
        for (ptrdiff_t j = 0; j < d; j += F64_LANES) {
            const int n = d - j < F64_LANES ? (int)(d - j) : F64_LANES;
            const f64v centre = f64_load_part(shift + j, n);
            double *at = stats + j;
            f64v low = f64_load(at), high = f64_load(at + stride);
            f64v sum = f64_load(at + 2 * stride), squares = f64_load(at + 3 * stride);
            for (ptrdiff_t row = first; row < last; row++) {
                const char *x = rows->data + row * rows->stride;
                PREFETCH(x + strip * rows->stride + j * (is_double ? 8 : 4));
                f64v value = load_some_values(x, is_double, j, n);
                f64v gap = f64_sub(value, centre);
                low = f64_min(low, value);
                high = f64_max(high, value);
                sum = f64_add(sum, gap);
                squares = f64_add(squares, f64_mul(gap, gap));
            }
            f64_store(at, low);
            f64_store(at + stride, high);
            f64_store(at + 2 * stride, sum);
            f64_store(at + 3 * stride, squares);
        }
    }
}
