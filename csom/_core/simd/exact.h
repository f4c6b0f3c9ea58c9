/* Float64 arithmetic on the user's own values. */

INLINE f64v load_values(const void *row, int is_double, ptrdiff_t j) {
    return is_double ? f64_load((const double *)row + j) : f64_widen((const float *)row + j);
}

INLINE double load_value(const void *row, int is_double, ptrdiff_t j) {
    return is_double ? ((const double *)row)[j] : ((const float *)row)[j];
}

/* The distance that defines a best-matching unit is the sum of ((x - w) * c)^2, or of its
 * absolute value, with nothing fused, in the order of NumPy's pairwise summation: halves down to
 * runs of at most 128 terms, each in eight interleaved partial sums. Every target rounds alike. */
INLINE double exact_run(const void *x, int is_double, int absolute, const double *w,
                        const double *c, ptrdiff_t j, ptrdiff_t end) {
    double sum = 0;
    if (end - j >= 8) {
        f64v partial[8 / F64_LANES];
        double p[8];
        UNROLL for (int v = 0; v < 8 / F64_LANES; v++) partial[v] = f64_set(0);
        for (; j + 8 <= end; j += 8) {
            UNROLL for (int v = 0; v < 8 / F64_LANES; v++) {
                ptrdiff_t at = j + v * F64_LANES;
                f64v gap = f64_sub(load_values(x, is_double, at), f64_load(w + at));
                gap = f64_mul(gap, f64_load(c + at));
                gap = absolute ? f64_max(gap, f64_sub(f64_set(0), gap)) : f64_mul(gap, gap);
                partial[v] = f64_add(partial[v], gap);
            }
        }
        UNROLL for (int v = 0; v < 8 / F64_LANES; v++) f64_store(p + v * F64_LANES, partial[v]);
        sum = ((p[0] + p[1]) + (p[2] + p[3])) + ((p[4] + p[5]) + (p[6] + p[7]));
    }
    for (int left = (int)(end - j) & 7, i = 0; i < left; i++) {
        double gap = (load_value(x, is_double, j + i) - w[j + i]) * c[j + i];
        sum += absolute ? fabs(gap) : gap * gap;
    }
    return sum;
}

static double exact_sum(const void *x, int is_double, int absolute, const double *w,
                        const double *c, ptrdiff_t start, ptrdiff_t end) {
    if (end - start > 128) {
        ptrdiff_t middle = start + (end - start) / 16 * 8;
        return exact_sum(x, is_double, absolute, w, c, start, middle) +
               exact_sum(x, is_double, absolute, w, c, middle, end);
    }
    if (absolute && is_double) return exact_run(x, 1, 1, w, c, start, end);
    if (absolute) return exact_run(x, 0, 1, w, c, start, end);
    return is_double ? exact_run(x, 1, 0, w, c, start, end) : exact_run(x, 0, 0, w, c, start, end);
}

static void widen(const void *x, int is_double, ptrdiff_t features, double scale, double *out) {
    ptrdiff_t j = 0;
    for (; j + F64_LANES <= features; j += F64_LANES) {
        PREFETCH((const char *)x + j * (is_double ? 8 : 4) + 4096);
        f64_store(out + j, f64_mul(load_values(x, is_double, j), f64_set(scale)));
    }
    for (; j < features; j++) out[j] = load_value(x, is_double, j) * scale;
}

INLINE void add_rows_of(const Rows *rows, int is_double, const ptrdiff_t *chosen, int count,
                        const Totals *totals) {
    const ptrdiff_t d = rows->features, whole = d - d % F64_LANES;
    const ptrdiff_t bytes = d * (is_double ? 8 : 4), ahead = bytes > 512 ? 2 : 12;
    const double *origin = totals->origin, *c = totals->factors;
    for (int i = 0; i < count; i++) {
        const ptrdiff_t row = chosen[i], unit = totals->units[row];
        const char *x = rows->data + row * rows->stride;
        const double *w = totals->codebook + unit * d;
        const double weight = totals->weights ? totals->weights[row] : 1;
        double *sum = totals->sums + unit * (d + 1);
        const char *later = rows->data + chosen[i + ahead < count ? i + ahead : i] * rows->stride;
        for (ptrdiff_t j = 0; j < whole; j += F64_LANES) {
            f64v value = f64_sub(load_values(x, is_double, j), f64_load(origin + j));
            PREFETCH(later + j * (is_double ? 8 : 4));
            f64_store(sum + j, f64_add(f64_load(sum + j), f64_mul(value, f64_set(weight))));
        }
        PREFETCH(later + bytes - 1);
        double squared = d <= 128 ? exact_run(x, is_double, 0, w, c, 0, d)
                                  : exact_sum(x, is_double, 0, w, c, 0, d);
        UNROLL for (int j = 0; j < F64_LANES - 1; j++) {
            if (whole + j == d) break;
            sum[whole + j] += (load_value(x, is_double, whole + j) - origin[whole + j]) * weight;
        }
        sum[d] += weight;
        totals->errors[unit] += weight * sqrt(squared);
    }
}

static void add_rows(const Rows *rows, const ptrdiff_t *chosen, int count, const Totals *totals) {
    if (rows->is_double) add_rows_of(rows, 1, chosen, count, totals);
    else add_rows_of(rows, 0, chosen, count, totals);
}

/* The last `n` values of a row, fewer than a vector, then zeros. */
INLINE f64v load_last_values(const void *row, int is_double, ptrdiff_t j, int n) {
    float lanes[F32_LANES];
    if (is_double) return f64_load_part((const double *)row + j, n);
    f32_store(lanes, f32_load_part((const float *)row + j, n));
    return f64_widen(lanes);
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
