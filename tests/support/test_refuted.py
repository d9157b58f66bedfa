import pytest

from guardrail import check
from guardrail.support.claim_evidence import Tier, Verdict

DOCS = {"1": "Saver tickets are final. Saver tickets name their holder.", "2": "You can get a refund online."}


class Doubting(Tier):
    """Finds a refund supported by any source but the first."""

    block_below = 0.2

    def __init__(self, is_refuted):
        self.is_refuted = is_refuted

    def _assess(self, cases):
        return [
            Verdict(0.0, is_refuted=self.is_refuted)
            if "refund" in case.claim and case.passages[0].text == DOCS["1"]
            else Verdict(1.0)
            for case in cases
        ]


@pytest.mark.parametrize(("is_refuted", "status"), [(False, "grounded"), (True, "blocked")])
def test_no_other_source_is_sought_for_a_claim_that_the_cited_one_refutes(is_refuted, status):
    answer = "You can get a refund. Saver tickets name their holder [1]."
    assert check(answer, DOCS, coverage="verified", support=Doubting(is_refuted)).status == status
