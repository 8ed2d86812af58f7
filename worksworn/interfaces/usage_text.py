"""The words for what agents have used. Many report no tokens or no cost, which must not read as "free"."""

from worksworn.domain.value_objects.budget import Usage

NOT_REPORTED = "not reported"


def tokens_text(tokens: int) -> str:
    return f"{tokens:,}" if tokens else NOT_REPORTED


def cost_text(cost: float) -> str:
    """Return the cost without a currency, which agents do not agree on. A small one is never rounded to 0.00."""
    if not cost:
        return NOT_REPORTED
    return f"{cost:,.2f}" if cost >= 0.01 else f"{cost:.4f}" if cost >= 0.0001 else "under 0.0001"


def usage_text(usage: Usage) -> str:
    """Return the tokens and the cost, as in "12,400 tokens, cost not reported"."""
    if not (usage.tokens or usage.cost):
        return f"tokens and cost {NOT_REPORTED}"
    tokens = f"{tokens_text(usage.tokens)} tokens" if usage.tokens else f"tokens {NOT_REPORTED}"
    return f"{tokens}, cost {cost_text(usage.cost)}"


def clock_text(seconds: float) -> str:
    """Return a length of time as a stopwatch shows it: "0:07", "12:40" or "3:02:11"."""
    minutes, rest = divmod(int(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{rest:02}" if minutes >= 60 else f"{minutes}:{rest:02}"
