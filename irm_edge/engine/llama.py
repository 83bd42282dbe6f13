"""Every call into llama.cpp."""

import ctypes
import itertools
import os
from collections import deque
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from irm_edge.engine import Backend, EngineOptions, Identity
from irm_edge.errors import SetupError

os.environ.setdefault("GGML_NO_BACKTRACE", "1")  # Otherwise an abort starts gdb.
# On a busy machine, llama.cpp's threads would spend their turns spinning for each other.
os.environ.setdefault("GOMP_SPINCOUNT", "1000")

try:
    import llama_cpp
except (ImportError, OSError, RuntimeError) as error:
    raise SetupError(
        "engine_failed", f"llama.cpp can't be loaded; reinstall llama-cpp-python ({error})."
    ) from error

_api: Any = llama_cpp.llama_cpp  # Its ctypes signatures don't describe what it accepts.

_LOG_ERROR = 4  # ggml's number; the binding's table of levels is wrong.
_CPU_TYPE = 0
_GPU_TYPES = (1, 2)  # dedicated, integrated
_TENSOR_OVERHEAD = 32  # ggml's object header
_FILE_TYPE = "LLAMA_FTYPE_"
_errors: deque[str] = deque(maxlen=8)


@_api.llama_log_callback  # type: ignore[untyped-decorator]
def _log(level: int, text: bytes, _: object) -> None:
    if level == _LOG_ERROR:
        _errors.append(text.decode(errors="replace").strip())


_api.llama_log_set(_log, None)
_api.llama_backend_init()


def _ggml(name: str, result: Any, *parameters: Any) -> Any:
    """A ggml function, from the copy of the library that libllama uses."""
    libraries = [_api._lib]
    if os.name == "nt":  # Windows doesn't search a library's dependencies for a symbol.
        libraries += [ctypes.CDLL(str(_api._base_path / f"{n}.dll")) for n in ("ggml", "ggml-base")]
    library = next(library for library in libraries if hasattr(library, name))
    return ctypes.CFUNCTYPE(result, *parameters)((name, library))


@cache
def _devices() -> list[tuple[int, str]]:
    get = _ggml("ggml_backend_dev_get", ctypes.c_void_p, ctypes.c_size_t)
    kind = _ggml("ggml_backend_dev_type", ctypes.c_int, ctypes.c_void_p)
    name = _ggml("ggml_backend_dev_description", ctypes.c_char_p, ctypes.c_void_p)
    devices = map(get, range(_ggml("ggml_backend_dev_count", ctypes.c_size_t)()))
    return [(kind(device), name(device).decode(errors="replace").strip()) for device in devices]


def describe() -> Backend:
    features = _api.llama_print_system_info().decode(errors="replace").replace(" = 1 |", "")
    return Backend(
        build=f"llama-cpp-python {llama_cpp.__version__}; {features.strip()}",
        cpu=next(name for kind, name in _devices() if kind == _CPU_TYPE),
        gpus=[name for kind, name in _devices() if kind in _GPU_TYPES],
        kernel=chosen_kernel(),
    )


def kernels() -> dict[str, int]:
    """Our kernels that can run here, best first, by name."""
    try:
        from irm_edge.engine import _kernel
    except ImportError:
        return {}
    tensor_bytes = _ggml("ggml_tensor_overhead", ctypes.c_size_t)() - _TENSOR_OVERHEAD
    # With a second back end, even BLAS, a node may be scheduled where custom ones can't run.
    if len(_devices()) > 1 or tensor_bytes != _kernel.TENSOR_BYTES:
        return {}
    return _kernel.offered()


def chosen_kernel() -> str | None:
    """The kernels in use, or None for llama.cpp's own. IRM_EDGE_KERNEL overrides the choice."""
    offered = kernels()
    name = os.environ.get("IRM_EDGE_KERNEL") or next(iter(offered), "off")
    if name != "off" and name not in offered:
        choices = ", ".join([*offered, "off"])
        raise SetupError("bad_option", f"IRM_EDGE_KERNEL must be one of: {choices}.")
    return None if name == "off" else name


class _Owner(ctypes.Structure):
    """`Owner` in native/kernel.c."""

    _fields_ = [(name, ctypes.c_void_p) for name in ("kernels", "logits_of", "context")]


def _install_kernel(name: str, params: Any) -> _Owner:
    from irm_edge.engine import _kernel

    op_name = _ggml("ggml_op_name", ctypes.c_char_p, ctypes.c_int)
    codes = [
        next(op for op in itertools.count() if op_name(op) == wanted)
        for wanted in (b"MUL_MAT", b"FLASH_ATTN_EXT", b"CUSTOM")
    ]
    params.cb_eval = _api.ggml_backend_sched_eval_callback(_kernel.callback(*codes))
    owner = _Owner(kernels()[name], ctypes.cast(_api._lib.llama_get_logits, ctypes.c_void_p))
    params.cb_eval_user_data = ctypes.addressof(owner)
    return owner


def _load(path: Path, params: Any, *, tokenizer: bool) -> Any:
    """A tokenizer takes 17 MiB or more, so it is left out if the file allows that."""
    overrides = (_api.llama_model_kv_override * 2)()  # An empty one ends the list.
    if not tokenizer:
        _set(overrides[0], tag=_api.LLAMA_KV_OVERRIDE_TYPE_STR, key=b"tokenizer.ggml.model")
        _set(overrides[0].value, val_str=b"none")
    _errors.clear()
    model = _api.llama_model_load_from_file(os.fsencode(path), _set(params, kv_overrides=overrides))
    # Some files state their vocabulary's size nowhere but in the tokenizer.
    return model if model or tokenizer else _load(path, params, tokenizer=True)


def _set(params: Any, **values: object) -> Any:
    for name, value in values.items():
        getattr(params, name)  # ctypes would accept a misspelt field in silence.
        setattr(params, name, value)
    return params


def _cause() -> str:
    return _errors[0] if _errors else "no reason given"


class LlamaEngine:
    """A GGUF model with one context; see `Engine`."""

    def __init__(self, path: Path, options: EngineOptions) -> None:
        kernel = chosen_kernel()
        model_params = _set(_api.llama_model_default_params(), n_gpu_layers=options.gpu_layers)
        if not options.gpu_layers:
            no_devices = (ctypes.c_void_p * 1)()
            _set(model_params, devices=ctypes.addressof(no_devices))
        if kernel and _has_amx():
            _set(model_params, use_extra_bufts=False)  # AMX would hold the weights twice.
        self._model = _load(path, model_params, tokenizer=options.tokenizer)
        if not self._model:
            raise SetupError("model_damaged", f"{path} can't be loaded as a model ({_cause()}).")
        self._vocab = _api.llama_model_get_vocab(self._model)
        self._vocab_size: int = _api.llama_vocab_n_tokens(self._vocab)
        self._rows = options.rows

        params = _set(
            _api.llama_context_default_params(),
            n_ctx=options.context,
            n_batch=options.rows,
            n_ubatch=options.rows,
            n_threads=options.threads,
            n_threads_batch=options.threads,
            flash_attn_type=_api.LLAMA_FLASH_ATTN_TYPE_ENABLED,
            op_offload=bool(options.gpu_layers),
            no_perf=True,
        )
        self._owner = _install_kernel(kernel, params) if kernel else _Owner()
        self._context = self._owner.context = _api.llama_init_from_model(self._model, params)
        if not self._context:
            _api.llama_model_free(self._model)
            raise SetupError("engine_failed", f"llama.cpp can't run {path} ({_cause()}).")
        self._batch = _api.llama_batch_ext_init(self._context)

    def tokenize(self, text: bytes, *, special: bool = False) -> list[int]:
        room = len(text) + 4  # SentencePiece models add a leading space.
        tokens = (_api.llama_token * room)()
        count = _api.llama_tokenize(self._vocab, text, len(text), tokens, room, False, special)
        return list(tokens[:count])

    def piece(self, token: int) -> bytes:
        size = -_api.llama_token_to_piece(self._vocab, token, None, 0, 0, True)
        buffer = ctypes.create_string_buffer(size)
        _api.llama_token_to_piece(self._vocab, token, buffer, size, 0, True)
        return buffer.raw

    def vocabulary(self) -> list[bytes]:
        return [_api.llama_vocab_get_text(self._vocab, i) for i in range(self._vocab_size)]

    def identity(self) -> Identity:
        layers, width = _api.llama_model_n_layer(self._model), _api.llama_model_n_embd(self._model)
        code = _api.llama_model_ftype(self._model)
        names = (n for n, v in vars(_api).items() if n.startswith(_FILE_TYPE) and v == code)
        quant = next(names, "mixed").rpartition("MOSTLY_")[2].removeprefix(f"{_FILE_TYPE}ALL_")
        return Identity(f"{layers} layers of width {width}", quant.lower())

    def first_token(self) -> int:
        return int(_api.llama_vocab_bos(self._vocab))

    def logits(self, tokens: Sequence[int], position: int) -> NDArray[np.float32]:
        assert 0 < len(tokens) <= self._rows, "an oversized batch would abort the process"
        _errors.clear()
        _api.llama_memory_seq_rm(_api.llama_get_memory(self._context), 0, position, -1)
        _api.llama_batch_ext_clear(self._batch)
        for offset, token in enumerate(tokens):
            row = _api.llama_batch_ext_add_token(self._batch, 0, token)
            if row < 0:
                raise SetupError("model_mismatch", f"Token {token} isn't in the model.")
            _api.llama_batch_ext_set_pos(self._batch, row, _api.llama_pos(position + offset))
            _api.llama_batch_ext_set_output_logits(self._batch, row, True)
        if _api.llama_process(self._context, _api.LLAMA_PROCESS_TYPE_DECODE, self._batch):
            raise SetupError("engine_failed", f"llama.cpp failed on a text ({_cause()}).")
        shape = (len(tokens), self._vocab_size)
        return np.ctypeslib.as_array(_api.llama_get_logits(self._context), shape)

    def close(self) -> None:
        if self._model:
            _api.llama_batch_ext_free(self._batch)
            _api.llama_free(self._context)
            _api.llama_model_free(self._model)
            self._model = None


def _has_amx() -> bool:
    return b"AMX_INT8 = 1" in _api.llama_print_system_info()
