/* The table of SIMD kernels through which the Cython loops reach a target. */
#ifndef CSOM_KERNELS_H
#define CSOM_KERNELS_H

#include "compiler.h"
#include "matmul_types.h"

typedef struct {
    const char *name;
    int f32_lanes, f64_lanes;

    void (*multiply)(const Product *product);
} Kernels;

/* Fills `targets` with those that this CPU and OS can run, best first; returns how many. */
int csom_usable_targets(const Kernels *targets[3]);

#endif
