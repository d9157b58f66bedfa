"""Build the parenthetical classifier's word list from SCOWL, as Debian's `wamerican` package installs it.

python -m evals.fitting.word_list [/usr/share/dict/american-english] [/usr/share/doc/wamerican/copyright]
"""

import gzip
import sys
from pathlib import Path

DATA = Path(__file__).parents[2] / "guardrail" / "text" / "data"


def main(source: str = "/usr/share/dict/american-english", licence: str = "/usr/share/doc/wamerican/copyright") -> None:
    entries = Path(source).read_text(encoding="utf-8").split()
    # Possessives and acronyms are told by their shape, so only plain words and names are kept.
    words = sorted(word for word in entries if word.isalpha() and word[1:].islower())
    (DATA / "words.txt.gz").write_bytes(gzip.compress("\n".join(words).encode(), mtime=0))
    (DATA / "words.LICENSE").write_bytes(Path(licence).read_bytes())
    print(f"{len(words):,} words, of which {sum(word[0].isupper() for word in words):,} are names")


if __name__ == "__main__":
    main(*sys.argv[1:])
