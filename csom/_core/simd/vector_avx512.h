/* The vector layer on AVX-512F. vector_portable.h says what each operation means. */
#include <immintrin.h>

#define F32_LANES 16
#define F64_LANES 8
#define REGISTERS 32

typedef __m512 f32v;
typedef __m512d f64v;

#define DEFINE_OPERATIONS(T, real, s, mask) \
    INLINE T##v T##_set(real a) { return _mm512_set1_##s(a); } \
    INLINE T##v T##_load(const real *p) { return _mm512_loadu_##s(p); } \
    INLINE void T##_store(real *p, T##v a) { _mm512_storeu_##s(p, a); } \
    INLINE T##v T##_load_part(const real *p, int n) { \
        return _mm512_maskz_loadu_##s((mask)((1u << n) - 1), p); \
    } \
    INLINE void T##_store_part(real *p, T##v a, int n) { \
        _mm512_mask_storeu_##s(p, (mask)((1u << n) - 1), a); \
    } \
    INLINE T##v T##_add(T##v a, T##v b) { return _mm512_add_##s(a, b); } \
    INLINE T##v T##_sub(T##v a, T##v b) { return _mm512_sub_##s(a, b); } \
    INLINE T##v T##_mul(T##v a, T##v b) { return _mm512_mul_##s(a, b); } \
    INLINE T##v T##_div(T##v a, T##v b) { return _mm512_div_##s(a, b); } \
    INLINE T##v T##_fma(T##v a, T##v b, T##v c) { return _mm512_fmadd_##s(a, b, c); } \
    INLINE T##v T##_fnma(T##v a, T##v b, T##v c) { return _mm512_fnmadd_##s(a, b, c); } \
    INLINE T##v T##_min(T##v a, T##v b) { return _mm512_min_##s(a, b); } \
    INLINE T##v T##_max(T##v a, T##v b) { return _mm512_max_##s(a, b); } \
    INLINE T##v T##_sqrt(T##v a) { return _mm512_sqrt_##s(a); } \
    INLINE T##v T##_if_less(T##v a, T##v b, T##v yes, T##v no) { \
        return _mm512_mask_blend_##s(_mm512_cmp_##s##_mask(a, b, _CMP_LT_OQ), no, yes); \
    } \
    INLINE unsigned T##_at_most(T##v a, T##v b) { \
        return _mm512_cmp_##s##_mask(a, b, _CMP_LE_OQ); \
    } \
    INLINE real T##_sum(T##v a) { return _mm512_reduce_add_##s(a); } \
    INLINE real T##_least(T##v a) { return _mm512_reduce_min_##s(a); }

DEFINE_OPERATIONS(f32, float, ps, __mmask16)
DEFINE_OPERATIONS(f64, double, pd, __mmask8)

INLINE f32v f32_as_exponent(f32v a) {
    return _mm512_castsi512_ps(_mm512_slli_epi32(_mm512_castps_si512(a), 23));
}

INLINE f64v f64_as_exponent(f64v a) {
    return _mm512_castsi512_pd(_mm512_slli_epi64(_mm512_castpd_si512(a), 52));
}

INLINE f64v f64_widen(const float *p) { return _mm512_cvtps_pd(_mm256_loadu_ps(p)); }

INLINE f32v f32_narrow(f64v low, f64v high) {
    f64v first = _mm512_castpd256_pd512(_mm256_castps_pd(_mm512_cvtpd_ps(low)));
    return _mm512_castpd_ps(_mm512_insertf64x4(first, _mm256_castps_pd(_mm512_cvtpd_ps(high)), 1));
}

INLINE void f32_zip(f32v a, f32v b, f32v *low, f32v *high) {
    __m512i order = _mm512_setr_epi32(0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
    *low = _mm512_permutex2var_ps(a, order, b);
    *high = _mm512_permutex2var_ps(a, _mm512_add_epi32(order, _mm512_set1_epi32(8)), b);
}
