# The C side of the core; simd/kernels.h documents every entry.

cdef extern from "simd/kernels.h" nogil:
    ctypedef struct Product:
        const double* a
        const double* b
        double* out
        Py_ssize_t rows, depth, columns
        Py_ssize_t a_row_stride, a_column_stride, b_row_stride, out_row_stride
        bint add

    enum: CROSSED_ROWS

    ctypedef struct Crossing:
        const double* rows[CROSSED_ROWS]
        double* out[CROSSED_ROWS]
        int n_rows
        bint absolute, takes_roots
        const double* codebook
        const double* factors
        Py_ssize_t n_units, features

    enum: MIN_BLOCK, MAX_BLOCK, FEW_FEATURES

    ctypedef enum NeighborhoodKind:
        GAUSSIAN, LOOKUP

    ctypedef enum Term:
        SQUARED_DIFFERENCE, ABSOLUTE_DIFFERENCE, DIRECTION_DIFFERENCE

    enum: DESTINATION, OBSERVED, PROBE, COUNTED, STAGED_LINES

    ctypedef struct Reached:
        unsigned char count

    ctypedef struct Online:
        Py_ssize_t n_units, n_strips, n_features, block
        void* prototypes
        void* slots
        void* grid
        Reached* reached
        const void* table
        const ptrdiff_t* origin
        Py_ssize_t run, stride
        NeighborhoodKind kind
        const void* down
        const void* across
        void* axis_weights
        Term term
        const void* earlier_rows
        const void* rows
        int n_rows

    ctypedef struct Steps:
        const void* rows
        const double* rates
        const double* sigmas
        double* sums
        Py_ssize_t count

    ctypedef struct OnlineKernels:
        int strip
        void (*sweep)(const Online*, Py_ssize_t first, Py_ssize_t end) noexcept nogil
        void (*sweep_staged)(const Online*, Py_ssize_t first, Py_ssize_t end) noexcept nogil
        Py_ssize_t (*find_winner)(const Online*, int step, double* squared) noexcept nogil
        void (*pull)(const Online*, int, Py_ssize_t, double, double, const double*) noexcept nogil
        bint (*learn_fused)(const Online*, const Steps*) noexcept nogil
        void (*weigh)(NeighborhoodKind, double, const void*, void*, Py_ssize_t) noexcept nogil

    enum:
        MAX_PACKET
        MAX_PICKED
        ADDED_ROWS
        SPARSE_STRIP
        SLAB

    ctypedef struct Rows:
        const char* data
        Py_ssize_t count, features, stride
        bint is_double

    ctypedef struct Frame:
        Py_ssize_t features, padded
        double* centre
        double* gain
        float* high
        float* low
        float* gain32

    ctypedef struct Panel:
        float* groups
        Py_ssize_t count, dims, stride

    ctypedef struct Embedding:
        float* axes
        Py_ssize_t rank, dims
        float margin
        bint has_gaps

    ctypedef struct Packet:
        float* z
        float* limits
        int k
        float* scores
        int* kept
        int n_kept

    ctypedef struct Totals:
        const ptrdiff_t* units
        const double* weights
        const double* codebook
        const double* origin
        const double* factors
        double* sums
        double* errors
        Py_ssize_t stride
        bint is_sorted

    ctypedef struct Kernels:
        const char* name
        int f32_lanes, f64_lanes, packet, group
        double (*exact_sum)(
            const void*, bint, bint, const double*, const double*, ptrdiff_t, ptrdiff_t
        ) noexcept nogil
        bint (*exact_table)(const Crossing*) noexcept nogil
        void (*widen)(const void*, bint, ptrdiff_t, double, double*) noexcept nogil
        void (*add_rows)(
            const Rows*, const ptrdiff_t*, int, const double*, const Totals*
        ) noexcept nogil
        void (*add_column_stats)(
            const Rows*, ptrdiff_t, ptrdiff_t, const double*, double*, ptrdiff_t
        ) noexcept nogil
        float (*to_frame)(const Frame*, const void*, bint, float*) noexcept nogil
        float (*direct_distance)(const float*, const float*, ptrdiff_t) noexcept nogil
        float (*direct_sums)(
            const float*, const float*, bint, const float*, ptrdiff_t, ptrdiff_t, float*
        ) noexcept nogil
        float (*sparse_scores)(
            const ptrdiff_t*, const float*, ptrdiff_t, const float*, float*
        ) noexcept nogil
        int (*list_at_most)(const float*, ptrdiff_t, float, int*) noexcept nogil
        void (*embed)(
            const Frame*, const Embedding*, const char**, bint, ptrdiff_t, float*
        ) noexcept nogil
        void (*unpack)(const float*, ptrdiff_t, float*) noexcept nogil
        void (*pack)(const float*, ptrdiff_t, const int*, float*) noexcept nogil
        void (*scan)(Packet*, const Panel*, ptrdiff_t, ptrdiff_t) noexcept nogil
        unsigned (*pick)(Packet*, const Panel*, float*) noexcept nogil
        unsigned (*contenders)(const Packet*, int, unsigned, unsigned*) noexcept nogil
        void (*nearest_balls)(const float*, const Panel*, float*) noexcept nogil
        float (*lone_scores)(
            const Embedding*, const Panel*, const float*, ptrdiff_t, float*, float*
        ) noexcept nogil
        int (*reachable_balls)(
            const Packet*, const Panel*, const float*, float, int*
        ) noexcept nogil
        void (*multiply)(const Product* product) noexcept nogil
        OnlineKernels online_f32, online_f64

    int csom_usable_targets(const Kernels** targets)
    int csom_compiled_targets(const Kernels** targets)
    int lowest_bit(unsigned bits)
    void PREFETCH(const void* address)
