/* Float64 sums over rows: for each unit, and for each column. */

/* The last `n` values of a row, fewer than a vector, then zeros. */
INLINE f64v load_last_values(const void *row, int is_double, ptrdiff_t j, int n) {
    float lanes[F32_LANES];
    if (is_double) return f64_load_part((const double *)row + j, n);
    f32_store(lanes, f32_load_part((const float *)row + j, n));
    return f64_widen(lanes);
}

/* Adds one vector of a row to `sum`, and returns `squares` plus its squared gaps from w. */
INLINE f64v add_vector(f64v value, f64v w, f64v weight, const double *origin, const double *c,
                       ptrdiff_t j, double *sum, f64v squares) {
    const f64v term = f64_mul(f64_sub(value, f64_load(origin + j)), weight);
    const f64v gap = c ? f64_mul(f64_sub(value, w), f64_load(c + j)) : f64_sub(value, w);
    f64_store(sum + j, f64_add(f64_load(sum + j), term));
    return f64_fma(gap, gap, squares);
}

/* Stores are whole, aligned vectors: the next row of the same unit would wait for any other. */
INLINE void add_rows_of(const Rows *shared, int is_double, const double *c, const ptrdiff_t *chosen,
                        int count, const Totals *shared_totals) {
    enum { RUN = 32 };
    const Rows rows = *shared;
    const Totals totals = *shared_totals;
    const ptrdiff_t d = rows.features, whole = d - d % F64_LANES, size = is_double ? 8 : 4;
    const int ahead = d * size > 512 ? 2 : 12, rest = (int)(d - whole);
    double distances[RUN] = {0};
    for (int first = 0; first < count; first += RUN) {
        const int end = first + RUN < count ? first + RUN : count;
        for (int i = first; i < end; i++) {
            const ptrdiff_t row = chosen[i], unit = totals.units[row];
            const char *x = rows.data + row * rows.stride;
            const char *later = rows.data + chosen[i + ahead < count ? i + ahead : i] * rows.stride;
            const double *w = totals.codebook + unit * d;
            const f64v weight = f64_set(totals.weights ? totals.weights[row] : 1);
            double *sum = totals.sums + unit * totals.stride;
            f64v squares = f64_set(0), others = squares;
            for (ptrdiff_t j = 0; j < whole; j += F64_LANES) {
                const f64v more = add_vector(load_values(x, is_double, j), f64_load(w + j), weight,
                                             totals.origin, c, j, sum, others);
                PREFETCH(later + j * size);
                others = squares, squares = more; /* two chains of additions, which overlap */
            }
            PREFETCH(later + d * size - 1);
            others = add_vector(load_last_values(x, is_double, whole, rest),
                                f64_load_part(w + whole, rest), weight, totals.origin, c, whole,
                                sum, others);
            distances[i - first] = f64_sum(f64_add(squares, others));
        }
        for (int i = 0; i < end - first; i += F64_LANES)
            f64_store(distances + i, f64_sqrt(f64_load(distances + i)));
        for (int i = first; i < end; i++) {
            const double weight = totals.weights ? totals.weights[chosen[i]] : 1;
            totals.errors[totals.units[chosen[i]]] += weight * distances[i - first];
        }
    }
}

static void add_rows(const Rows *rows, const ptrdiff_t *chosen, int count, const Totals *totals) {
    const double *c = totals->factors;
    if (rows->is_double && c) add_rows_of(rows, 1, c, chosen, count, totals);
    else if (rows->is_double) add_rows_of(rows, 1, NULL, chosen, count, totals);
    else if (c) add_rows_of(rows, 0, c, chosen, count, totals);
    else add_rows_of(rows, 0, NULL, chosen, count, totals);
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
                f64v value = n == F64_LANES ? load_values(x, is_double, j)
                                            : load_last_values(x, is_double, j, n);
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
