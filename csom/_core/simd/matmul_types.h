/* The arguments of the matrix product kernel. */
#ifndef CSOM_MATMUL_TYPES_H
#define CSOM_MATMUL_TYPES_H

#include "compiler.h"

/* out = a b, or out += a b. Strides count elements. */
typedef struct {
    const double *a, *b;
    double *out;
    ptrdiff_t rows, depth, columns;
    ptrdiff_t a_row_stride, a_column_stride, b_row_stride, out_row_stride;
    int add;
} Product;

#endif
