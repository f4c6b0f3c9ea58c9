/* One target's table of kernels. Included once per target, after its vector layer. */

#include "matmul.h"

const Kernels TARGET = {
    .name = TARGET_NAME,
    .f32_lanes = F32_LANES,
    .f64_lanes = F64_LANES,
    .multiply = multiply,
};
