/* What the search and accumulation tiles are handed. */
#ifndef CSOM_SEARCH_TYPES_H
#define CSOM_SEARCH_TYPES_H

#define MAX_PACKET 32 /* rows in a packet on the widest target; a packet's mask fits `unsigned` */
#define MAX_PICKED 16 /* best units that a packet keeps track of in lanes */
#define CROSSED_ROWS 64 /* that share the transposing of a vector of units */
#define ADDED_ROWS 512  /* at most, in one call */
#define SPARSE_STRIP 32      /* units that a sparse row is scored against in one go */
#define SLAB 64       /* features that are transposed, and summed, in one go */

/* A matrix of the user's values. */
typedef struct {
    const char *data;
    ptrdiff_t count, features, stride; /* the stride is in bytes */
    int is_double;
} Rows;

/* The map from a row x to float32 coordinates y = (x - centre) * gain. Arrays hold `padded`
 * values, zero past the last feature. Float32 rows take y = (x - high) * gain32 + low, where
 * `high` is the centre rounded to float32 and `low` makes up for that rounding. */
typedef struct {
    ptrdiff_t features, padded;
    double *centre, *gain;
    float *high, *low, *gain32;
} Frame;

/* Points in groups of `group`, laid out for scoring: each group holds its biases, then `dims`
 * coordinates, member by member, then three slack coefficients. */
typedef struct {
    float *groups;
    ptrdiff_t count, dims, stride;
} Panel;

/* How y becomes the short vector z that is scored; index.pyx has the reasoning. */
typedef struct {
    float *axes; /* per group of axes, feature by feature; unused when the rank is 0 */
    ptrdiff_t rank, dims;
    float margin;
    int has_gaps;
} Embedding;

/* One packet of rows, in lanes, on its way through the units. */
typedef struct {
    float *z;      /* [dims][packet] */
    float *limits; /* [k][packet]: ascending upper bounds on the scores of the k best units */
    int k;
    float *scores; /* per kept group: its least score, then each member's, all [packet] */
    int *kept;     /* the groups that were under some row's limit when they were scored */
    int n_kept;
} Packet;

/* Some rows, each to be measured against every unit. */
typedef struct {
    const double *rows[CROSSED_ROWS];
    double *out[CROSSED_ROWS]; /* each [n_units] */
    int n_rows, absolute, takes_roots;
    const double *codebook, *factors; /* the factors may be NULL if all are 1 */
    ptrdiff_t n_units, features;
} Crossing;

/* Per-unit running sums. A unit's sums, the origin and the factors are lines of `stride` values,
 * a whole number of vectors. */
typedef struct {
    const ptrdiff_t *units;
    const double *weights, *codebook, *origin, *factors; /* weights and factors may be NULL */
    double *sums, *errors;
    ptrdiff_t stride;
    int is_sorted; /* whether the rows come unit by unit */
} Totals;

#endif
