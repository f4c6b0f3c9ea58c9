/* The vector layer on AVX2 with FMA. vector_portable.h says what each operation means. */
#include <immintrin.h>

#define F32_LANES 8
#define F64_LANES 4
#define REGISTERS 16

typedef __m256 f32v;
typedef __m256d f64v;

INLINE __m256i first_words(int n) {
    static const int32_t window[16] = {-1, -1, -1, -1, -1, -1, -1, -1};
    return _mm256_loadu_si256((const __m256i *)(window + 8 - n));
}

#define DEFINE_OPERATIONS(T, real, s, words) \
    INLINE T##v T##_set(real a) { return _mm256_set1_##s(a); } \
    INLINE T##v T##_load(const real *p) { return _mm256_loadu_##s(p); } \
    INLINE void T##_store(real *p, T##v a) { _mm256_storeu_##s(p, a); } \
    INLINE T##v T##_load_part(const real *p, int n) { \
        return _mm256_maskload_##s(p, first_words(words * n)); \
    } \
    INLINE void T##_store_part(real *p, T##v a, int n) { \
        _mm256_maskstore_##s(p, first_words(words * n), a); \
    } \
    INLINE T##v T##_add(T##v a, T##v b) { return _mm256_add_##s(a, b); } \
    INLINE T##v T##_sub(T##v a, T##v b) { return _mm256_sub_##s(a, b); } \
    INLINE T##v T##_mul(T##v a, T##v b) { return _mm256_mul_##s(a, b); } \
    INLINE T##v T##_div(T##v a, T##v b) { return _mm256_div_##s(a, b); } \
    INLINE T##v T##_fma(T##v a, T##v b, T##v c) { return _mm256_fmadd_##s(a, b, c); } \
    INLINE T##v T##_fnma(T##v a, T##v b, T##v c) { return _mm256_fnmadd_##s(a, b, c); } \
    INLINE T##v T##_min(T##v a, T##v b) { return _mm256_min_##s(a, b); } \
    INLINE T##v T##_max(T##v a, T##v b) { return _mm256_max_##s(a, b); } \
    INLINE T##v T##_sqrt(T##v a) { return _mm256_sqrt_##s(a); } \
    INLINE T##v T##_if_less(T##v a, T##v b, T##v yes, T##v no) { \
        return _mm256_blendv_##s(no, yes, _mm256_cmp_##s(a, b, _CMP_LT_OQ)); \
    } \
    INLINE unsigned T##_at_most(T##v a, T##v b) { \
        return (unsigned)_mm256_movemask_##s(_mm256_cmp_##s(a, b, _CMP_LE_OQ)); \
    }

DEFINE_OPERATIONS(f32, float, ps, 1)
DEFINE_OPERATIONS(f64, double, pd, 2)

#define DEFINE_REDUCTION(name, op) \
    INLINE float f32_##name(f32v a) { \
        __m128 four = _mm_##op##_ps(_mm256_castps256_ps128(a), _mm256_extractf128_ps(a, 1)); \
        __m128 two = _mm_##op##_ps(four, _mm_movehl_ps(four, four)); \
        return _mm_cvtss_f32(_mm_##op##_ss(two, _mm_movehdup_ps(two))); \
    } \
    INLINE double f64_##name(f64v a) { \
        __m128d two = _mm_##op##_pd(_mm256_castpd256_pd128(a), _mm256_extractf128_pd(a, 1)); \
        return _mm_cvtsd_f64(_mm_##op##_sd(two, _mm_unpackhi_pd(two, two))); \
    }

DEFINE_REDUCTION(sum, add)
DEFINE_REDUCTION(least, min)

INLINE f32v f32_as_exponent(f32v a) {
    return _mm256_castsi256_ps(_mm256_slli_epi32(_mm256_castps_si256(a), 23));
}

INLINE f64v f64_as_exponent(f64v a) {
    return _mm256_castsi256_pd(_mm256_slli_epi64(_mm256_castpd_si256(a), 52));
}

INLINE f64v f64_widen(const float *p) { return _mm256_cvtps_pd(_mm_loadu_ps(p)); }

INLINE f32v f32_narrow(f64v low, f64v high) {
    return _mm256_set_m128(_mm256_cvtpd_ps(high), _mm256_cvtpd_ps(low));
}

INLINE void f32_zip(f32v a, f32v b, f32v *low, f32v *high) {
    f32v first = _mm256_unpacklo_ps(a, b), second = _mm256_unpackhi_ps(a, b);
    *low = _mm256_permute2f128_ps(first, second, 0x20);
    *high = _mm256_permute2f128_ps(first, second, 0x31);
}
