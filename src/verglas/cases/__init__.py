"""Similar past accidents: find them, say what was done and how long it took, and keep the new one."""

from verglas.cases.advice import Advice, Estimate
from verglas.cases.base import CaseBase
from verglas.cases.mapping import CaseMapping
from verglas.cases.retaining import Retained
from verglas.cases.roles import Role

__all__ = ["Advice", "CaseBase", "CaseMapping", "Estimate", "Retained", "Role"]
