"""Whisper's tokens, and listed words spelled in them."""

import json
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

import numpy as np

_SPACE = "Ġ"  # as the vocabulary writes it
_KEPT_LISTS = 32


@dataclass(slots=True)
class TokenTree:
    """Spellings by their tokens. `text` is the one that ends here, if any."""

    text: str = ""
    branches: dict[int, TokenTree] = field(default_factory=dict)


class Vocabulary:
    """The tokens by their numbers. Added to log probabilities, `barred` rules out what is no speech."""

    def __init__(self, tokenizer: Path, generation_config: Path) -> None:
        from tokenizers import Tokenizer

        self._tokenizer = Tokenizer.from_file(str(tokenizer)).compile()
        listed, settings = (json.loads(path.read_bytes()) for path in (tokenizer, generation_config))
        self._special: dict[str, int] = {each["content"]: each["id"] for each in listed["added_tokens"]}
        numbers = listed["model"]["vocab"] | self._special
        tokens = sorted(numbers, key=numbers.__getitem__)
        self.end, self.no_speech = self._special["<|endoftext|>"], self._special["<|nocaptions|>"]
        self.begins_word = np.array([token.startswith(_SPACE) for token in tokens])
        self.ends_word = self.begins_word | [not token[:1].isalnum() for token in tokens]
        self.barred = np.zeros(len(tokens), np.float32)
        self.barred[settings["suppress_tokens"]] = self.barred[self.end + 1 :] = -np.inf
        self.tree_of = lru_cache(_KEPT_LISTS)(self._tree_of)

    def prompt(self, language: str) -> list[int]:
        names = "startoftranscript", language, "transcribe", "notimestamps"
        return [self._special[f"<|{name}|>"] for name in names]

    def text_of(self, tokens: list[int]) -> str:
        return str(self._tokenizer.decode(tokens)).strip()

    def _tree_of(self, spellings: tuple[str, ...]) -> TokenTree:
        root = TokenTree()
        for text in spellings:
            for written in (text, text.capitalize()):
                node = root
                for token in self._tokenizer.encode(f" {written}").ids:
                    node = node.branches.setdefault(token, TokenTree()) if token < self.end else node
                node.text = text
        return root
