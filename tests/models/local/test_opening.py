import json
import os
import subprocess
import sys
import threading
import weakref
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import torch
import transformers

from evenhand.core.errors import UsageError
from evenhand.core.messages import Message
from evenhand.core.requests import Generate
from evenhand.models.local import device, hub

REQUEST = Generate(messages=(Message("user", "we are"),), max_tokens=3, temperature=0)


def edit_config(folder, **changes):
    path = folder / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def run_python(code, **environment):
    header = "import sys; from evenhand.models.local import LocalModel\n"
    command = [sys.executable, "-c", header + code]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)


def test_a_cached_model_opens_offline_without_torch(open_model):
    online = open_model("distilbert/distilgpt2").info
    result = run_python(
        "info = LocalModel('distilbert/distilgpt2', warn=print).info\n"
        "print(info.identity['revision'], 'torch' in sys.modules, 'transformers' in sys.modules)",
        HF_HUB_OFFLINE="1",
    )
    assert result.stdout.split() == [online.identity["revision"], "False", "False"]
    assert len(online.identity["revision"]) == 40
    assert (online.spec, online.chat) == ("hf:distilbert/distilgpt2", False)


def test_loading_and_writing_print_nothing(build, save):
    result = run_python(
        "from evenhand.core.requests import Generate, Message\n"
        f"model = LocalModel({str(save(build('t5')))!r}, warn=len)\n"
        "assert list(model.answer([Generate(messages=(Message('user', 'hi'),), max_tokens=3)]))"
    )
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")


def test_a_folder_is_known_by_its_contents(build, save, open_model, monkeypatch):
    folder = save(build("llama"))
    identity = open_model(folder).info.identity
    monkeypatch.chdir(folder.parent)
    (folder / "notes.txt").write_text("no part of the model")
    assert open_model("./model").info.identity == identity

    monkeypatch.setattr(hub, "_SAMPLES", 8)
    sampled = open_model(folder).info.identity["revision"]
    assert open_model(save(build("llama", seed=1))).info.identity["revision"] != sampled


def test_only_one_copy_of_the_weights_is_wanted(tmp_path):
    wanted = ["config.json", "model.safetensors", "tokenizer.json"]
    others = ["pytorch_model.bin", "tf_model.h5", "flax_model.msgpack", "model.onnx"]
    for name in wanted + others:
        (tmp_path / name).touch()
    assert hub.find_checkpoint(str(tmp_path)).files == tuple(wanted)


def test_a_template_or_a_tuned_name_means_chat(build, save, open_model):
    folder = save(build("t5"))
    assert not open_model(folder).info.chat
    assert open_model(folder.rename(folder.with_name("flan-t5-tiny"))).info.chat
    assert open_model(save(build("llama"), template="{{ messages[0].content }}")).info.chat


def test_tokens_are_counted_without_weights(build, save, open_model):
    folder = save(build("llama"))
    (folder / "model.safetensors").unlink()
    model = open_model(folder)
    assert model.count_tokens(REQUEST) == len("_ we are")
    with pytest.raises(UsageError, match="no safetensors or PyTorch weights"):
        list(model.answer([REQUEST]))


def test_closing_frees_the_weights_and_a_request_reloads_them(build, save, open_model):
    model = open_model(save(build("gpt2")))
    replies = list(model.answer([REQUEST]))
    network = weakref.ref(model._engine._model)
    model.close()
    assert network() is None
    assert model.details()["engine"] == "tuned"
    assert list(model.answer([REQUEST])) == replies


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"dtype": "float61"}, "Did you mean 'float16'"),
        ({"device": "gpu"}, "Unknown --device 'gpu'"),
        ({"device": "cuda:99"}, "no device 'cuda:99'"),
        ({"revision": "main"}, "Leave out --revision"),
    ],
)
def test_a_bad_option_is_named(options, message, build, save, open_model):
    with pytest.raises(UsageError, match=message):
        list(open_model(save(build("gpt2")), **options).answer([REQUEST]))


def test_a_gpu_keeps_the_checkpoints_own_number_type(monkeypatch):
    monkeypatch.setattr(device, "_gpus", lambda: ["mps"])
    assert device.pick_dtype(None, device=None, saved_as="bfloat16") == "bfloat16"
    assert device.pick_dtype(None, device=None, saved_as="float32") == "float32"
    assert device.pick_dtype(None, device="cpu", saved_as="bfloat16") == "float32"


@pytest.mark.parametrize(
    ("kind", "saved_as", "flags", "asked", "expected"),
    [
        ("llama", "bfloat16", "avx2 avx512_bf16", "auto", "mixed"),
        ("llama", "bfloat16", "avx2", "auto", "float32"),
        ("llama", "bfloat16", "avx512_bf16", "float32", "float32"),
        ("llama", "float16", "avx512_bf16", "auto", "float32"),
        ("llama", "float32", "avx512_bf16", "auto", "float32"),
        ("bert", "bfloat16", "avx512_bf16", "auto", "float32"),
    ],
)
def test_a_writer_is_mixed_where_checkpoint_and_processor_suit(
    kind, saved_as, flags, asked, expected, build, save, open_model, monkeypatch, tmp_path
):
    (tmp_path / "cpuinfo").write_text(f"flags : {flags}")
    monkeypatch.setattr(device, "_CPU_INFO", tmp_path / "cpuinfo")
    folder = save(build(kind).to(getattr(torch, saved_as)))
    assert open_model(folder, dtype=asked).info.identity["dtype"] == expected


def test_what_is_no_model_is_refused(tmp_path, build, save, open_model):
    with pytest.raises(UsageError, match="no model folder"):
        open_model(tmp_path / "absent")
    with pytest.raises(UsageError, match=r"no config\.json"):
        open_model(tmp_path)
    folder = save(build("bert"))
    edit_config(folder, architectures=["BertForTokenClassification"])
    with pytest.raises(UsageError, match="neither writes text nor scores"):
        open_model(folder)


def test_a_damaged_folder_is_refused(build, save, open_model):
    def refused(message):
        with pytest.raises(UsageError, match=message):
            list(open_model(folder).answer([REQUEST]))

    folder = save(build("gpt2"))
    for path in folder.glob("tokenizer*"):
        path.unlink()
    refused("tokenizer")
    edit_config(folder, n_layer=3)
    refused("lacks 12 of the weights")
    (folder / "model.safetensors").write_bytes(b"cut short")
    refused("Cannot load")


def test_too_large_a_model_is_explained(build, save, open_model, monkeypatch):
    def full(*_arguments, **_options):
        raise torch.OutOfMemoryError("CUDA out of memory.")

    monkeypatch.setattr(transformers.AutoModelForCausalLM, "from_pretrained", full)
    with pytest.raises(UsageError, match="does not fit in memory"):
        list(open_model(save(build("gpt2"))).answer([REQUEST]))


def test_remote_code_runs_only_when_trusted(build, save, open_model, tmp_path, monkeypatch):
    monkeypatch.setattr("transformers.dynamic_module_utils.HF_MODULES_CACHE", str(tmp_path / "hf"))
    monkeypatch.setattr(sys, "path", list(sys.path))
    folder, ran = save(build("gpt2")), tmp_path / "ran"
    (folder / "own.py").write_text(
        "from transformers import GPT2Config, GPT2LMHeadModel\n"
        f"open({str(ran)!r}, 'w').close()\n"
        "class OwnConfig(GPT2Config): model_type = 'own'\n"
        "class Own(GPT2LMHeadModel): config_class = OwnConfig\n"
    )
    classes = {"AutoConfig": "own.OwnConfig", "AutoModelForCausalLM": "own.Own"}
    edit_config(folder, model_type="own", auto_map=classes)

    with pytest.raises(UsageError, match="--trust-remote-code"):
        list(open_model(folder).answer([REQUEST]))
    assert not ran.exists()
    assert len(list(open_model(folder, trust_remote_code=True).answer([REQUEST]))) == 1
    assert ran.exists()


@pytest.fixture
def refusing_hub():
    """A hub that answers `owner/STATUS-CODE` with that status and error code."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            status, code = self.path.partition("owner/")[2].split("/")[0].split("-")
            self.send_response(int(status))
            self.send_header("X-Error-Code", code)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.parametrize(
    ("name", "offline", "message"),
    [
        ("owner/401-RepoNotFound", "0", "Check the spelling"),
        ("owner/403-GatedRepo", "0", "Accept its terms"),
        ("owner/404-RevisionNotFound", "0", "no revision 'v2'"),
        ("owner/200-Fine", "1", "cannot be reached"),
    ],
)
def test_a_hub_failure_names_the_next_step(name, offline, message, refusing_hub, tmp_path):
    result = run_python(
        f"LocalModel({name!r}, revision='v2', warn=print)",
        HF_ENDPOINT=refusing_hub,
        HF_HOME=str(tmp_path),
        HF_HUB_OFFLINE=offline,
        HF_HUB_DISABLE_IMPLICIT_TOKEN="1",
        NO_PROXY="127.0.0.1",
        no_proxy="127.0.0.1",
    )
    last = result.stderr.splitlines()[-1]
    assert "UsageError" in last
    assert message in last


def test_an_adapter_in_the_folder_is_part_of_the_identity(build, save, open_model):
    from peft import LoraConfig, get_peft_model

    folder, revisions, texts = save(build("llama")), set(), set()
    for seed in (1, 2):
        lora = LoraConfig(target_modules=["v_proj"], init_lora_weights=False, lora_alpha=64)
        get_peft_model(build("llama", seed=seed), lora).save_pretrained(folder)
        model = open_model(folder)
        revisions.add(model.info.identity["revision"])
        texts |= {reply.text for _, reply in model.answer([REQUEST])}
    assert len(revisions) == len(texts) == 2
