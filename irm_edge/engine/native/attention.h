/* Masked attention over a 16-bit cache, included once for each vector width by x86.h.
 *
 * Queries lie across the lanes, so both products are the same loop and the softmax needs no
 * shuffles. Unlike ggml's, it is as fast on a short batch as on a full one, and gives a token the
 * same result in either.
 */
#define INLINE static inline __attribute__((always_inline, target(TARGET)))

/* out[i] = sum over j of a[i * across + j * along] * b[j]; `count` is a multiple of DEPTH. */
INLINE void LOCAL(combine)(Floats (*out)[2], int64_t count, const float *a, int64_t across,
                           int64_t along, Floats (*b)[2], int64_t terms) {
    for (int64_t i = 0; i < count; i += DEPTH, a += DEPTH * across) {
        Floats sum[DEPTH][2];
        UNROLL for (int r = 0; r < DEPTH; r++) sum[r][0] = sum[r][1] = V(setzero_ps)();
        for (int64_t j = 0; j < terms; j++)
            UNROLL for (int r = 0; r < DEPTH; r++) {
                Floats factor = V(set1_ps)(a[r * across + j * along]);
                sum[r][0] = V(fmadd_ps)(factor, b[j][0], sum[r][0]);
                sum[r][1] = V(fmadd_ps)(factor, b[j][1], sum[r][1]);
            }
        UNROLL for (int r = 0; r < DEPTH; r++) out[i + r][0] = sum[r][0], out[i + r][1] = sum[r][1];
    }
}

/* 2^x for x <= 0, and exactly 0 far below, so that masked keys add nothing. */
INLINE Floats LOCAL(power_of_two)(Floats x) {
    x = V(max_ps)(x, V(set1_ps)(-127));
    Ints whole = V(cvtps_epi32)(x);
    Floats rest = (x - V(cvtepi32_ps)(whole)) * 0.69314718f, series = V(set1_ps)(1);
    UNROLL for (int n = 6; n > 0; n--) series = V(fmadd_ps)(series, rest * (1.0f / n), V(set1_ps)(1));
    return series * (Floats)V(slli_epi32)(V(add_epi32)(whole, V(set1_epi32)(127)), 23);
}

__attribute__((target(TARGET)))
static void LOCAL(attention)(Tensor *result, int thread, int threads, void *unused) {
    enum { QUERIES = 2 * LANES };
    const Tensor *q = result->source[0], *k = result->source[1], *v = result->source[2], *mask = result->source[3];
    const int64_t width = q->shape[0], tokens = q->shape[1], heads = q->shape[2], cells = k->shape[1];
    const int64_t sharing = heads / k->shape[2], jobs = (tokens + QUERIES - 1) / QUERIES * heads;
    const float scale = ((Custom *)result->op_params)->scale * 1.44269504f; /* The softmax is in base 2. */

    Floats (*queries)[2] = _mm_malloc((width + 2 * cells) * sizeof *queries + 2 * cells * width * sizeof(float), 64);
    if (!queries) abort();
    Floats (*weights)[2] = queries + width, (*bias)[2] = weights + cells;
    float *keys = (float *)(bias + cells), *values = keys + cells * width;

    const int64_t first = jobs * thread / threads;
    for (int64_t job = first, used = 0; job < jobs * (thread + 1) / threads; job++) {
        const int64_t head = job % heads, start = job / heads * QUERIES;
        const int64_t live = tokens - start < QUERIES ? tokens - start : QUERIES;
        if (job == first || head == 0) {
            used = cells_in_use(mask, start, live);
            for (int t = 0; t < QUERIES; t++) {
                const uint16_t *row = at(mask, start + (t < live ? t : 0), 0);
                for (int64_t c = 0; c < used; c++) ((float *)bias[c])[t] = _cvtsh_ss(row[c]);
            }
        }
        if (job == first || head % sharing == 0) {
            widen(k, head / sharing, used, keys);
            widen(v, head / sharing, used, values);
        }
        for (int t = 0; t < QUERIES; t++) {
            const float *row = at(q, start + (t < live ? t : 0), head);
            for (int64_t d = 0; d < width; d++) ((float *)queries[d])[t] = row[d] * scale;
        }

        LOCAL(combine)(weights, used, keys, width, 1, queries, width);
        Floats total[2];
        for (int half = 0; half < 2; half++) {
            Floats top = V(set1_ps)(-__builtin_inff());
            for (int64_t c = 0; c < used; c++) top = V(max_ps)(top, weights[c][half] += bias[c][half]);
            total[half] = V(setzero_ps)();
            for (int64_t c = 0; c < used; c++)
                total[half] += weights[c][half] = LOCAL(power_of_two)(weights[c][half] - top);
        }
        Floats (*mixed)[2] = queries;
        LOCAL(combine)(mixed, width, values, 1, width, weights, used);

        for (int64_t d = 0; d < width; d++) mixed[d][0] /= total[0], mixed[d][1] /= total[1];
        for (int t = 0; t < live; t++) {
            float *row = at(result, head, start + t);
            for (int64_t d = 0; d < width; d++) row[d] = ((float *)mixed[d])[t];
        }
    }
    _mm_free(queries);
}

#undef INLINE
#undef LOCAL
#undef TARGET
#undef DEPTH
