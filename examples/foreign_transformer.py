"""SSEM as the cross-attention of torch's own Transformer, which learns to correct spelling from a glossary.

    python examples/foreign_transformer.py [STEPS [SEEDS]]

Tokens are letters and regions are words. Words are random and new in every batch, so a letter can only be put right
by finding its word in the glossary. The baseline is the same network with `structure=False`. Both are told each
letter's word and its place in that word.
"""

import sys

import torch
import torch.nn.functional as F
from torch import nn

from vqfont.structure import SSEMDecoderLayer

LETTERS, LENGTH, GLOSSARY, SENTENCE, TYPOS, DIM = 26, 5, 6, 2, 0.25, 32


def words_of(letters):
    """(b n): the number of each letter's word."""
    return (torch.arange(letters.shape[1]) // LENGTH).expand(len(letters), -1)


class Speller(nn.Module):
    def __init__(self, structure):
        super().__init__()
        self.letter, self.place, self.word = (nn.Embedding(count, DIM) for count in (LETTERS, LENGTH, GLOSSARY))
        options = {"dim_feedforward": 2 * DIM, "dropout": 0.0, "batch_first": True, "norm_first": True}
        layers = [SSEMDecoderLayer(DIM, 2, words_of, structure=structure, **options) for _ in range(2)]
        self.decoder = nn.TransformerDecoder(layers[0], num_layers=2, norm=nn.LayerNorm(DIM))
        self.decoder.layers = nn.ModuleList(layers)  # torch's copies would all start with the same weights
        self.read = nn.Linear(DIM, LETTERS)

    def embed(self, letters):
        places = torch.arange(letters.shape[1]) % LENGTH
        return (self.letter(letters) + self.place(places) + self.word(words_of(letters))) / 3

    def forward(self, glossary, typed):
        return self.read(self.decoder(self.embed(typed), self.embed(glossary)))


def batch(size):
    """A glossary, a sentence of its words with typos, and the sentence as it was meant."""
    glossary = torch.randint(LETTERS, (size, GLOSSARY, LENGTH))
    meant = glossary[torch.arange(size)[:, None], torch.randint(GLOSSARY, (size, SENTENCE))].flatten(1)
    typed = torch.where(torch.rand(meant.shape) < TYPOS, torch.randint_like(meant, LETTERS), meant)
    return glossary.flatten(1), typed, meant


def train(structure, steps, seed):
    """Return the share of letters that come out right in 1,000 new sentences."""
    torch.manual_seed(seed)
    model = Speller(structure)
    optimizer = torch.optim.Adam(model.parameters(), 1e-2, fused=True)
    for _ in range(steps):
        glossary, typed, meant = batch(32)
        optimizer.zero_grad()
        F.cross_entropy(model(glossary, typed).mT, meant).backward()
        optimizer.step()
    glossary, typed, meant = batch(1000)
    with torch.no_grad():
        return (model(glossary, typed).argmax(-1) == meant).float().mean().item()


def main(steps: int = 800, seeds: int = 3) -> dict[str, list[float]]:
    print(f"{'As typed':16}{1 - TYPOS * (1 - 1 / LETTERS):.1%}")
    results = {}
    for name, structure in ("Plain attention", False), ("SSEM", True):
        results[name] = [train(structure, steps, seed) for seed in range(seeds)]
        print(f"{name:16}" + "  ".join(f"{share:.1%}" for share in results[name]))
    return results


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
