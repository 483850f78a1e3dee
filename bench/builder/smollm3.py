"""python3 smollm3.py FOLDER: downloads SmolLM3-3B, and writes it there as Ollama takes it.

Ollama cannot convert this architecture by itself. Needs `pip install gguf huggingface_hub`.
Afterwards: `ollama create smollm3 -f FOLDER/Modelfile`.
"""

import json
import sys
from pathlib import Path

import gguf
import numpy
from huggingface_hub import snapshot_download

TEMPLATE = """<|im_start|>system
## Metadata

Reasoning Mode: /no_think

## Custom Instructions

{{ .System }}
{{- if .Tools }}

### Tools

These functions can be called:
<tools>
{{ range .Tools }}{{ .Function }}
{{ end }}</tools>

Write each call as a JSON object inside tags:
<tool_call>
{"name": <function-name>, "arguments": <args-json-object>}
</tool_call>
{{- end }}

<|im_end|>
{{ range .Messages }}
{{- if eq .Role "assistant" }}<|im_start|>assistant
<think>

</think>
{{ .Content }}{{ if .ToolCalls }}{{ range .ToolCalls }}<tool_call>
{"name": "{{ .Function.Name }}", "arguments": {{ .Function.Arguments }}}
</tool_call>{{ end }}{{ end }}<|im_end|>
{{ else if ne .Role "system" }}<|im_start|>user
{{ .Content }}<|im_end|>
{{ end }}
{{- end }}<|im_start|>assistant
<think>

</think>
"""
# With no chance in the sampling, a run can be repeated. The cap ends a reply that goes in circles.
PARAMETERS = {"temperature": "0", "repeat_penalty": "1", "num_ctx": "8192", "num_predict": "600", "stop": "<|im_end|>"}


def tensors(source: Path):
    """Each tensor's name and values. They are stored as bfloat16, the upper half of a float32."""
    for file in sorted(source.glob("*.safetensors")):
        data = numpy.memmap(file, dtype=numpy.uint8, mode="r")
        start = 8 + int.from_bytes(data[:8].tobytes(), "little")
        for name, entry in json.loads(data[8:start].tobytes()).items():
            if name != "__metadata__":
                first, last = entry["data_offsets"]
                halves = data[start + first : start + last].view(numpy.uint16)
                yield name, (numpy.array(halves, dtype=numpy.uint32) << 16).view(numpy.float32).reshape(entry["shape"])


def convert(source: Path, target: Path) -> None:
    config = json.loads((source / "config.json").read_text())
    tokenizer = json.loads((source / "tokenizer.json").read_text())
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    writer = gguf.GGUFWriter(target, "smollm3")
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q4_0)
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads["q_proj"])
    writer.add_head_count_kv(heads["k_proj"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_rope_dimension_count(config["hidden_size"] // heads["q_proj"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])

    added = {token["id"]: token for token in tokenizer["added_tokens"]}
    words = {number: word for word, number in tokenizer["model"]["vocab"].items()}
    words |= {number: token["content"] for number, token in added.items()}
    kinds = {number: gguf.TokenType.CONTROL if token["special"] else gguf.TokenType.USER_DEFINED for number, token in added.items()}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smaug-bpe")
    writer.add_token_list([words[number] for number in range(len(words))])
    writer.add_token_types([kinds.get(number, gguf.TokenType.NORMAL) for number in range(len(words))])
    writer.add_token_merges([" ".join(pair) for pair in tokenizer["model"]["merges"]])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, values in tensors(source):
        if count := heads.get(name.split(".")[-2]):
            # The two libraries pair up a head's dimensions differently for the rotation.
            values = values.reshape(count, 2, -1, values.shape[1]).swapaxes(1, 2).reshape(values.shape)
        types = gguf.GGMLQuantizationType
        kind = types.F32 if values.ndim == 1 else types.Q8_0 if "embed" in name else types.Q4_0
        writer.add_tensor(names.get_name(name, try_suffixes=[".weight"]), gguf.quantize(values, kind), raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


folder = Path(sys.argv[1])
source = snapshot_download("HuggingFaceTB/SmolLM3-3B", allow_patterns=["*.json", "*.safetensors"], local_dir=folder / "source")
convert(Path(source), folder / "smollm3.gguf")
parameters = "".join(f"PARAMETER {name} {value}\n" for name, value in PARAMETERS.items())
(folder / "Modelfile").write_text(f'FROM ./smollm3.gguf\n{parameters}TEMPLATE """{TEMPLATE}"""\n')
