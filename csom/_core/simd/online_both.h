/* Instantiates the online kernels for float32 and for float64. */

#include <float.h>

#ifdef CSOM_X86
#include <xmmintrin.h>
/* A prototype drawn towards zero decays into denormals, which many x86 CPUs take a hundred times
 * longer over. The sweep flushes them while it runs, then restores the caller's mode. */
INLINE unsigned flush_denormals(void) {
    unsigned mode = _mm_getcsr();
    _mm_setcsr(mode | _MM_FLUSH_ZERO_ON);
    return mode;
}
INLINE void restore_denormals(unsigned mode) { _mm_setcsr(mode); }
#else
INLINE unsigned flush_denormals(void) { return 0; }
INLINE void restore_denormals(unsigned mode) { (void)mode; }
#endif

#define STRIP (2 * LANES)
#define vector V(v)
#define ONLINE_KERNELS(T, lanes) \
    {2 * lanes, T##_sweep, T##_sweep_staged, T##_find_winner, T##_pull, T##_learn_fused, T##_weigh}

#define real float
#define V(name) f32##name
#define LANES F32_LANES
#include "online_neighborhoods.h"
#include "online.h"
#include "online_metrics.h"
#include "online_pulls.h"
#include "online_fused.h"
#undef real
#undef V
#undef LANES

#define real double
#define V(name) f64##name
#define LANES F64_LANES
#include "online_neighborhoods.h"
#include "online.h"
#include "online_metrics.h"
#include "online_pulls.h"
#include "online_fused.h"
#undef real
#undef V
#undef LANES

#undef STRIP
#undef vector
