#include "kernels.h"

#define TARGET csom_portable
#define TARGET_NAME "portable"
#include "vector_portable.h"
#include "target.h"
