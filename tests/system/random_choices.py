"""Random sizes for a nest. They are small, so that small arrays take the paths meant for whole tiles."""

import random


def random_choices(seed: int) -> str:
    """As `--choices` takes them."""
    pick = random.Random(f"choices {seed}").choice
    block = pick(((32, 1, 1), (32, 2, 1), (64, 1, 1), (8, 4, 1), (8, 4, 2), (16, 2, 1), (4, 8, 1)))
    tile = (block[0] * pick((1, 1, 2, 4)), block[1] * pick((1, 2, 4)), block[2])
    shape = "block={}x{}x{}".format(*block) + pick(("", *[" tile={}x{}x{}".format(*tile)] * 3))
    values = {
        "grid": ("1x1x1", "2x3x1", "3"),
        "depth": (2, 3, 4, 8),
        "unroll": (1, 2, 3, 4),
        "shared": ("on", "on", "off"),
        "fuse": ("on", "off"),
        "narrow": ("off", "auto"),
        "cpu.tile": ("4x4x4", "8x3x5", "16x8x2", "7x2x16"),
        "cpu.unroll": (1, 2, 3, 4),
        "threads": (2, 3),
        "schedule": ("static", "dynamic", "guided"),
        "chunk": (1, 2, 5),
    }
    words = [f"{key}={pick(options)}" for key, options in values.items() if pick((True, False))]
    return " ".join([*([shape] if pick((True, True, False)) else []), *words])
