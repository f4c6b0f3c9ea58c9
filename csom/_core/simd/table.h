/* The defining sums of exact.h for many rows at once, with units in lanes. Each lane adds the same
 * terms in the same order as exact_sum does, so the two agree bit for bit. */

/* A factor of 1 changes nothing, so `c` may be NULL. */
INLINE f64v table_term(const double *x, const double *c, int absolute, const double *lines, int j) {
    f64v gap = f64_sub(f64_set(x[j]), f64_load(lines + j * F64_LANES));
    if (c) gap = f64_mul(gap, f64_set(c[j]));
    return absolute ? f64_max(gap, f64_sub(f64_set(0), gap)) : f64_mul(gap, gap);
}

INLINE f64v table_run(const double *x, const double *c, int absolute, const double *lines, int n) {
    f64v sum = f64_set(0), p[8];
    int j = 0;
    if (n >= 8) {
        UNROLL for (int i = 0; i < 8; i++) p[i] = table_term(x, c, absolute, lines, i);
        for (j = 8; j + 8 <= n; j += 8) {
            UNROLL for (int i = 0; i < 8; i++)
                p[i] = f64_add(p[i], table_term(x, c, absolute, lines, j + i));
        }
        sum = f64_add(f64_add(f64_add(p[0], p[1]), f64_add(p[2], p[3])),
                      f64_add(f64_add(p[4], p[5]), f64_add(p[6], p[7])));
    }
    for (; j < n; j++) sum = f64_add(sum, table_term(x, c, absolute, lines, j));
    return sum;
}

/* Fills `sums`, [rows][lanes], for a vector of units and a run of at most 128 features. */
static void table_leaf(const Crossing *job, ptrdiff_t unit, ptrdiff_t start, int n, double *sums) {
    double room[(128 + 1) * F64_LANES];
    double *lines = room + (0 - (size_t)room / sizeof(double)) % F64_LANES;
    const double *w[F64_LANES], *c = job->factors ? job->factors + start : NULL;
    UNROLL for (int lane = 0; lane < F64_LANES; lane++) {
        const ptrdiff_t member = unit + lane < job->n_units ? unit + lane : unit;
        w[lane] = job->codebook + member * job->features + start;
    }
    for (int j = 0; j < n; j++) {
        UNROLL for (int lane = 0; lane < F64_LANES; lane++)
            lines[j * F64_LANES + lane] = w[lane][j];
    }
    for (int i = 0; i < job->n_rows; i++) {
        const double *x = job->rows[i] + start;
        f64_store(sums + i * F64_LANES, job->absolute ? table_run(x, c, 1, lines, n)
                                        : c           ? table_run(x, c, 0, lines, n)
                                                      : table_run(x, NULL, 0, lines, n));
    }
}

static void table_strip(const Crossing *job, ptrdiff_t unit, ptrdiff_t start, ptrdiff_t end,
                        double *sums) {
    if (end - start <= 128) {
        table_leaf(job, unit, start, (int)(end - start), sums);
        return;
    }
    double rest[CROSSED_ROWS * F64_LANES];
    const ptrdiff_t middle = start + (end - start) / 16 * 8;
    table_strip(job, unit, start, middle, sums);
    table_strip(job, unit, middle, end, rest);
    for (int i = 0; i < job->n_rows * F64_LANES; i += F64_LANES)
        f64_store(sums + i, f64_add(f64_load(sums + i), f64_load(rest + i)));
}

static int exact_table(const Crossing *job) {
    double sums[CROSSED_ROWS * F64_LANES];
    f64v doubt = f64_set(0); /* turns to NaN at a sum that is not finite */
    for (ptrdiff_t unit = 0; unit < job->n_units; unit += F64_LANES) {
        const ptrdiff_t left = job->n_units - unit;
        table_strip(job, unit, 0, job->features, sums);
        for (int i = 0; i < job->n_rows; i++) {
            f64v sum = f64_load(sums + i * F64_LANES);
            doubt = f64_add(doubt, f64_sub(sum, sum));
            if (job->takes_roots) sum = f64_sqrt(sum);
            if (left >= F64_LANES) f64_store(job->out[i] + unit, sum);
            else f64_store_part(job->out[i] + unit, sum, (int)left);
        }
    }
    return f64_sum(doubt) == 0;
}
