"""Print the calibration table: python -m tests.live.calibration"""

import sys
from importlib.metadata import version

from tests.live.calibration.play import calibrate, table

if __name__ == "__main__":
    rows = calibrate()
    agreed = sum(row.simulated == row.real for row in rows)
    slowed = sum(row.slowdown > 1 for row in rows)
    print(table(rows))
    print(f"\n{agreed} of {len(rows)} pairs agree on a2a-sdk {version('a2a-sdk')}; {slowed} were replayed more slowly.")
    sys.exit(agreed < len(rows))
