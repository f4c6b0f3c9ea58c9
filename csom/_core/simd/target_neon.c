#include "kernels.h"

#ifdef CSOM_ARM
#define TARGET csom_neon
#define TARGET_NAME "neon"
#include "vector_neon.h"
#include "target.h"
#endif
