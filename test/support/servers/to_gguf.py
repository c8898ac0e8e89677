"""Downloads a SmolLM2 model and writes it as a Q8_0 GGUF file: to_gguf.py REPOSITORY OUTPUT.

llama.cpp's own converter needs torch, which is many times the size of the model.
Exits with 69 when the model cannot be downloaded.
"""

import json
import sys
import tempfile
from pathlib import Path

import gguf
import numpy as np
from huggingface_hub import hf_hub_download

UNAVAILABLE = 69
Q8_0 = gguf.GGMLQuantizationType.Q8_0


def read_tensors(path):
    """Yields the bfloat16 tensors of a safetensors file as float32. numpy has no bfloat16."""
    data = np.memmap(path, dtype=np.uint8, mode="r")
    body = 8 + int(data[:8].view("<u8")[0])
    header = json.loads(data[8:body].tobytes())
    header.pop("__metadata__", None)
    for name, entry in header.items():
        if entry["dtype"] != "BF16":
            raise ValueError(f"{name} is {entry['dtype']}, and only BF16 is supported")
        start, end = entry["data_offsets"]
        high_bits = np.asarray(data[body + start : body + end]).view("<u2")
        yield name, (high_bits.astype(np.uint32) << 16).view(np.float32).reshape(entry["shape"])


def interleave_halves(weights, heads):
    """The checkpoint rotates row i of a head with row i + half; llama.cpp rotates neighbours."""
    rows, columns = weights.shape
    return weights.reshape(heads, 2, -1, columns).transpose(0, 2, 1, 3).reshape(rows, columns)


def add_shape(writer, config):
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])


def add_tokenizer(writer, config, tokenizer):
    vocabulary = tokenizer["model"]["vocab"]
    tokens = sorted(vocabulary, key=vocabulary.get)
    special = {token["content"] for token in tokenizer["added_tokens"] if token["special"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType.CONTROL if t in special else gguf.TokenType.NORMAL for t in tokens])
    writer.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in tokenizer["model"]["merges"]])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)


def add_weights(writer, config, path):
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for source, weights in read_tensors(path):
        name = names.get_name(source, try_suffixes=(".weight",))
        if "q_proj" in source:
            weights = interleave_halves(weights, config["num_attention_heads"])
        elif "k_proj" in source:
            weights = interleave_halves(weights, config["num_key_value_heads"])
        if weights.ndim == 1:
            writer.add_tensor(name, weights)
        else:
            writer.add_tensor(name, gguf.quants.quantize(weights, Q8_0), raw_dtype=Q8_0)


def main(repository, output):
    with tempfile.TemporaryDirectory(dir=Path(output).parent) as folder:
        try:
            config_path, tokenizer_path, weights_path = [
                Path(hf_hub_download(repository, name, local_dir=folder))
                for name in ("config.json", "tokenizer.json", "model.safetensors")
            ]
        except Exception as error:
            print(f"Could not download {repository}: {error}", file=sys.stderr)
            sys.exit(UNAVAILABLE)
        config = json.loads(config_path.read_bytes())
        writer = gguf.GGUFWriter(output, "llama")
        add_shape(writer, config)
        add_tokenizer(writer, config, json.loads(tokenizer_path.read_bytes()))
        add_weights(writer, config, weights_path)
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
        writer.close()


if __name__ == "__main__":
    main(*sys.argv[1:])
