"""Times ASHLAR on ROUNDS folders of tiles, which lie in the folder that is on standard input.

It is timed once, from reading the tiles to having their positions, and on to having written the mosaic; starting
Python and importing is not counted. Prints a JSON list of names and seconds, and writes each round's positions, as
y and x, to `ashlar.json`.
"""

import contextlib
import json
import sys
import time
import warnings
from pathlib import Path

from ashlar import filepattern, reg

PATTERN, OVERLAP = "tile_r{row:03}_c{col:03}.tif", 0.1
# Its default of 15 would discard the tiles that the slide's turn has moved the most.
MAX_SHIFT = 50


def main() -> None:
    # ASHLAR would print one for each tile that it reads.
    warnings.filterwarnings("ignore", category=FutureWarning)
    folder, start = Path(sys.stdin.read()), time.perf_counter()
    readers = [
        filepattern.FilePatternReader(folder / f"round{n}", PATTERN, OVERLAP) for n in range(int(sys.argv[1]))
    ]
    with contextlib.redirect_stdout(sys.stderr):
        first = reg.EdgeAligner(readers[0])
        first.run()
        aligners = [first, *(reg.LayerAligner(reader, first, max_shift=MAX_SHIFT) for reader in readers[1:])]
        for aligner in aligners[1:]:
            aligner.run()
        aligned = time.perf_counter() - start
        mosaics = [reg.Mosaic(aligner, first.mosaic_shape) for aligner in aligners]
        reg.PyramidWriter(mosaics, str(folder / "ashlar.ome.tif")).run()
    json.dump([("aligning", aligned), ("with the mosaic", time.perf_counter() - start)], sys.stdout)
    (folder / "ashlar.json").write_text(json.dumps([aligner.positions.tolist() for aligner in aligners]))


if __name__ == "__main__":
    main()
