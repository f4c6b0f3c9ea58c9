/* The state and the entry points of the online kernels, which online.h explains. */
#ifndef CSOM_ONLINE_TYPES_H
#define CSOM_ONLINE_TYPES_H

#include "compiler.h"

#define MIN_BLOCK 4
#define MAX_BLOCK 16
#define FEW_FEATURES 4

typedef enum { GAUSSIAN, BUBBLE, CUT_GAUSSIAN, EPANECHNIKOV, TRIANGLE, LOOKUP } NeighborhoodKind;

/* What a staged sweep sums over the features. */
typedef enum { SQUARED_DIFFERENCE, ABSOLUTE_DIFFERENCE, DIRECTION_DIFFERENCE } Term;

/* A staged row is these lines, each with a value per feature. */
typedef enum {
    DESTINATION, /* where the step pulls to; 0 at a gap */
    OBSERVED,    /* 1, or 0 at a gap */
    PROBE,       /* what is compared, for directions of length 1; 0 if not counted */
    COUNTED,     /* 1, or 0 at a gap and where the factor is 0 */
    STAGED_LINES
} StagedLine;

/* The steps of the current block that reach one strip of units. */
typedef struct {
    uint8_t count, steps[MAX_BLOCK];
} Reached;

/* Each `void *` is an array of the kernels' own floating type. The last strip is filled up with
 * copies of the last unit, which tie with it and so never win. */
typedef struct {
    ptrdiff_t n_units, n_strips, n_features, block;
    void *prototypes; /* (strips, features, strip) as they were when the block began */
    void *grid;       /* (strips + 1, strip) each unit's entry of `table` for the winner */
    Reached *reached; /* (strips) */
    /* (strips, block + 1, strip). A sweep leaves each step's squared distances in its slot. Spent
     * slots then take, from the first on, rate * weight for each step in `reached`. Sharing the
     * memory halves what must stay in cache and pass between threads. */
    void *slots;

    /* The entry of unit u for winner w is table[origin[w] + u / run * stride + u % run].
     * A strip of spare values follows the table. */
    const void *table;
    const ptrdiff_t *origin;
    ptrdiff_t run, stride;
    NeighborhoodKind kind; /* entries are grid distances, or for LOOKUP indices of weights */

    /* NULL, unless the neighbourhood is Gaussian and table[i * stride + j]^2 is
     * down[i]^2 + across[j]^2. A strip of spare values follows each. */
    const void *down, *across;
    void *axis_weights; /* (2, strips + 1, strip) scratch for the weights along those two */

    Term term;
    const void *earlier_rows, *rows; /* (block, features): the last block and this one */
    int n_rows;
} Online;

typedef struct {
    const void *rows; /* (count, features), count > 0 */
    const double *rates, *sigmas;
    double *sums; /* receives the winners' squared distances */
    ptrdiff_t count;
} Steps;

typedef struct {
    int strip; /* units in a strip */
    /* Applies the last block's pulls to strips [first, end) and measures them against `rows`. */
    void (*sweep)(const Online *map, ptrdiff_t first, ptrdiff_t end);
    /* The same for blocks of one staged row. */
    void (*sweep_staged)(const Online *map, ptrdiff_t first, ptrdiff_t end);
    /* Returns the winner of a step and its sum over the features; -1 if that is not finite. */
    ptrdiff_t (*find_winner)(const Online *map, int step, double *squared);
    /* Records how far the step moves each unit. Only LOOKUP reads `weights`. */
    void (*pull)(const Online *map, int step, ptrdiff_t winner, double rate, double sigma,
                 const double *weights);
    /* Does all of the above for plain rows of FEW_FEATURES at most, and a built-in neighbourhood.
     * Returns 0 if the steps diverge. */
    int (*learn_fused)(const Online *map, const Steps *steps);
    /* Evaluates a built-in neighbourhood. */
    void (*weigh)(NeighborhoodKind kind, double sigma, const void *distances, void *weights,
                  ptrdiff_t count);
} OnlineKernels;

#endif
