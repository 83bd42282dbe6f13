/* The kernels for four x86 instruction sets. All are compiled, and the CPU picks at run time. */
#include <cpuid.h>
#include <immintrin.h>

#define AVX2 "avx2,fma,f16c"
#define HELPER static inline __attribute__((always_inline, target(AVX2)))
#define UNROLL _Pragma("GCC unroll 16")

HELPER __m256 magnitude(__m256 x) { return _mm256_andnot_ps(_mm256_set1_ps(-0.0f), x); }

/* One block of one token's activations. */
typedef struct { float scale; int32_t start, values[STEPS]; } Activations;

/* Without VNNI, neighbouring products are added in 16 bits. `paired` widens the scale until no two
 * neighbours sum to more than 128, so that this can't saturate. */
HELPER void quantize(const float *input, bool paired, Activations *out) {
    __m256 part[4], top = _mm256_setzero_ps();
    UNROLL for (int i = 0; i < 4; i++) {
        part[i] = _mm256_loadu_ps(input + 8 * i);
        top = _mm256_max_ps(top, magnitude(part[i]));
        if (paired) top = _mm256_max_ps(top, magnitude(part[i] + _mm256_permute_ps(part[i], 0xB1)));
    }
    top = _mm256_max_ps(top, _mm256_permute2f128_ps(top, top, 1));
    top = _mm256_max_ps(top, _mm256_permute_ps(top, 0x4E));
    float largest = _mm256_cvtss_f32(_mm256_max_ps(top, _mm256_permute_ps(top, 0xB1)));
    __m256 factor = _mm256_set1_ps(largest > 0 ? 127 / largest : 0);
    __m256i whole[4];
    UNROLL for (int i = 0; i < 4; i++) whole[i] = _mm256_cvtps_epi32(_mm256_mul_ps(part[i], factor));
    __m256i low = _mm256_packs_epi32(whole[0], whole[1]), high = _mm256_packs_epi32(whole[2], whole[3]);
    out->scale = _cvtsh_ss(_cvtss_sh(largest / 127, 0)); /* ggml keeps scales in 16 bits. */
    __m256i order = _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7);
    __m256i bytes = _mm256_permutevar8x32_epi32(_mm256_packs_epi16(low, high), order);
    _mm256_storeu_si256((__m256i *)out->values, bytes);
    /* The weights must be unsigned, so they are raised by 128; sums start lower to match. */
    __m256i sums = _mm256_sad_epu8(_mm256_xor_si256(bytes, _mm256_set1_epi8(-128)), _mm256_setzero_si256());
    __m128i half = _mm_add_epi64(_mm256_castsi256_si128(sums), _mm256_extracti128_si256(sums, 1));
    out->start = -128 * (_mm_cvtsi128_si32(half) + _mm_extract_epi32(half, 2) - 128 * BLOCK);
}

/* Write eight rows of eight 32-bit words as columns, `pitch` words apart. */
HELPER void transpose(const __m256i row[8], int32_t *out, int pitch) {
    __m256i pair[8], quad[8];
    UNROLL for (int i = 0; i < 8; i += 2) {
        pair[i] = _mm256_unpacklo_epi32(row[i], row[i + 1]);
        pair[i + 1] = _mm256_unpackhi_epi32(row[i], row[i + 1]);
    }
    UNROLL for (int i = 0; i < 8; i += 2) {
        int from = (i & 4) + (i & 2) / 2;
        quad[i] = _mm256_unpacklo_epi64(pair[from], pair[from + 2]);
        quad[i + 1] = _mm256_unpackhi_epi64(pair[from], pair[from + 2]);
    }
    UNROLL for (int i = 0; i < 4; i++) {
        _mm256_storeu_si256((__m256i *)(out + i * pitch), _mm256_permute2x128_si256(quad[i], quad[i + 4], 0x20));
        _mm256_storeu_si256((__m256i *)(out + (i + 4) * pitch), _mm256_permute2x128_si256(quad[i], quad[i + 4], 0x31));
    }
}

/* Lay one block of eight weight rows into a panel: a line of scales, then lines of values. */
HELPER void pack(const char *block, size_t stride, int32_t *out, int pitch) {
    int16_t scale[8];
    __m256i row[8];
    UNROLL for (int i = 0; i < 8; i++) memcpy(scale + i, block + i * stride, 2);
    __m128i scales = _mm_setr_epi16(scale[0], scale[1], scale[2], scale[3], scale[4], scale[5], scale[6], scale[7]);
    _mm256_storeu_ps((float *)out, _mm256_cvtph_ps(scales));
    UNROLL for (int i = 0; i < 8; i++)
        row[i] = _mm256_xor_si256(_mm256_loadu_si256((void *)(block + i * stride + 2)), _mm256_set1_epi8(-128));
    transpose(row, out + pitch, pitch);
}

HELPER void *at(const Tensor *tensor, int64_t row, int64_t plane) {
    return (char *)tensor->data + row * tensor->stride[1] + plane * tensor->stride[2];
}

/* One head's first `cells` rows of a 16-bit cache, as floats. */
HELPER void widen(const Tensor *cache, int64_t head, int64_t cells, float *out) {
    for (int64_t c = 0; c < cells; c++)
        for (int64_t d = 0; d < cache->shape[0] / 8; d++, out += 8)
            _mm256_storeu_ps(out, _mm256_cvtph_ps(_mm_loadu_si128((__m128i *)at(cache, c, head) + d)));
}

/* How many cache cells some queries can see, rounded up to whole tiles. */
HELPER int64_t cells_in_use(const Tensor *mask, int64_t start, int64_t queries) {
    const uint16_t minus_infinity = 0xFC00;
    int64_t used = 0;
    for (int64_t t = start + queries - 1; t >= start; t--) {
        int64_t end = mask->shape[0];
        while (end > used && ((uint16_t *)at(mask, t, 0))[end - 1] == minus_infinity) end--;
        used = end;
    }
    return (used + DEEPEST_TILE - 1) / DEEPEST_TILE * DEEPEST_TILE;
}

#define LANES 16
#define TOKENS 6
#define Ints __m512i
#define Floats __m512
#define V(name) _mm512_##name

#define LOCAL(name) name##_avx512
#define TARGET AVX2 ",avx512f"
#define DEPTH 8
#include "attention.h"

#define NAME product_avx512_vnni
#define TARGET AVX2 ",avx512f,avx512bw,avx512vnni"
#define PAIRED false
#define DOT V(dpbusd_epi32)
#include "product.h"

#define MULTIPLY_ADD(sum, weights, inputs) \
    V(add_epi32)(sum, V(madd_epi16)(V(maddubs_epi16)(weights, inputs), V(set1_epi16)(1)))
#define NAME product_avx512
#define TARGET AVX2 ",avx512f,avx512bw"
#define PAIRED true
#define DOT MULTIPLY_ADD
#include "product.h"

#undef LANES
#undef TOKENS
#undef Ints
#undef Floats
#undef V
#define LANES 8
#define TOKENS 4
#define Ints __m256i
#define Floats __m256
#define V(name) _mm256_##name

#define LOCAL(name) name##_avx2
#define TARGET AVX2
#define DEPTH 4
#include "attention.h"

#if __GNUC__ >= 11 || __clang_major__ >= 13
#define HAS_AVX_VNNI
#define NAME product_avx_vnni
#define TARGET AVX2 ",avxvnni"
#define PAIRED false
#define DOT V(dpbusd_avx_epi32)
#include "product.h"
#endif

#define NAME product_avx2
#define TARGET AVX2
#define PAIRED true
#define DOT MULTIPLY_ADD
#include "product.h"

static int offer_kernels(PyObject *found) {
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return 0;
    bool avx512 = __builtin_cpu_supports("avx512bw");
    if (avx512 && __builtin_cpu_supports("avx512vnni"))
        OFFER(found, "avx512-vnni", product_avx512_vnni, attention_avx512);
#ifdef HAS_AVX_VNNI
    unsigned features, b, c, d;
    if (__get_cpuid_count(7, 1, &features, &b, &c, &d) && features >> 4 & 1)
        OFFER(found, "avx-vnni", product_avx_vnni, attention_avx2);
#endif
    if (avx512) OFFER(found, "avx512", product_avx512, attention_avx512);
    OFFER(found, "avx2", product_avx2, attention_avx2);
    return 0;
}
