/* Scoring a packet against units and against the balls round them. index.pyx proves that a
 * unit's score, and its score plus its group's slack, enclose |y - v|^2 - |y|^2. */

#define KEPT_FLOATS ((GROUP + 1) * PACKET)

INLINE void score_group(f32v tile[GROUP][2], const float *z, const Panel *panel, ptrdiff_t group) {
    const float *members = panel->groups + group * panel->stride;
    EACH_MEMBER EACH_HALF tile[g][h] = f32_set(members[g]);
    add_products(tile, z, members + GROUP, panel->dims);
}

INLINE f32v least_member(f32v tile[GROUP][2], int h) {
    f32v even = tile[0][h], odd = tile[1][h];
    UNROLL for (int g = 2; g < GROUP; g += 2) {
        even = f32_min(even, tile[g][h]);
        odd = f32_min(odd, tile[g + 1][h]);
    }
    return f32_min(even, odd);
}

INLINE unsigned lanes_at_most(const float *values, const float *limit) {
    unsigned lanes = 0;
    EACH_HALF
        lanes |= f32_at_most(load_half(values, 0, h), load_half(limit, 0, h)) << h * F32_LANES;
    return lanes;
}

INLINE f32v slack_in_lanes(const float *z, const Panel *panel, ptrdiff_t group, int h) {
    const float *slack = panel->groups + group * panel->stride + (panel->dims + 1) * GROUP;
    f32v sum = f32_fma(load_half(z, panel->dims - 1, h), f32_set(slack[1]), f32_set(slack[0]));
    return f32_fma(load_half(z, panel->dims - 2, h), f32_set(slack[2]), sum);
}

INLINE void scan_for(Packet *packet, const int k, const Panel *shared, ptrdiff_t first,
                     ptrdiff_t end) {
    const Panel panel = *shared;
    const float *z = packet->z;
    float *limits = packet->limits, *scores = packet->scores;
    int *kept = packet->kept;
    ptrdiff_t n_kept = packet->n_kept;
    for (ptrdiff_t group = first; group < end; group++) {
        float *slot = scores + n_kept * KEPT_FLOATS;
        unsigned wanted = 0;
        f32v tile[GROUP][2];
        score_group(tile, z, &panel, group);
        EACH_MEMBER EACH_HALF store_half(slot, 1 + g, h, tile[g][h]);
        EACH_HALF {
            const f32v least = least_member(tile, h);
            f32v upper = f32_add(least, slack_in_lanes(z, &panel, group, h));
            store_half(slot, 0, h, least);
            wanted |= f32_at_most(least, load_half(limits, k - 1, h));
            for (int place = 0; place < k; place++) {
                f32v held = load_half(limits, place, h);
                store_half(limits, place, h, f32_min(held, upper));
                upper = f32_max(held, upper);
            }
        }
        /* Always writing the slot and only sometimes keeping it avoids a branch nobody predicts. */
        kept[n_kept] = (int)group;
        n_kept += wanted != 0;
    }
    packet->n_kept = (int)n_kept;
}

static void scan(Packet *packet, const Panel *panel, ptrdiff_t first, ptrdiff_t end) {
    if (packet->k == 1) scan_for(packet, 1, panel, first, end);
    else scan_for(packet, packet->k, panel, first, end);
}

INLINE unsigned pick_for(Packet *packet, const int k, const Panel *panel, float *winners) {
    float *limit = packet->limits + (packet->k - 1) * PACKET;
    f32v best[MAX_PICKED + 1][2], winner[MAX_PICKED][2], slack[2];
    unsigned contested = 0;
    EACH_HALF {
        slack[h] = f32_set(0);
        for (int place = 0; place <= MAX_PICKED; place++) best[place][h] = f32_set(INFINITY);
        for (int place = 0; place < MAX_PICKED; place++) winner[place][h] = f32_set(0);
    }
    for (ptrdiff_t i = 0; i < packet->n_kept; i++) {
        const float *slot = packet->scores + i * KEPT_FLOATS;
        if (!lanes_at_most(slot, limit)) continue;
        EACH_HALF
            slack[h] = f32_max(slack[h], slack_in_lanes(packet->z, panel, packet->kept[i], h));
        f32v position = f32_set((float)(packet->kept[i] * GROUP));
        EACH_MEMBER {
            EACH_HALF {
                const f32v score = load_half(slot, 1 + g, h);
                best[k][h] = f32_min(best[k][h], f32_max(best[k - 1][h], score));
                for (int place = k - 1; place > 0; place--) {
                    const f32v above = best[place - 1][h];
                    f32v next = f32_if_less(score, above, winner[place - 1][h], position);
                    winner[place][h] = f32_if_less(score, best[place][h], next, winner[place][h]);
                    best[place][h] = f32_min(best[place][h], f32_max(above, score));
                }
                winner[0][h] = f32_if_less(score, best[0][h], position, winner[0][h]);
                best[0][h] = f32_min(best[0][h], score);
            }
            position = f32_add(position, f32_set(1));
        }
    }
    EACH_HALF {
        /* The scan counted one unit per group, which is loose when the best few share a group. */
        const f32v tighter = f32_min(load_half(limit, 0, h), f32_add(best[k - 1][h], slack[h]));
        if (k == packet->k) store_half(limit, 0, h, tighter);
        for (int place = 0; place < k; place++) store_half(winners, place, h, winner[place][h]);
        contested |= f32_at_most(best[k][h], load_half(limit, 0, h)) << h * F32_LANES;
    }
    return contested;
}

/* The best unit is in the group with the least score, so only that group's members are compared. */
INLINE unsigned pick_one(const Packet *packet, float *winners) {
    unsigned contested = 0;
    for (int h = 0; h < 2; h++) {
        f32v members[GROUP], best = f32_set(INFINITY), second = best, group = f32_set(0);
        EACH_MEMBER members[g] = best;
        for (ptrdiff_t i = 0; i < packet->n_kept; i++) {
            const float *slot = packet->scores + i * KEPT_FLOATS;
            const f32v least = load_half(slot, 0, h);
            EACH_MEMBER
                members[g] = f32_if_less(least, best, load_half(slot, 1 + g, h), members[g]);
            group = f32_if_less(least, best, f32_set((float)packet->kept[i]), group);
            second = f32_min(second, f32_max(best, least));
            best = f32_min(best, least);
        }
        f32v member = f32_set(0);
        best = f32_set(INFINITY);
        EACH_MEMBER {
            member = f32_if_less(members[g], best, f32_set((float)g), member);
            second = f32_min(second, f32_max(best, members[g]));
            best = f32_min(best, members[g]);
        }
        store_half(winners, 0, h, f32_fma(group, f32_set(GROUP), member));
        contested |= f32_at_most(second, load_half(packet->limits, 0, h)) << h * F32_LANES;
    }
    return contested;
}

static unsigned pick(Packet *packet, const Panel *panel, float *winners) {
    if (packet->k == 1) return pick_one(packet, winners);
    if (packet->k == 2) return pick_for(packet, 2, panel, winners);
    return pick_for(packet, packet->k < MAX_PICKED ? packet->k : MAX_PICKED, panel, winners);
}

static unsigned contenders(const Packet *packet, int i, unsigned open, unsigned *lanes) {
    const float *limit = packet->limits + (packet->k - 1) * PACKET;
    const float *slot = packet->scores + (ptrdiff_t)i * KEPT_FLOATS;
    unsigned members = 0;
    if (!(lanes_at_most(slot, limit) & open)) return 0;
    EACH_MEMBER {
        lanes[g] = lanes_at_most(slot + (1 + g) * PACKET, limit) & open;
        members |= (unsigned)(lanes[g] != 0) << g;
    }
    return members;
}

static void nearest_balls(const float *z, const Panel *centres, float *nearest) {
    f32v best[2], winner[2], position = f32_set(0);
    EACH_HALF best[h] = f32_set(INFINITY), winner[h] = position;
    for (ptrdiff_t group = 0; group < centres->count; group++) {
        f32v tile[GROUP][2];
        score_group(tile, z, centres, group);
        EACH_MEMBER {
            EACH_HALF {
                winner[h] = f32_if_less(tile[g][h], best[h], position, winner[h]);
                best[h] = f32_min(best[h], tile[g][h]);
            }
            position = f32_add(position, f32_set(1));
        }
    }
    EACH_HALF store_half(nearest, 0, h, winner[h]);
}

static int reachable_balls(const Packet *packet, const Panel *centres, const float *radii,
                           float margin, int *balls) {
    f32v minus_norm[2], reach[2];
    int found = 0;
    EACH_HALF {
        const f32v norm = squared_norm(packet->z, centres->dims, h);
        const f32v limit = load_half(packet->limits, packet->k - 1, h);
        reach[h] = f32_sqrt(f32_max(f32_add(limit, norm), f32_set(0)));
        reach[h] = f32_fma(f32_sqrt(norm), f32_set(3 * sqrtf(margin)), reach[h]);
        minus_norm[h] = f32_sub(f32_set(0), norm);
    }
    for (int group = 0; group < centres->count; group++) {
        f32v tile[GROUP][2];
        score_group(tile, packet->z, centres, group);
        EACH_MEMBER {
            unsigned reached = 0;
            EACH_HALF {
                f32v span = f32_add(reach[h], f32_set(radii[group * GROUP + g]));
                reached |= f32_at_most(tile[g][h], f32_fma(span, span, minus_norm[h]));
            }
            balls[found] = group * GROUP + g;
            found += reached != 0;
        }
    }
    return found;
}
