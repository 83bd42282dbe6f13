"""Turn a maker's SmolLM2 checkpoint into a GGUF file, without torch."""

import json
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from gguf.utility import LocalTensor, SafetensorsLocal
from numpy.typing import NDArray

_Type = gguf.GGMLQuantizationType
# Per weight type: most matrices, the embedding, and the file's label. The embedding is also the
# output layer, where four bits cost the most accuracy.
_TYPES = {
    "f16": (_Type.F16, _Type.F16, gguf.LlamaFileType.MOSTLY_F16),
    "q8_0": (_Type.Q8_0, _Type.Q8_0, gguf.LlamaFileType.MOSTLY_Q8_0),
    "q4_0": (_Type.Q4_0, _Type.Q8_0, gguf.LlamaFileType.MOSTLY_Q4_0),
}


def convert(checkpoint: Path, target: Path, quant: str) -> None:
    """Write `target` from a folder with config.json, tokenizer.json and model.safetensors."""
    config = json.loads((checkpoint / "config.json").read_bytes())
    matrix_type, embedding_type, label = _TYPES[quant]
    writer = gguf.GGUFWriter(target, "llama")
    writer.add_file_type(label)
    _describe_network(writer, config)
    _describe_tokenizer(writer, json.loads((checkpoint / "tokenizer.json").read_bytes()), config)

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    for source_name, tensor in SafetensorsLocal(checkpoint / "model.safetensors").tensors.items():
        name = names.get_name(source_name, try_suffixes=(".weight",))
        assert name, f"unknown tensor {source_name} in a pinned checkpoint"
        values = _to_float32(tensor)
        if head_count := heads.get(source_name.split(".")[-2]):
            values = interleave_halves(values, head_count)
        if values.ndim == 1:
            writer.add_tensor(name, values)
        else:
            kind = embedding_type if name == "token_embd.weight" else matrix_type
            writer.add_tensor(name, gguf.quantize(values, kind), raw_dtype=kind)
    try:
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
    finally:
        writer.close()


def interleave_halves(rows: NDArray[np.float32], heads: int) -> NDArray[np.float32]:
    """Reorder Q or K rows: transformers rotates a head's two halves, llama.cpp its neighbours."""
    order = np.arange(len(rows)).reshape(heads, 2, -1).transpose(0, 2, 1).ravel()
    return rows[order]


def _to_float32(tensor: LocalTensor) -> NDArray[np.float32]:
    assert tensor.dtype == "BF16", f"{tensor.dtype} weights in a pinned checkpoint"
    upper_halves = np.asarray(tensor.mmap_bytes()).view(np.uint16)
    return (upper_halves.astype(np.uint32) << 16).view(np.float32).reshape(tensor.shape)


def _describe_network(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    writer.add_vocab_size(config["vocab_size"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])


def _describe_tokenizer(
    writer: gguf.GGUFWriter, tokenizer: dict[str, Any], config: dict[str, Any]
) -> None:
    ids: dict[str, int] = tokenizer["model"]["vocab"]
    special = {token["id"] for token in tokenizer["added_tokens"] if token["special"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(sorted(ids, key=ids.__getitem__))
    writer.add_token_types(
        [gguf.TokenType.CONTROL if i in special else gguf.TokenType.NORMAL for i in range(len(ids))]
    )
    writer.add_token_merges(tokenizer["model"]["merges"])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
