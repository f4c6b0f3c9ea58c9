/* The vector layer for any CPU, which is also its definition.
 *
 * Every operation exists as f32_name and f64_name. Loads and stores need no alignment.
 * `fma` may round once or twice, and `min` and `max` may return either side of a NaN.
 *
 * GCC and Clang get their generic vector types, since they turn loops over lanes into scalar code
 * once these are inlined into a tile. Other compilers get the same expressions lane by lane.
 */
#define F32_LANES 4
#define F64_LANES 2
#define REGISTERS 16

#define LANEWISE(T, lanes, value) \
    T##v result = {0}; \
    UNROLL for (int i = 0; i < lanes; i++) LANE(result, i) = value; \
    return result;

#if defined(__GNUC__) && !defined(CSOM_PLAIN_C)
typedef float f32v __attribute__((vector_size(16)));
typedef double f64v __attribute__((vector_size(16)));
typedef uint32_t bitsv __attribute__((vector_size(16)));
#define LANE(a, i) (a)[i]
#define OF(...) {__VA_ARGS__}
#define EACH(a) (a)
#define WHOLE(T, lanes, value) return value;
#define CHOOSE(T, test, yes, no) \
    (T##v)(((bitsv)(test) & (bitsv)(yes)) | (~(bitsv)(test) & (bitsv)(no)))
#define BIT_IF(test, i) ((unsigned)(test)[i] & 1u << i)
#else
typedef struct { float lane[F32_LANES]; } f32v;
typedef struct { double lane[F64_LANES]; } f64v;
#define LANE(a, i) (a).lane[i]
#define OF(...) {{__VA_ARGS__}}
#define EACH(a) LANE(a, i)
#define WHOLE LANEWISE
#define CHOOSE(T, test, yes, no) ((test) ? (yes) : (no))
#define BIT_IF(test, i) ((unsigned)(test) << i)
#endif

/* Lanes are listed wherever speed matters: set one by one, they cost a shuffle each. */
INLINE f32v f32_set(float a) { return (f32v)OF(a, a, a, a); }
INLINE f64v f64_set(double a) { return (f64v)OF(a, a); }

#define A EACH(a)
#define B EACH(b)

#define DEFINE_OPERATIONS(T, real, lanes, root) \
    INLINE T##v T##_load(const real *p) { \
        T##v a; \
        memcpy(&a, p, sizeof a); \
        return a; \
    } \
    INLINE void T##_store(real *p, T##v a) { memcpy(p, &a, sizeof a); } \
    /* The first n lanes, 0 <= n <= lanes; memory past them is not touched. */ \
    INLINE T##v T##_load_part(const real *p, int n) { LANEWISE(T, lanes, i < n ? p[i] : 0) } \
    INLINE void T##_store_part(real *p, T##v a, int n) { \
        UNROLL for (int i = 0; i < lanes; i++) if (i < n) p[i] = LANE(a, i); \
    } \
    INLINE T##v T##_add(T##v a, T##v b) { WHOLE(T, lanes, A + B) } \
    INLINE T##v T##_sub(T##v a, T##v b) { WHOLE(T, lanes, A - B) } \
    INLINE T##v T##_mul(T##v a, T##v b) { WHOLE(T, lanes, A * B) } \
    INLINE T##v T##_div(T##v a, T##v b) { WHOLE(T, lanes, A / B) } \
    INLINE T##v T##_fma(T##v a, T##v b, T##v c) { WHOLE(T, lanes, A * B + EACH(c)) } \
    INLINE T##v T##_fnma(T##v a, T##v b, T##v c) { WHOLE(T, lanes, EACH(c) - A * B) } \
    INLINE T##v T##_if_less(T##v a, T##v b, T##v yes, T##v no) { \
        WHOLE(T, lanes, CHOOSE(T, A < B, EACH(yes), EACH(no))) \
    } \
    INLINE T##v T##_min(T##v a, T##v b) { return T##_if_less(a, b, a, b); } \
    INLINE T##v T##_max(T##v a, T##v b) { return T##_if_less(b, a, a, b); } \
    INLINE T##v T##_sqrt(T##v a) { LANEWISE(T, lanes, root(LANE(a, i))) } \
    /* Bit i is set where a <= b in lane i. */ \
    INLINE unsigned T##_at_most(T##v a, T##v b) { \
        unsigned bits = 0; \
        UNROLL for (int i = 0; i < lanes; i++) bits |= BIT_IF(A <= B, i); \
        return bits; \
    } \
    INLINE real T##_sum(T##v a) { \
        real sum = LANE(a, 0); \
        for (int i = 1; i < lanes; i++) sum += LANE(a, i); \
        return sum; \
    } \
    INLINE real T##_least(T##v a) { \
        real least = LANE(a, 0); \
        for (int i = 1; i < lanes; i++) least = LANE(a, i) < least ? LANE(a, i) : least; \
        return least; \
    }

DEFINE_OPERATIONS(f32, float, F32_LANES, sqrtf)
DEFINE_OPERATIONS(f64, double, F64_LANES, sqrt)

#undef A
#undef B

/* Shifts the lowest bits of each lane up into its exponent. */
#define DEFINE_AS_EXPONENT(T, word, lanes, mantissa_bits) \
    INLINE T##v T##_as_exponent(T##v a) { \
        word bits[lanes]; \
        memcpy(bits, &a, sizeof a); \
        for (int i = 0; i < lanes; i++) bits[i] <<= mantissa_bits; \
        memcpy(&a, bits, sizeof a); \
        return a; \
    }

DEFINE_AS_EXPONENT(f32, uint32_t, F32_LANES, 23)
DEFINE_AS_EXPONENT(f64, uint64_t, F64_LANES, 52)

INLINE f64v f64_widen(const float *p) { return (f64v)OF(p[0], p[1]); }

INLINE f32v f32_narrow(f64v a, f64v b) {
    return (f32v)OF((float)LANE(a, 0), (float)LANE(a, 1), (float)LANE(b, 0), (float)LANE(b, 1));
}

/* Interleaves a and b: a0 b0 a1 b1 ..., the first half in `low` and the rest in `high`. */
INLINE void f32_zip(f32v a, f32v b, f32v *low, f32v *high) {
    *low = (f32v)OF(LANE(a, 0), LANE(b, 0), LANE(a, 1), LANE(b, 1));
    *high = (f32v)OF(LANE(a, 2), LANE(b, 2), LANE(a, 3), LANE(b, 3));
}
