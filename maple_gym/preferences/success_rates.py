"""How often Algorithm 2 picks a question that can be answered: MAPLE's Propositions 3 and 6.

A random question is answerable with probability `aqsr`, whatever its rank. The oracle rejects an
unanswerable one with probability `y0`, and accepts an answerable one with probability `y1`.

The printed propositions leave out the algorithm's last line, which returns the top question when
all `k` are rejected. Each function adds that term.
"""


def qsr(aqsr: float, y0: float, y1: float, k: int) -> float:
    """Return the query success rate: the chance that the chosen question is answerable."""
    rejected = _rejected(aqsr, y0, y1)
    return aqsr * y1 * sum(rejected**rank for rank in range(k)) + _last_line(aqsr, y0, y1, k)


def oqsr(aqsr: float, y0: float, y1: float, k: int) -> float:
    """Return the chance that the chosen question is the best of the answerable ones."""
    passed_over = (1 - aqsr) * y0
    return aqsr * y1 * sum(passed_over**rank for rank in range(k)) + _last_line(aqsr, y0, y1, k)


def _rejected(aqsr: float, y0: float, y1: float) -> float:
    return aqsr * (1 - y0 - y1) + y0


def _last_line(aqsr: float, y0: float, y1: float, k: int) -> float:
    return aqsr * (1 - y1) * _rejected(aqsr, y0, y1) ** (k - 1)
