"""Print docs/rules.md from the catalogue of rules."""

from itertools import groupby

from guardrail.types.rules import RULES

print(
    "# Rules\n\n`guardrail rules ID` says when each rule fires and what it misses. `make rules-page` makes this page."
)
by_profiles = sorted(RULES.values(), key=lambda rule: rule.profiles)
for profiles, rules in groupby(by_profiles, key=lambda rule: rule.profiles):
    print(f"\n## Profiles: {profiles}\n")
    for rule in rules:
        print(f"- `{rule.id}`: {rule.summary}.")
