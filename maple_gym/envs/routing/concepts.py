"""The MAPLE paper's ten concepts for routing. `maps/costs.py` has their formulas."""

from maple_gym.core.concept import Concept

CONCEPTS = (
    Concept("time", "The trip takes little time.", "min"),
    Concept("speed", "The route uses fast roads.", "slow km"),
    Concept("safety", "The route is safe, with little risk of a crash.", "risk km"),
    Concept("scenic", "The route has beautiful views of nature and water.", "dull km"),
    Concept("battery_friendly", "The route uses little energy from the battery.", "kWh"),
    Concept("gas_station_nearby", "The route stays near gas stations.", "km far from fuel"),
    Concept(
        "charging_station_nearby",
        "The route stays near charging stations for electric cars.",
        "km far from charging",
    ),
    Concept("human_driving_friendly", "The route is easy and relaxing to drive.", "tiring km"),
    Concept(
        "regen_friendly",
        "The route lets regenerative braking recover energy.",
        "km without regen",
    ),
    Concept("autopilot_friendly", "The route suits a self-driving car.", "hands-on km"),
)
TIME = 0
