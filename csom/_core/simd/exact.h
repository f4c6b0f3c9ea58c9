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
