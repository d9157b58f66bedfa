"""Print docs/rules.md from the catalogue of rules."""

import textwrap

from guardrail.types.rules import RULES

print("# Rules\n\nOnly errors block; `severity` changes a rule's level. This page is made by `make rules-page`.")
print("The checks of `guardrail citecheck` are in [legal.md](legal.md#the-checks).")
for rule in RULES.values():
    print(f"\n## `{rule.id}`")
    summary = f"{rule.summary[0].upper()}{rule.summary[1:]} ({rule.profiles})."
    for paragraph in (f"{summary} {rule.fires}", f"**Misses:** {rule.misses}"):
        print(f"\n{textwrap.fill(paragraph, 120)}")
