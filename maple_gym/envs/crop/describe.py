"""Describe what happened in a season, day by day and in a farmer's words."""

from dataclasses import dataclass
from datetime import date

import numpy as np

from maple_gym.core.arrays import Floats
from maple_gym.core.concept import format_amount
from maple_gym.envs.crop.concepts import PROTEIN_PER_NITROGEN, SMALLEST_DOSE, Indicators
from maple_gym.envs.crop.engines.outputs import BARE, MATURE, State
from maple_gym.envs.crop.farm import Farm
from maple_gym.envs.crop.schedule import Schedule

STRESSED = 0.25  # a day on which a shortage cuts growth by more than this is counted
MAX_LISTED = 5  # doses


@dataclass(frozen=True)
class SeasonLog:
    farm: Farm
    season: int
    schedule: Schedule
    states: list[State]  # before the first day, and after each

    @classmethod
    def of(cls, farm: Farm, season: int, schedule: Schedule) -> "SeasonLog":
        return cls(farm, season, schedule, farm.history((season, schedule)))

    def daily(self, name: str) -> Floats:
        return np.array([state[name] for state in self.states[1:]])

    def doses(self, name: str) -> dict[int, float]:
        """Return the doses of "anfer" or "amir" by day: the agent's, or else the experiment's."""
        site, days = self.farm.site, len(self.states) - 1
        if site.fertilizer if name == "anfer" else site.irrigation:
            return {day: x for day, x in sorted(getattr(self.schedule, name).items()) if day < days}
        gains = np.diff(self.daily("cumsumfert" if name == "anfer" else "totir"), prepend=0)
        return {day: gain for day, gain in enumerate(gains.tolist()) if gain}

    @property
    def planted(self) -> int | None:
        return next((day for day, stage in enumerate(self.daily("istage")) if stage != BARE), None)

    def date_of(self, day: int) -> date:
        return self.farm.site.date_of(day, self.season)

    def in_words(self) -> str:
        twin = self.farm.summaries([(self.season, self.schedule.unfertilized())])[0]
        done, end = Indicators.of(self.states[-1], twin.grnwt), self._on(len(self.states) - 2)
        planted = None if (day := self.planted) is None else f"Planted on {self._on(day)}."
        sentences = [
            planted or "No day was fit for planting.",
            self._applied("anfer", "Fertilized", "kg N/ha") or "No fertilizer.",
            self._applied("amir", "Watered", "mm") or "No irrigation.",
        ]
        dry, hungry = (np.sum(self.daily(name) > STRESSED) for name in ("swfac", "nstres"))
        sentences.append(
            f"With {self.daily('rain').sum():.0f} mm of rain, the crop was short of water on {dry} "
            f"days and of nitrogen on {hungry}."
        )
        if done.grnwt:
            protein = done.pcngrn * PROTEIN_PER_NITROGEN
            early = "" if self.states[-1]["istage"] == MATURE else ", before it was ripe"
            sentences.append(
                f"Harvested on {end}{early}: {done.grnwt:,.0f} kg/ha of grain with {protein:.1%} "
                f"protein ({done.grnwt * protein:,.0f} kg/ha)."
            )
            if done.cumsumfert:
                verb = "added" if done.efficiency >= 0 else "cost"
                effect = f"Each kg of nitrogen {verb} {abs(done.efficiency):.0f} kg of grain"
                if done.cumsumfert < SMALLEST_DOSE:
                    counted = abs(done.efficiency) * done.cumsumfert / SMALLEST_DOSE
                    effect += f", which counts as {counted:.0f} for so small a dose"
                sentences.append(f"{effect}.")
        else:
            sentences.append(f"The season ended on {end} with no grain.")
        leached = f"{format_amount(round(done.cleach, 1))} kg N/ha leached away."
        return " ".join([*sentences, leached])

    def _applied(self, name: str, verb: str, unit: str) -> str:
        if not (doses := self.doses(name)):
            return ""
        total, (first, *_, last) = f"{sum(doses.values()):,.0f} {unit}", [*doses, max(doses)]
        if len(doses) == 1:
            return f"{verb} once, with {total} on {self._on(first)}."
        when = f"between {self._on(first)} and {self._on(last)}"
        if len(doses) <= MAX_LISTED:
            when = f"({', '.join(f'{dose:g} on {self._on(day)}' for day, dose in doses.items())})"
        times = "twice" if len(doses) == 2 else f"{len(doses)} times"
        return f"{verb} {times}, with {total} in all {when}."

    def _on(self, day: int) -> str:
        return f"{self.date_of(day).day} {self.date_of(day):%B}"
