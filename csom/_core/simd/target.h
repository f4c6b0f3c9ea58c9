/* One target's table of kernels. Included once per target, after its vector layer. */

#define ZIP_ROUNDS (F32_LANES == 16 ? 4 : F32_LANES == 8 ? 3 : 2) /* log2 of the lanes */

#include "exact.h"
#include "sums.h"
#include "table.h"
#include "direct.h"
#include "packet.h"
#include "scan.h"
#include "lone.h"
#include "matmul.h"
#include "online_both.h"

const Kernels TARGET = {
    .name = TARGET_NAME,
    .f32_lanes = F32_LANES,
    .f64_lanes = F64_LANES,
    .packet = PACKET,
    .group = GROUP,
    .exact_sum = exact_sum,
    .exact_table = exact_table,
    .widen = widen,
    .add_rows = add_rows,
    .add_column_stats = add_column_stats,
    .to_frame = to_frame,
    .direct_distance = direct_distance,
    .direct_sums = direct_sums,
    .sparse_scores = sparse_scores,
    .list_at_most = list_at_most,
    .embed = embed,
    .unpack = unpack,
    .pack = pack,
    .scan = scan,
    .pick = pick,
    .contenders = contenders,
    .nearest_balls = nearest_balls,
    .reachable_balls = reachable_balls,
    .lone_scores = lone_scores,
    .multiply = multiply,
    .online_f32 = ONLINE_KERNELS(f32, F32_LANES),
    .online_f64 = ONLINE_KERNELS(f64, F64_LANES),
};
