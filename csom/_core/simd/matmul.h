/* A float64 matrix product in which each result is one chain of fma's in order of depth,
 * so that its bytes do not depend on how the product is cut into tiles or shared out. */

#define PANEL_DEPTH 96 /* a packed panel of b fits in the first-level cache */
#define PANEL_VECTORS (REGISTERS == 32 ? 4 : 2)
#define PRODUCT_ROWS 6

INLINE int lanes_within(ptrdiff_t columns, int vector) {
    ptrdiff_t left = columns - vector * F64_LANES;
    return left < F64_LANES ? (int)left : F64_LANES;
}

INLINE f64v load_within(const double *row, ptrdiff_t columns, int vector) {
    int lanes = lanes_within(columns, vector);
    row += vector * F64_LANES;
    return lanes == F64_LANES ? f64_load(row) : f64_load_part(row, lanes);
}

INLINE void store_within(double *row, ptrdiff_t columns, int vector, f64v value) {
    int lanes = lanes_within(columns, vector);
    row += vector * F64_LANES;
    if (lanes == F64_LANES) f64_store(row, value);
    else f64_store_part(row, value, lanes);
}

INLINE void multiply_tile(Product p, const f64v *panel, ptrdiff_t first_row, int vectors) {
    const double *a[PRODUCT_ROWS];
    double *out[PRODUCT_ROWS];
    f64v sums[PRODUCT_ROWS][PANEL_VECTORS];

    UNROLL for (int i = 0; i < PRODUCT_ROWS; i++) {
        /* A tile that overhangs the matrix repeats its last row. */
        ptrdiff_t row = first_row + i < p.rows ? first_row + i : p.rows - 1;
        a[i] = p.a + row * p.a_row_stride;
        out[i] = p.out + row * p.out_row_stride;
        UNROLL for (int v = 0; v < vectors; v++)
            sums[i][v] = p.add ? load_within(out[i], p.columns, v) : f64_set(0);
    }
    for (ptrdiff_t k = 0; k < p.depth; k++) {
        UNROLL for (int i = 0; i < PRODUCT_ROWS; i++) {
            f64v factor = f64_set(a[i][k * p.a_column_stride]);
            UNROLL for (int v = 0; v < vectors; v++)
                sums[i][v] = f64_fma(factor, panel[k * vectors + v], sums[i][v]);
        }
    }
    UNROLL for (int i = 0; i < PRODUCT_ROWS; i++) {
        UNROLL for (int v = 0; v < vectors; v++) store_within(out[i], p.columns, v, sums[i][v]);
    }
}

INLINE void multiply_panel(Product p, f64v *panel, int vectors) {
    for (ptrdiff_t k = 0; k < p.depth; k++) {
        UNROLL for (int v = 0; v < vectors; v++)
            panel[k * vectors + v] = load_within(p.b + k * p.b_row_stride, p.columns, v);
    }
    for (ptrdiff_t row = 0; row < p.rows; row += PRODUCT_ROWS)
        multiply_tile(p, panel, row, vectors);
}

/* Needs a depth of at least 1. */
static void multiply(const Product *whole) {
    f64v panel[PANEL_DEPTH * PANEL_VECTORS];

    for (ptrdiff_t k = 0; k < whole->depth; k += PANEL_DEPTH) {
        for (ptrdiff_t column = 0; column < whole->columns; column += PANEL_VECTORS * F64_LANES) {
            Product p = *whole;
            p.a += k * p.a_column_stride;
            p.b += k * p.b_row_stride + column;
            p.out += column;
            p.depth = p.depth - k < PANEL_DEPTH ? p.depth - k : PANEL_DEPTH;
            p.columns -= column;
            p.add |= k > 0;
            if (p.columns > (PANEL_VECTORS - 1) * F64_LANES)
                multiply_panel(p, panel, PANEL_VECTORS);
#if PANEL_VECTORS == 4
            else if (p.columns > 2 * F64_LANES) multiply_panel(p, panel, 3);
            else if (p.columns > F64_LANES) multiply_panel(p, panel, 2);
#endif
            else multiply_panel(p, panel, 1);
        }
    }
}
