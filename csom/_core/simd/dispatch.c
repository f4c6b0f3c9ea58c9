/* CPU detection. */
#include "kernels.h"

extern const Kernels csom_avx512, csom_avx2, csom_neon, csom_portable;

#ifdef CSOM_X86
#ifdef _MSC_VER
static void cpuid(int leaf, unsigned out[4]) { __cpuidex((int *)out, leaf, 0); }
static unsigned saved_registers(void) { return (unsigned)_xgetbv(0); }
#else
#include <cpuid.h>
static void cpuid(int leaf, unsigned out[4]) {
    __cpuid_count(leaf, 0, out[0], out[1], out[2], out[3]);
}
static unsigned saved_registers(void) {
    unsigned low, high;
    __asm__ volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
    return low;
}
#endif

static int has_all(unsigned bits, unsigned wanted) { return (bits & wanted) == wanted; }

static int x86_targets(const Kernels **targets) {
    const unsigned fma_osxsave_avx = 1u << 12 | 1u << 27 | 1u << 28, avx2 = 1u << 5;
    const unsigned avx512_f_dq_vl = 1u << 16 | 1u << 17 | 1u << 31;
    const unsigned ymm_state = 0x06, zmm_state = 0xe6;
    unsigned vendor[4], basic[4], extended[4];
    int count = 0;

    cpuid(0, vendor);
    cpuid(1, basic);
    if (vendor[0] < 7 || !has_all(basic[2], fma_osxsave_avx)) return 0;
    cpuid(7, extended);
    /* Wide registers are usable only if the OS saves them on a context switch. */
    if (has_all(extended[1], avx512_f_dq_vl) && has_all(saved_registers(), zmm_state))
        targets[count++] = &csom_avx512;
    if (has_all(extended[1], avx2) && has_all(saved_registers(), ymm_state))
        targets[count++] = &csom_avx2;
    return count;
}
#endif

int csom_compiled_targets(const Kernels *targets[3]) {
    int count = 0;
#if defined(CSOM_X86)
    targets[count++] = &csom_avx512;
    targets[count++] = &csom_avx2;
#elif defined(CSOM_ARM)
    targets[count++] = &csom_neon;
#endif
    targets[count++] = &csom_portable;
    return count;
}

int csom_usable_targets(const Kernels *targets[3]) {
#ifdef CSOM_X86
    int count = x86_targets(targets);
    targets[count++] = &csom_portable;
    return count;
#else
    return csom_compiled_targets(targets);
#endif
}
