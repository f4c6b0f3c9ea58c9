/* A single row against the packet route's panels, with a group's members in lanes. */

#define GROUP_VECTORS ((GROUP + F32_LANES - 1) / F32_LANES)
#define EACH_PART UNROLL for (int v = 0; v < GROUP_VECTORS; v++)
#define PART_LANES (GROUP - v * F32_LANES < F32_LANES ? GROUP - v * F32_LANES : F32_LANES)

INLINE f32v load_members(const float *members, int v) {
    return f32_load_part(members + v * F32_LANES, PART_LANES);
}

/* out[g] = start[g] + values . member g */
INLINE void lone_products(float *out, const float *start, const float *values, const float *members,
                          ptrdiff_t dims) {
    f32v sums[4][GROUP_VECTORS];
    ptrdiff_t j = 0;
    UNROLL for (int i = 0; i < 4; i++) EACH_PART sums[i][v] = f32_set(0);
    for (; j + 4 <= dims; j += 4) {
        UNROLL for (int i = 0; i < 4; i++) EACH_PART
            sums[i][v] = f32_fma(load_members(members + (j + i) * GROUP, v), f32_set(values[j + i]),
                                 sums[i][v]);
    }
    for (; j < dims; j++) EACH_PART
        sums[0][v] = f32_fma(load_members(members + j * GROUP, v), f32_set(values[j]), sums[0][v]);
    EACH_PART {
        f32v sum = f32_add(f32_add(sums[0][v], sums[1][v]), f32_add(sums[2][v], sums[3][v]));
        f32_store_part(out + v * F32_LANES, f32_add(sum, load_members(start, v)), PART_LANES);
    }
}

static float lone_scores(const Embedding *embedding, const Panel *panel, const float *y,
                        ptrdiff_t features, float *z, float *scores) {
    const ptrdiff_t rank = embedding->rank;
    f32v norm = f32_set(0);
    float along = 0;
    memset(z, 0, rank * sizeof(float));
    for (ptrdiff_t start = 0; start < features; start += SLAB) {
        const ptrdiff_t count = features - start < SLAB ? features - start : SLAB;
        f32v squares = f32_set(0);
        for (ptrdiff_t j = start; j < start + count; j += F32_LANES)
            squares = f32_fma(f32_load(y + j), f32_load(y + j), squares);
        norm = f32_add(norm, squares);
        for (ptrdiff_t axis = 0; axis < rank; axis += GROUP)
            lone_products(z + axis, z + axis, y + start,
                          embedding->axes + axis * features + start * GROUP, count);
    }
    for (ptrdiff_t axis = 0; axis < rank; axis++) along += z[axis] * z[axis];
    norm = f32_set(f32_sum(norm));
    f32_store_part(z + rank, rest_length(embedding, norm, f32_set(along)), 1);
    f32_store_part(z + rank + 1, margin_length(embedding, norm), 1);

    for (ptrdiff_t group = 0; group < panel->count; group++) {
        const float *members = panel->groups + group * panel->stride;
        lone_products(scores + group * GROUP, members, z, members + GROUP, panel->dims);
    }
    f32v least = f32_set(INFINITY);
    for (ptrdiff_t i = 0; i < panel->count * GROUP; i += F32_LANES)
        least = f32_min(least, f32_load(scores + i));
    return f32_least(least);
}
