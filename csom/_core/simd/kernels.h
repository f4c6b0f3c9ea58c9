/* The table of SIMD kernels through which the Cython loops reach a target. */
#ifndef CSOM_KERNELS_H
#define CSOM_KERNELS_H

#include "compiler.h"
#include "matmul_types.h"
#include "search_types.h"
#include "online_types.h"

typedef struct {
    const char *name;
    int f32_lanes, f64_lanes;
    int packet, group; /* rows and units in the search's register tile */

    /* The sum that defines the distance from x to w under the factors c, over some features. */
    double (*exact_sum)(const void *x, int is_double, int absolute, const double *w,
                        const double *c, ptrdiff_t start, ptrdiff_t end);
    /* The same sums, or their roots, from some rows to all units; 0 if one is not finite. */
    int (*exact_table)(const Crossing *job);
    /* Writes x * scale in float64. */
    void (*widen)(const void *x, int is_double, ptrdiff_t features, double scale, double *out);
    /* Adds the chosen rows, ADDED_ROWS at most, to their units' totals in order. `scales`, unless
     * NULL, turn them into directions, whose distance is half the square. */
    void (*add_rows)(const Rows *rows, const ptrdiff_t *chosen, int count, const double *scales,
                     const Totals *totals);
    /* Folds rows into four padded lines: least, greatest, sum and sum of squares about `shift`. */
    void (*add_column_stats)(const Rows *rows, ptrdiff_t start, ptrdiff_t end, const double *shift,
                             double *stats, ptrdiff_t stride);

    /* Writes a row's padded frame coordinates and returns their squared norm. */
    float (*to_frame)(const Frame *frame, const void *x, int is_double, float *y);
    float (*direct_distance)(const float *y, const float *v, ptrdiff_t padded);
    /* Sums of squared or absolute differences to whole vectors of table rows; returns the least.
     * `minus_mask` is -1 for a feature that counts and 0 otherwise; squares can do without. */
    float (*direct_sums)(const float *y, const float *minus_mask, int absolute, const float *table,
                         ptrdiff_t padded, ptrdiff_t count, float *out);
    /* A strip's first line plus `values` times the lines of `columns`; returns the least. */
    float (*sparse_scores)(const ptrdiff_t *columns, const float *values, ptrdiff_t count,
                           const float *strip, float *scores);
    int (*list_at_most)(const float *values, ptrdiff_t count, float limit, int *positions);

    /* Fills `z`, in whole vectors, from a packet's rows, prefetching `next` bytes past each. */
    void (*embed)(const Frame *frame, const Embedding *embedding, const char *const *x,
                  int is_double, ptrdiff_t next, float *z);
    /* Packet to padded rows, and chosen padded rows to a packet. */
    void (*unpack)(const float *z, ptrdiff_t padded, float *rows);
    void (*pack)(const float *rows, ptrdiff_t padded, const int *chosen, float *z);
    /* Scores a range of groups, lowering the packet's limits and keeping what is under them. */
    void (*scan)(Packet *packet, const Panel *panel, ptrdiff_t first, ptrdiff_t end);
    /* Writes each row's k best-scoring positions, MAX_PICKED at most; returns the lanes that have
     * one more under the limit. */
    unsigned (*pick)(Packet *packet, const Panel *panel, float *winners);
    /* Returns the members of kept group i that are under the limit in some open lane, and writes
     * those lanes for each member. */
    unsigned (*contenders)(const Packet *packet, int i, unsigned open, unsigned *lanes);
    void (*nearest_balls)(const float *z, const Panel *centres, float *nearest);
    /* Lists the balls that may hold a score under some row's limit; returns how many. */
    int (*reachable_balls)(const Packet *packet, const Panel *centres, const float *radii,
                           float margin, int *balls);
    /* Projects one row's frame coordinates into `z` and scores every unit; returns the least.
     * `scores` must hold infinity for a vector past the panel's end. */
    float (*lone_scores)(const Embedding *embedding, const Panel *panel, const float *y,
                         ptrdiff_t features, float *z, float *scores);

    void (*multiply)(const Product *product);
    OnlineKernels online_f32, online_f64;
} Kernels;

/* Fills `targets` with those that this CPU and OS can run, best first; returns how many. */
int csom_usable_targets(const Kernels *targets[3]);
/* The same for every target in the build, usable or not. */
int csom_compiled_targets(const Kernels *targets[3]);

#endif
