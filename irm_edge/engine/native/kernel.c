/* Batched kernels for x86-64, run inside llama.cpp's graph: a Q8_0 matrix product, and attention.
 *
 * llama.cpp's own Q8_0 product is written for generating one token at a time. Scoring multiplies
 * each weight by many tokens, so it pays to transpose a panel of weights once and keep a tile of
 * sums in registers. The arithmetic is of the same kind: 8-bit activations in blocks of 32, exact
 * integer sums within a block, float32 across blocks.
 *
 * llama.cpp shows every graph node to its evaluation callback before it computes any. `adopt` uses
 * that moment to turn the nodes it suits into custom operations, which ggml runs on its own threads.
 */
#include <Python.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

/* ggml's tensor header, as laid out in the pinned llama-cpp-python. */
typedef struct Tensor {
    int type;
    void *buffer;
    int64_t shape[4];
    size_t stride[4];
    int op;
    int32_t op_params[16];
    int32_t flags;
    struct Tensor *source[10];
    struct Tensor *view_source;
    size_t view_offset;
    void *data;
    char name[64];
    void *repacked;
    char padding[8];
} Tensor;

typedef void (*Operation)(Tensor *result, int thread, int threads, void *unused);
typedef struct { Operation product, attention; } Kernels;

/* What `adopt` is given for one llama.cpp context. llama.py fills it in. */
typedef struct { const Kernels *kernels; void *(*logits_of)(void *context), *context; } Owner;

/* A custom node's parameters: ggml's three, then one of ours. */
typedef struct { Operation run; int threads; void *data; float scale; } Custom;

enum { TYPE_F32 = 0, TYPE_F16 = 1, TYPE_Q8_0 = 8, ALL_THREADS = -1 };
enum { BLOCK = 32, BLOCK_BYTES = 2 + BLOCK, STEPS = BLOCK / 4, WIDEST_PANEL = 32, DEEPEST_TILE = 8 };

static int product_op = -1, attention_op = -1, custom_op = -1;

static bool is_plain_product(const Tensor *node) {
    if (node->op != product_op) return false;
    const Tensor *weights = node->source[0], *inputs = node->source[1];
    return weights->type == TYPE_Q8_0 && !weights->repacked
        && weights->shape[1] % WIDEST_PANEL == 0 && weights->shape[2] * weights->shape[3] == 1
        && inputs->type == TYPE_F32 && inputs->stride[0] == sizeof(float)
        && inputs->shape[2] * inputs->shape[3] == 1;
}

/* One sequence and one mask, with no ALiBi, soft cap, sinks or row list. */
static bool is_plain_attention(const Tensor *node) {
    if (node->op != attention_op) return false;
    const Tensor *q = node->source[0], *k = node->source[1], *v = node->source[2], *mask = node->source[3];
    return !node->op_params[1] && !node->op_params[2] && !node->source[4] && !node->source[5]
        && q->type == TYPE_F32 && k->type == TYPE_F16 && v->type == TYPE_F16
        && mask && mask->type == TYPE_F16 && mask->shape[2] * mask->shape[3] * q->shape[3] == 1
        && v->shape[0] == q->shape[0] && v->shape[2] == k->shape[2]
        && q->shape[0] % DEEPEST_TILE == 0 && k->shape[1] % DEEPEST_TILE == 0;
}

static bool adopt(Tensor *node, bool asking, const Owner *owner) {
    Custom custom = {.threads = ALL_THREADS};
    if (is_plain_product(node)) custom.run = owner->kernels->product;
    if (is_plain_attention(node)) custom.run = owner->kernels->attention;
    if (custom.run) {
        memcpy(&custom.scale, node->op_params, sizeof custom.scale);
        memcpy(node->op_params, &custom, sizeof custom);
        node->op = custom_op;
    }
    /* Write logits where llama.cpp would copy them, so that they exist once. A call is one batch. */
    if (node->op == custom_op && !strcmp(node->name, "result_output"))
        node->data = owner->logits_of(owner->context);
    return !asking; /* Never ask for a node's data, so the graph runs in one piece. */
}

#define OFFER(found, name, product, attention) \
    do { \
        static Kernels kernels = {product, attention}; \
        PyObject *address = PyLong_FromVoidPtr(&kernels); \
        int failed = !address || PyDict_SetItemString(found, name, address); \
        Py_XDECREF(address); \
        if (failed) return -1; \
    } while (0)

#if defined(__x86_64__) && defined(__GNUC__)
#include "x86.h"
#else
static int offer_kernels(PyObject *found) { return 0; }
#endif

static PyObject *offered(PyObject *module, PyObject *unused) {
    PyObject *found = PyDict_New();
    if (found && offer_kernels(found)) Py_CLEAR(found);
    return found;
}

static PyObject *callback(PyObject *module, PyObject *args) {
    if (!PyArg_ParseTuple(args, "iii", &product_op, &attention_op, &custom_op)) return NULL;
    return PyLong_FromVoidPtr((void *)adopt);
}

static PyMethodDef methods[] = {
    {"offered", offered, METH_NOARGS, "Addresses of the kernels this CPU can run, best first."},
    {"callback", callback, METH_VARARGS, "The callback's address, given ggml's three op codes."},
    {NULL, NULL, 0, NULL},
};

static struct PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_kernel", NULL, -1, methods};

PyMODINIT_FUNC PyInit__kernel(void) {
    PyObject *module = PyModule_Create(&definition);
    if (module && PyModule_AddIntConstant(module, "TENSOR_BYTES", sizeof(Tensor))) Py_CLEAR(module);
    return module;
}
