#include "kernels.h"

#ifdef CSOM_X86
#include <immintrin.h>
BEGIN_TARGET("avx512f,avx512dq,avx512vl,avx2,fma")
#define TARGET csom_avx512
#define TARGET_NAME "avx512"
#include "vector_avx512.h"
#include "target.h"
END_TARGET
#endif
