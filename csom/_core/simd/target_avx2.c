#include "kernels.h"

#ifdef CSOM_X86
#include <immintrin.h>
BEGIN_TARGET("avx2,fma")
#define TARGET csom_avx2
#define TARGET_NAME "avx2"
#include "vector_avx2.h"
#include "target.h"
END_TARGET
#endif
