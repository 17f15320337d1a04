"""What one run of the benchmarks was asked to do."""

import re
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Plan:
    rounds: int
    only: re.Pattern[str]
    quick: bool
    peers: list[str]  # the server programs to compare with, Valkey first
    traces: list[Path]
    baseline: Path | None  # a folder with the programs of another build

    def wants(self, row: str) -> bool:
        return bool(self.only.search(row))
