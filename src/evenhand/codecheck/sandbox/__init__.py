"""Runs untrusted Python in Monty, an interpreter with no file, network or process access."""

from evenhand.codecheck.sandbox.outcomes import CannotRun, Execution, Skipped
from evenhand.codecheck.sandbox.program import Program, Sandbox
from evenhand.codecheck.sandbox.worker import TODAY

__all__ = ["TODAY", "CannotRun", "Execution", "Program", "Sandbox", "Skipped"]
