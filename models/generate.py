"""Continues a prompt with a language model that ingot has compiled, and prints the text as it comes."""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import transformers

from models import decoders
from models.example import Limits, build_example


def build_once(options: argparse.Namespace, ingot: Path) -> Path:
    folder: Path = options.folder / options.model.replace("/", "--")
    if not (folder / "onnx").exists():
        decoders.export(options.model, folder / "unfinished")
        (folder / "unfinished").rename(folder / "onnx")
    program = folder / f"{options.precision}-{options.length}" / "build/generate"
    if not program.exists() or program.stat().st_mtime < ingot.stat().st_mtime:
        limits = Limits(batch=1, prompt=options.length, length=options.length)
        build_example(ingot, folder / "onnx/model.onnx", program.parents[1], limits, f"--precision={options.precision}")
    return program


def stream(tokenizer: Any, lines: Iterable[str]) -> None:
    """A character may take several tokens, so each is decoded with those before it."""
    tokens, shown = [], 0
    for line in lines:
        tokens.append(int(line))
        text = tokenizer.decode(tokens, skip_special_tokens=True).rstrip("\ufffd")
        print(text[shown:], end="", flush=True)
        shown = max(shown, len(text))
    print(flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="scripts/generate", description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    parser.add_argument("model", help="a repository on Hugging Face, such as openai-community/gpt2")
    parser.add_argument("prompt")
    parser.add_argument("--tokens", type=int, default=32, help="the most to generate")
    parser.add_argument("--top-k", type=int, default=1, help="draw among this many; 1 is greedy")
    parser.add_argument("--temperature", type=float, default=1.0, help="of the draws")
    parser.add_argument("--seed", type=int, default=0, help="of the draws")
    parser.add_argument("--precision", default="fp16", help="as for ingot compile")
    parser.add_argument("--length", type=int, default=512, help="the most tokens that the cache holds")
    parser.add_argument("--folder", type=Path, default="build-generate", help="keeps the exported and the built model")
    options = parser.parse_args()

    ingot = Path(os.environ["INGOT"])
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(options.model)
        config = transformers.AutoConfig.from_pretrained(options.model)
        program = build_once(options, ingot)
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"error: {error}")
    prompt = options.prompt
    if tokenizer.chat_template:
        prompt = tokenizer.apply_chat_template(
            [{"role": "user", "content": prompt}], tokenize=False, add_generation_prompt=True
        )
    ids = tokenizer(prompt, add_special_tokens=not tokenizer.chat_template)["input_ids"]
    if not ids or len(ids) + options.tokens > options.length:
        parser.error(f"the prompt has {len(ids)} tokens; it needs one, and with --tokens must fit in --length")

    flags = {name: getattr(options, name) for name in ("tokens", "top_k", "temperature", "seed")}
    flags |= {"stop": tokenizer.eos_token_id, "start": config.decoder_start_token_id}
    command: list[str | Path] = [
        program,
        *(str(word) for name, value in flags.items() if value is not None for word in (f"--{name}", value)),
        ",".join(map(str, ids)),
    ]
    if not shutil.which("nvidia-smi"):
        print("There is no GPU, so this runs on the simulator, whose speed says nothing of one.", file=sys.stderr)
        command = [ingot, "simulate", "--checks", "none", "--", *command]
    # Its messages follow the text. A pipe could fill before then, and stop it.
    with tempfile.TemporaryFile("w+") as messages:
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=messages, text=True) as process:
            stream(tokenizer, process.stdout or [])
        messages.seek(0)
        sys.stderr.writelines(messages)
    return process.returncode


if __name__ == "__main__":
    sys.exit(main())
