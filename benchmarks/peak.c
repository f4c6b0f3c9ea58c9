/* Independent chains of multiply-adds, enough to fill every pipe without leaving the registers. */

#if defined(__AVX512F__)
enum { LANES = 16, CHAINS = 16 };
#elif defined(__AVX__)
enum { LANES = 8, CHAINS = 12 };
#elif defined(__aarch64__)
enum { LANES = 4, CHAINS = 24 };
#else
enum { LANES = 4, CHAINS = 12 };
#endif

typedef float vector __attribute__((vector_size(LANES * sizeof(float))));

/* Returns the number of floating-point operations done. */
double multiply_add(int rounds) {
    volatile float opaque = 0.5f; /* keeps the compiler from folding or dropping the loop */
    const vector half = (vector){0} + opaque;
    vector chains[CHAINS];

    for (int c = 0; c < CHAINS; c++) chains[c] = half + (float)c;
    for (int round = 0; round < rounds; round++) {
#pragma GCC unroll 24
        for (int c = 0; c < CHAINS; c++) chains[c] = chains[c] * half + half;
    }
    vector total = {0};
    for (int c = 0; c < CHAINS; c++) total += chains[c];
    for (int lane = 0; lane < LANES; lane++) opaque += total[lane];

    return 2.0 * LANES * CHAINS * rounds;
}
