/* The vector layer on 64-bit NEON. vector_portable.h says what each operation means. */
#include <arm_neon.h>

#define F32_LANES 4
#define F64_LANES 2
#define REGISTERS 32

typedef float32x4_t f32v;
typedef float64x2_t f64v;

#define DEFINE_OPERATIONS(T, real, bits) \
    INLINE T##v T##_set(real a) { return vdupq_n_##T(a); } \
    INLINE T##v T##_load(const real *p) { return vld1q_##T(p); } \
    INLINE void T##_store(real *p, T##v a) { vst1q_##T(p, a); } \
    INLINE T##v T##_load_part(const real *p, int n) { \
        real lanes[128 / bits]; \
        for (int i = 0; i < 128 / bits; i++) lanes[i] = i < n ? p[i] : 0; \
        return vld1q_##T(lanes); \
    } \
    INLINE void T##_store_part(real *p, T##v a, int n) { \
        real lanes[128 / bits]; \
        vst1q_##T(lanes, a); \
        for (int i = 0; i < 128 / bits; i++) if (i < n) p[i] = lanes[i]; \
    } \
    INLINE T##v T##_add(T##v a, T##v b) { return vaddq_##T(a, b); } \
    INLINE T##v T##_sub(T##v a, T##v b) { return vsubq_##T(a, b); } \
    INLINE T##v T##_mul(T##v a, T##v b) { return vmulq_##T(a, b); } \
    INLINE T##v T##_div(T##v a, T##v b) { return vdivq_##T(a, b); } \
    INLINE T##v T##_fma(T##v a, T##v b, T##v c) { return vfmaq_##T(c, a, b); } \
    INLINE T##v T##_fnma(T##v a, T##v b, T##v c) { return vfmsq_##T(c, a, b); } \
    INLINE T##v T##_min(T##v a, T##v b) { return vminq_##T(a, b); } \
    INLINE T##v T##_max(T##v a, T##v b) { return vmaxq_##T(a, b); } \
    INLINE T##v T##_sqrt(T##v a) { return vsqrtq_##T(a); } \
    INLINE T##v T##_if_less(T##v a, T##v b, T##v yes, T##v no) { \
        return vbslq_##T(vcltq_##T(a, b), yes, no); \
    } \
    INLINE unsigned T##_at_most(T##v a, T##v b) { \
        static const uint##bits##_t lane_bits[4] = {1, 2, 4, 8}; \
        return (unsigned)vaddvq_u##bits(vandq_u##bits(vcleq_##T(a, b), vld1q_u##bits(lane_bits))); \
    } \
    INLINE real T##_sum(T##v a) { return vaddvq_##T(a); } \
    INLINE real T##_least(T##v a) { return vminvq_##T(a); }

DEFINE_OPERATIONS(f32, float, 32)
DEFINE_OPERATIONS(f64, double, 64)

INLINE f32v f32_as_exponent(f32v a) {
    return vreinterpretq_f32_u32(vshlq_n_u32(vreinterpretq_u32_f32(a), 23));
}

INLINE f64v f64_as_exponent(f64v a) {
    return vreinterpretq_f64_u64(vshlq_n_u64(vreinterpretq_u64_f64(a), 52));
}

INLINE f64v f64_widen(const float *p) { return vcvt_f64_f32(vld1_f32(p)); }

INLINE f32v f32_narrow(f64v low, f64v high) { return vcvt_high_f32_f64(vcvt_f32_f64(low), high); }

INLINE void f32_zip(f32v a, f32v b, f32v *low, f32v *high) {
    *low = vzip1q_f32(a, b);
    *high = vzip2q_f32(a, b);
}
