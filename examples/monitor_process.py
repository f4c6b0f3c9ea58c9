"""Monitor a simulated pump: raise and explain alarms, notice drift, and retrain."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import csom

rng = np.random.default_rng(0)


def readings(n_rows: int) -> pd.DataFrame:
    """A healthy pump, which runs at one of three loads."""
    load = rng.choice([0.3, 0.6, 0.9], n_rows) + rng.normal(0, 0.03, n_rows)
    return pd.DataFrame(
        {
            "speed": 3000 * load + rng.normal(0, 20, n_rows),
            "flow": 80 * load + rng.normal(0, 1, n_rows),
            "pressure": 6 * load**2 + rng.normal(0, 0.05, n_rows),
            "temperature": 40 + 30 * load + rng.normal(0, 1, n_rows),
        }
    )


history = readings(20_000)
with tempfile.TemporaryDirectory() as folder:
    path = Path(folder, "pump.csom")
    csom.AnomalyDetector(csom.SOM(scale="standard"), false_alarm_rate=0.01).fit(history).save(path)
    detector = csom.load(path)

healthy = readings(5000)
print(f"Alarms on a healthy day: {np.mean(detector.predict(healthy) == -1):.1%}")

# Each value stays in its usual range; only the combination is wrong.
blocked = readings(200).query("speed > 1500")
blocked["flow"] -= 12
print(f"Alarms with a blocked pipe: {np.mean(detector.predict(blocked) == -1):.1%}")
print(detector.explain(blocked, top=1).head(3).round(2))

worn = readings(5000)
worn["temperature"] += 3
for name, day in (("A healthy day", healthy), ("A worn bearing", worn)):
    print(f"\n{name}: {csom.drift(detector.som_, history, day)}")

print("\nAfter retraining, the prototypes have moved on average, in standard deviations, by")
changes = csom.diff(csom.retrain(detector.som_, worn), detector.som_)
print((changes[history.columns].mean() / history.std()).round(2).to_string())
