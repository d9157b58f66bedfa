"""The audit trail: a hash-chained record of each citation and each decision."""

from guardrail.audit.reading import Fault, Verification, verify

__all__ = ["Fault", "Verification", "verify"]
