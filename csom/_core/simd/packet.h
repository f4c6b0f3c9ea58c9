/* Packets: two vectors of rows, one row per lane. Getting rows in and out, and the register
 * tile that multiplies a packet by a group of points. */

#define PACKET (2 * F32_LANES)
#define GROUP (REGISTERS == 32 ? 8 : 6)
#define EACH_HALF UNROLL for (int h = 0; h < 2; h++)
#define EACH_MEMBER UNROLL for (int g = 0; g < GROUP; g++)

INLINE f32v load_half(const float *lanes, ptrdiff_t line, int h) {
    return f32_load(lanes + line * PACKET + h * F32_LANES);
}

INLINE void store_half(float *lanes, ptrdiff_t line, int h, f32v value) {
    f32_store(lanes + line * PACKET + h * F32_LANES, value);
}

INLINE void transpose(f32v block[F32_LANES]) {
    UNROLL for (int round = 0; round < ZIP_ROUNDS; round++) {
        f32v zipped[F32_LANES];
        UNROLL for (int i = 0; i < F32_LANES / 2; i++)
            f32_zip(block[i], block[i + F32_LANES / 2], &zipped[2 * i], &zipped[2 * i + 1]);
        UNROLL for (int i = 0; i < F32_LANES; i++) block[i] = zipped[i];
    }
}

/* tile[g] += the dot products of the packet's rows with member g, over `dims` >= 1 lines. */
INLINE void add_products(f32v tile[GROUP][2], const float *lanes, const float *members,
                         ptrdiff_t dims) {
    const float *end = members + dims * GROUP;
    do {
        f32v rows[2] = {load_half(lanes, 0, 0), load_half(lanes, 0, 1)};
        EACH_MEMBER {
            f32v member = f32_set(members[g]);
            EACH_HALF tile[g][h] = f32_fma(rows[h], member, tile[g][h]);
        }
        lanes += PACKET;
        members += GROUP;
    } while (members < end);
}

INLINE f32v squared_norm(const float *lanes, ptrdiff_t dims, int h) {
    f32v sum = f32_set(0);
    for (ptrdiff_t j = 0; j < dims; j++)
        sum = f32_fma(load_half(lanes, j, h), load_half(lanes, j, h), sum);
    return sum;
}

/* Writes `n` features as lines, and adds their squares to `squares`. `room`, at least n, is a
 * constant, so that the compiler drops the part of the transposition that is not stored. */
INLINE void transpose_features(const Frame *frame, const char *const *x, int is_double, ptrdiff_t j,
                               int n, const int room, ptrdiff_t lookahead, float *lines,
                               f32v squares[2]) {
    for (int h = 0; h < 2; h++) {
        f32v block[F32_LANES], sums[2] = {f32_set(0), f32_set(0)};
        UNROLL for (int i = 0; i < F32_LANES; i++) {
            const char *row = x[h * F32_LANES + i];
            block[i] = frame_values(frame, row, is_double, j, n, room);
            PREFETCH(row + lookahead + j * (is_double ? 8 : 4));
            if (is_double && room > 8) PREFETCH(row + lookahead + j * 8 + 64);
        }
        transpose(block);
        UNROLL for (int i = 0; i < room; i++) {
            store_half(lines, i, h, block[i]);
            sums[i % 2] = f32_fma(block[i], block[i], sums[i % 2]);
        }
        squares[h] = f32_add(squares[h], f32_add(sums[0], sums[1]));
    }
}

INLINE void transpose_slab(const Frame *frame, const char *const *x, int is_double, ptrdiff_t start,
                           ptrdiff_t end, ptrdiff_t ahead, float *lines, f32v squares[2]) {
    enum { ALL = F32_LANES, HALF = F32_LANES / 2, FEW = F32_LANES / 4 };
    ptrdiff_t j = start;
    for (; j + ALL <= end; j += ALL, lines += ALL * PACKET)
        transpose_features(frame, x, is_double, j, ALL, ALL, ahead, lines, squares);
    const int n = (int)(end - j);
    if (n > HALF) transpose_features(frame, x, is_double, j, n, ALL, ahead, lines, squares);
    else if (n > FEW) transpose_features(frame, x, is_double, j, n, HALF, ahead, lines, squares);
    else if (n) transpose_features(frame, x, is_double, j, n, FEW, ahead, lines, squares);
}

/* The last two coordinates of z, from |y|^2 and |Py|^2. The first is rounded up. */
INLINE f32v rest_length(const Embedding *embedding, f32v norm, f32v along) {
    f32v rest = f32_max(f32_sub(norm, along), f32_set(0));
    return f32_sqrt(f32_fma(norm, f32_set(3 * embedding->margin), rest));
}

INLINE f32v margin_length(const Embedding *embedding, f32v norm) {
    return f32_sqrt(f32_mul(norm, f32_set(embedding->margin)));
}

/* Zeroes the NaNs in d lines, writes 1 or 0 for observed or not in the next d, and returns the
 * squared norm of what was observed. */
INLINE f32v split_gaps(float *z, ptrdiff_t d, int h) {
    const f32v zero = f32_set(0), one = f32_set(1);
    for (ptrdiff_t j = 0; j < d; j++) {
        const f32v y = load_half(z, j, h);
        const f32v observed = f32_if_less(y, one, one, f32_if_less(zero, y, one, zero));
        store_half(z, j, h, f32_if_less(zero, observed, y, zero));
        store_half(z, d + j, h, observed);
    }
    return squared_norm(z, d, h);
}

static void embed(const Frame *frame, const Embedding *embedding, const char *const *x,
                  int is_double, ptrdiff_t next, float *z) {
    const ptrdiff_t d = frame->features, rank = embedding->rank;
    float storage[SLAB * PACKET + 16];
    float *slab = (float *)(((uintptr_t)storage + 63) & ~(uintptr_t)63);
    f32v norm[2] = {f32_set(0), f32_set(0)};

    /* Summing slab by slab keeps the lines in the first cache and the rounding error small. */
    for (ptrdiff_t start = 0; start < d; start += SLAB) {
        const ptrdiff_t end = start + SLAB < d ? start + SLAB : d;
        float *lines = rank ? slab : z + start * PACKET;
        f32v squares[2] = {f32_set(0), f32_set(0)};
        if (is_double) transpose_slab(frame, x, 1, start, end, next, lines, squares);
        else transpose_slab(frame, x, 0, start, end, next, lines, squares);
        EACH_HALF norm[h] = f32_add(norm[h], squares[h]);

        for (ptrdiff_t axis = 0; axis < rank; axis += GROUP) {
            f32v tile[GROUP][2];
            EACH_MEMBER EACH_HALF tile[g][h] = f32_set(0);
            add_products(tile, slab, embedding->axes + axis * d + start * GROUP, end - start);
            EACH_MEMBER EACH_HALF if (start)
                tile[g][h] = f32_add(tile[g][h], load_half(z, axis + g, h));
            EACH_MEMBER EACH_HALF store_half(z, axis + g, h, tile[g][h]);
        }
    }
    EACH_HALF {
        if (embedding->has_gaps) norm[h] = split_gaps(z, d, h);
        if (rank) store_half(z, rank, h, rest_length(embedding, norm[h], squared_norm(z, rank, h)));
        store_half(z, embedding->dims - 1, h, margin_length(embedding, norm[h]));
    }
}

static void unpack(const float *z, ptrdiff_t padded, float *rows) {
    for (ptrdiff_t j = 0; j < padded; j += F32_LANES) {
        for (int h = 0; h < 2; h++) {
            f32v block[F32_LANES];
            UNROLL for (int i = 0; i < F32_LANES; i++) block[i] = load_half(z, j + i, h);
            transpose(block);
            UNROLL for (int i = 0; i < F32_LANES; i++)
                f32_store(rows + (h * F32_LANES + i) * padded + j, block[i]);
        }
    }
}

static void pack(const float *rows, ptrdiff_t padded, const int *chosen, float *z) {
    for (ptrdiff_t j = 0; j < padded; j += F32_LANES) {
        for (int h = 0; h < 2; h++) {
            f32v block[F32_LANES];
            UNROLL for (int i = 0; i < F32_LANES; i++)
                block[i] = f32_load(rows + chosen[h * F32_LANES + i] * padded + j);
            transpose(block);
            UNROLL for (int i = 0; i < F32_LANES; i++) store_half(z, j + i, h, block[i]);
        }
    }
}
