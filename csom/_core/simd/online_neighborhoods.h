/* The built-in neighbourhoods, as functions of the grid distance and sigma.
 * Included once per floating type. Python reaches the same formulas through `weigh`. */

/* scale 2^(x y), as a power of two times the Taylor series of 2^f, |f| <= 1/2.
 * Nonsense below 2^-126. The scale goes into the series, where a loop pays for it only once. */
INLINE vector V(_exp2_of_product)(vector x, vector y, vector scale) {
    static const double series[] = { /* ln(2)^k / k! */
        1.0, 0.6931471805599453, 0.2402265069591007,
        0.055504108664821576, 0.009618129107628477, 0.0013333558146428441,
        0.00015403530393381606, 1.5252733804059838e-05, 1.3215486790144305e-06,
        1.0178086009239696e-07, 7.054911620801121e-09, 4.44553827187081e-10,
        2.5678435993488196e-11,
    };
    const int single = sizeof(real) == sizeof(float), degree = single ? 6 : 12;
    /* Adding this leaves the nearest integer, plus the exponent's bias, in the low bits. */
    const vector shift = V(_set)((real)(single ? 0x1.8p23 + 127 : 0x1.8p52 + 1023));
    vector shifted = V(_fma)(x, y, shift), fraction = V(_fma)(x, y, V(_sub)(shift, shifted));
    vector sum = V(_mul)(scale, V(_set)((real)series[degree]));
    UNROLL for (int k = degree - 1; k >= 0; k--)
        sum = V(_fma)(sum, fraction, V(_mul)(scale, V(_set)((real)series[k])));
    return V(_mul)(sum, V(_as_exponent)(shifted));
}

typedef struct {
    vector reach; /* the distance from which the weight is 0 */
    vector per_sigma, log2_gaussian;
} V(_width);

INLINE V(_width) V(_width_of)(NeighborhoodKind kind, double sigma) {
    const double gaussian_below_1e_8 = 6.069708517540586, log2_e = 1.4426950408889634;
    const double rounding = 1e-6;
    sigma = sigma > 1e-18 ? sigma : 1e-18; /* at 0, the winner keeps its weight */
    V(_width) width = {
        V(_set)((real)(sigma * (kind == GAUSSIAN ? gaussian_below_1e_8 : 1 + rounding))),
        V(_set)((real)(1 / sigma)),
        V(_set)((real)(-0.5 * log2_e / (sigma * sigma))),
    };
    return width;
}

/* The weight at a distance, times `peak`, which is not negative. */
INLINE vector V(_weight)(NeighborhoodKind kind, V(_width) width, vector distance, vector peak) {
    const vector zero = V(_set)(0), r = V(_mul)(distance, width.per_sigma);
    vector weight;
    switch (kind) {
    case GAUSSIAN:
    case CUT_GAUSSIAN:
        weight = V(_exp2_of_product)(V(_mul)(distance, distance), width.log2_gaussian, peak);
        break;
    case BUBBLE: weight = peak; break;
    case EPANECHNIKOV: weight = V(_max)(V(_fnma)(V(_mul)(r, r), peak, peak), zero); break;
    case TRIANGLE: weight = V(_max)(V(_fnma)(r, peak, peak), zero); break;
    default: return V(_mul)(distance, peak); /* LOOKUP is given weights, not distances */
    }
    return V(_if_less)(distance, width.reach, weight, zero);
}

static void V(_weigh)(NeighborhoodKind kind, double sigma, const void *distances, void *weights,
                      ptrdiff_t count) {
    const V(_width) width = V(_width_of)(kind, sigma);
    for (ptrdiff_t i = 0; i < count; i += LANES) {
        int lanes = count - i < LANES ? (int)(count - i) : LANES;
        vector distance = V(_load_part)((const real *)distances + i, lanes);
        V(_store_part)((real *)weights + i, V(_weight)(kind, width, distance, V(_set)(1)), lanes);
    }
}
