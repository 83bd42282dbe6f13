/* The product itself, included once for each instruction set by x86.h.
 *
 * A panel is two vectors of weight rows, one row a lane. A tile is a panel by TOKENS tokens.
 * Threads share out the panels, so a result never depends on the thread count.
 */
__attribute__((target(TARGET)))
static void NAME(Tensor *result, int thread, int threads, void *unused) {
    enum { ROWS = 2 * LANES, PANEL_WORDS = (1 + STEPS) * ROWS };

    const Tensor *weights = result->source[0], *inputs = result->source[1];
    const int64_t blocks = weights->shape[0] / BLOCK, panels = weights->shape[1] / ROWS;
    const int64_t tokens = inputs->shape[1], tiles = (tokens + TOKENS - 1) / TOKENS;
    const int64_t first = panels * thread / threads, last = panels * (thread + 1) / threads;
    const size_t stride = weights->stride[1];
    if (first == last || !tokens) return;

    int32_t *panel = _mm_malloc(blocks * (PANEL_WORDS * 4 + tiles * TOKENS * sizeof(Activations)), 64);
    if (!panel) abort(); /* As ggml does: an operation has no way to fail. */
    Activations *activations = (Activations *)(panel + blocks * PANEL_WORDS);
    for (int64_t t = 0; t < tiles * TOKENS; t++) {
        /* The last token fills out the last tile. */
        const char *row = (char *)inputs->data + (t < tokens ? t : tokens - 1) * inputs->stride[1];
        for (int64_t b = 0; b < blocks; b++) {
            Activations *out = activations + (t / TOKENS * blocks + b) * TOKENS + t % TOKENS;
            quantize((const float *)row + b * BLOCK, PAIRED, out);
        }
    }

    for (int64_t p = first; p < last; p++) {
        const char *rows = (char *)weights->data + p * ROWS * stride;
        for (int r = 0; r < ROWS; r += 8)
            for (int64_t b = 0; b < blocks; b++)
                pack(rows + r * stride + b * BLOCK_BYTES, stride, panel + b * PANEL_WORDS + r, ROWS);

        const char *ahead = rows + ROWS * stride; /* Fetch the next panel while this one is used. */
        const Activations *in = activations;
        for (int64_t tile = 0; tile < tiles; tile++) {
            Floats total[TOKENS][2];
            UNROLL for (int t = 0; t < TOKENS; t++) total[t][0] = total[t][1] = V(setzero_ps)();
            for (int64_t b = 0; b < blocks; b++, in += TOKENS) {
                const Ints *line = (Ints *)(panel + b * PANEL_WORDS);
                if (ahead < rows + 2 * ROWS * stride) {
                    _mm_prefetch(ahead, _MM_HINT_T1);
                    _mm_prefetch(ahead + 64, _MM_HINT_T1);
                    ahead += 128;
                }
                Ints sum[TOKENS][2];
                UNROLL for (int t = 0; t < TOKENS; t++)
                    sum[t][0] = sum[t][1] = V(set1_epi32)(in[t].start);
                UNROLL for (int step = 0; step < STEPS; step++) {
                    Ints left = line[2 + 2 * step], right = line[3 + 2 * step];
                    UNROLL for (int t = 0; t < TOKENS; t++) {
                        Ints value = V(set1_epi32)(in[t].values[step]);
                        sum[t][0] = DOT(sum[t][0], left, value);
                        sum[t][1] = DOT(sum[t][1], right, value);
                        /* Stops the compiler from reordering the sums, which spills registers. */
                        __asm__ volatile("" : "+v"(sum[t][0]), "+v"(sum[t][1]));
                    }
                }
                UNROLL for (int t = 0; t < TOKENS; t++)
                    UNROLL for (int v = 0; v < 2; v++) {
                        Floats scale = V(mul_ps)(((Floats *)line)[v], V(set1_ps)(in[t].scale));
                        total[t][v] = V(fmadd_ps)(V(cvtepi32_ps)(sum[t][v]), scale, total[t][v]);
                    }
            }
            UNROLL for (int t = 0; t < TOKENS; t++) {
                if (tile * TOKENS + t >= tokens) break;
                float *out = (float *)((char *)result->data + (tile * TOKENS + t) * result->stride[1]) + p * ROWS;
                V(storeu_ps)(out, total[t][0]);
                V(storeu_ps)(out + LANES, total[t][1]);
            }
        }
    }
    _mm_free(panel);
}

#undef NAME
#undef TARGET
#undef PAIRED
#undef DOT
