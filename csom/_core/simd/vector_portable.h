/* The vector layer in plain C, which is also its definition.
 *
 * Every operation exists as f32_name and f64_name. Loads and stores need no alignment.
 * `fma` may round once or twice, and `min` and `max` may return either side of a NaN.
 */
#define F32_LANES 4
#define F64_LANES 2
#define REGISTERS 16

typedef struct { float lane[F32_LANES]; } f32v;
typedef struct { double lane[F64_LANES]; } f64v;

#define LANEWISE(T, lanes, value) \
    T##v result; \
    for (int i = 0; i < lanes; i++) result.lane[i] = value; \
    return result;

#define A a.lane[i]
#define B b.lane[i]

#define DEFINE_OPERATIONS(T, real, lanes, root) \
    INLINE T##v T##_set(real a) { LANEWISE(T, lanes, a) } \
    INLINE T##v T##_load(const real *p) { LANEWISE(T, lanes, p[i]) } \
    INLINE void T##_store(real *p, T##v a) { for (int i = 0; i < lanes; i++) p[i] = A; } \
    /* The first n lanes, 0 <= n <= lanes; memory past them is not touched. */ \
    INLINE T##v T##_load_part(const real *p, int n) { LANEWISE(T, lanes, i < n ? p[i] : 0) } \
    INLINE void T##_store_part(real *p, T##v a, int n) { \
        for (int i = 0; i < lanes; i++) if (i < n) p[i] = A; \
    } \
    INLINE T##v T##_add(T##v a, T##v b) { LANEWISE(T, lanes, A + B) } \
    INLINE T##v T##_sub(T##v a, T##v b) { LANEWISE(T, lanes, A - B) } \
    INLINE T##v T##_mul(T##v a, T##v b) { LANEWISE(T, lanes, A * B) } \
    INLINE T##v T##_div(T##v a, T##v b) { LANEWISE(T, lanes, A / B) } \
    INLINE T##v T##_fma(T##v a, T##v b, T##v c) { LANEWISE(T, lanes, A * B + c.lane[i]) } \
    INLINE T##v T##_fnma(T##v a, T##v b, T##v c) { LANEWISE(T, lanes, c.lane[i] - A * B) } \
    INLINE T##v T##_min(T##v a, T##v b) { LANEWISE(T, lanes, A < B ? A : B) } \
    INLINE T##v T##_max(T##v a, T##v b) { LANEWISE(T, lanes, A > B ? A : B) } \
    INLINE T##v T##_sqrt(T##v a) { LANEWISE(T, lanes, root(A)) } \
    INLINE T##v T##_if_less(T##v a, T##v b, T##v yes, T##v no) { \
        LANEWISE(T, lanes, A < B ? yes.lane[i] : no.lane[i]) \
    } \
    /* Bit i is set where a <= b in lane i. */ \
    INLINE unsigned T##_at_most(T##v a, T##v b) { \
        unsigned bits = 0; \
        for (int i = 0; i < lanes; i++) bits |= (unsigned)(A <= B) << i; \
        return bits; \
    } \
    INLINE real T##_sum(T##v a) { \
        real sum = a.lane[0]; \
        for (int i = 1; i < lanes; i++) sum += A; \
        return sum; \
    } \
    INLINE real T##_least(T##v a) { \
        real least = a.lane[0]; \
        for (int i = 1; i < lanes; i++) least = A < least ? A : least; \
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

INLINE f64v f64_widen(const float *p) { LANEWISE(f64, F64_LANES, p[i]) }

INLINE f32v f32_narrow(f64v low, f64v high) {
    f32v result = {{(float)low.lane[0], (float)low.lane[1], (float)high.lane[0], (float)high.lane[1]}};
    return result;
}

/* Interleaves a and b: a0 b0 a1 b1 ..., the first half in `low` and the rest in `high`. */
INLINE void f32_zip(f32v a, f32v b, f32v *low, f32v *high) {
    f32v first = {{a.lane[0], b.lane[0], a.lane[1], b.lane[1]}};
    f32v second = {{a.lane[2], b.lane[2], a.lane[3], b.lane[3]}};
    *low = first;
    *high = second;
}
