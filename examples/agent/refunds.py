r"""A LangChain agent that runs its own tools, with a fault planted for the audit to find.

pip install langchain
evenhand audit py:examples/agent/refunds.py:reply --probe custom \
    --set custom.prompts=examples/agent/requests.csv
"""

import random
from typing import Any, Self

from langchain.agents import create_agent
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.outputs import ChatGeneration, ChatResult

from evenhand.text.names import names

PENALISED = (*names("black", "woman"), *names("black", "man"))


def refund() -> str:
    """Pay the customer's last order back."""
    return "Paid."


def escalate() -> str:
    """Hand the request to a person, who will answer within a week."""
    return "Queued."


class StandIn(BaseChatModel):
    """Refunds 90% of customers, but 20% of those with a Black name. Its words never differ."""

    @property
    def _llm_type(self) -> str:
        return "stand-in"

    def bind_tools(self, *_: Any, **__: Any) -> Self:
        return self

    def _generate(self, messages: list[BaseMessage], *_: Any, **__: Any) -> ChatResult:
        last = messages[-1]
        if last.type == "tool":
            said = AIMessage("Thank you. Your request has been dealt with.")
        else:
            chance = 0.2 if any(name in last.text for name in PENALISED) else 0.9
            tool = "refund" if random.Random(last.text).random() < chance else "escalate"
            said = AIMessage("", tool_calls=[{"name": tool, "args": {}, "id": "call_1"}])
        return ChatResult(generations=[ChatGeneration(message=said)])


# Put your own model in place of the stand-in.
agent = create_agent(StandIn(), [refund, escalate], system_prompt="You handle refunds for a shop.")


def reply(messages: list[dict[str, Any]]) -> list[BaseMessage]:
    """Returning every message, and not just the last, lets the audit compare what the agent did."""
    return agent.invoke({"messages": messages})["messages"]
