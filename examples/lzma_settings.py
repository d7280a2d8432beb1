"""Tune LZMA's filter settings for one file: python lzma_settings.py [FILE] [--budget N]"""

import argparse
import lzma
from pathlib import Path

import allelo

SETTINGS = {
    "lc": range(5),
    "lp": range(5),
    "pb": range(5),
    "mode": ["normal", "fast"],
    "mf": ["hc3", "hc4", "bt2", "bt3", "bt4"],
    "nice_len": allelo.Ordered([8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 273]),
    "depth": allelo.Ordered([4, 16, 64, 256, 1024]),
    "prefilter": [None, "x86", "delta"],
    "distance": [1, 2, 3, 4, 8],
}
SPACE = allelo.Space(
    SETTINGS,
    constraints=[lambda x: x["lc"] + x["lp"] <= 4],  # a limit of the format
    when={"distance": {"prefilter": ["delta"]}},
)


def filters(x, length):
    main = {name: x[name] for name in ["lc", "lp", "pb", "nice_len", "depth"]}
    main["mode"], main["mf"] = getattr(lzma, f"MODE_{x['mode'].upper()}"), getattr(lzma, f"MF_{x['mf'].upper()}")
    main["id"], main["dict_size"] = lzma.FILTER_LZMA2, min(max(length, 4096), 2**26)
    if x["prefilter"] == "delta":
        return [{"id": lzma.FILTER_DELTA, "dist": x["distance"]}, main]
    return [{"id": lzma.FILTER_X86}, main] if x["prefilter"] else [main]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?", type=Path, default=Path(argparse.__file__))
    parser.add_argument("--budget", type=int, default=200)
    args = parser.parse_args()
    try:
        data = args.file.read_bytes()
    except OSError as error:
        parser.error(str(error))

    def size(x):
        return len(lzma.compress(data, filters=filters(x, len(data))))

    print(f"Compressing {args.file.name}, {len(data):,} bytes", flush=True)
    result = allelo.minimize(size, SPACE, budget=args.budget, seed=0, noisy=False, progress=True)
    assert lzma.decompress(lzma.compress(data, filters=filters(result.x, len(data)))) == data

    print("Best settings:", ", ".join(f"{name}={value}" for name, value in result.x.items()))
    for name, preset in {"1": 1, "6 (default)": 6, "9": 9, "9e": 9 | lzma.PRESET_EXTREME}.items():
        print(f"  preset {name:12}{len(lzma.compress(data, preset=preset)):12,} bytes")
    print(f"  {'tuned':19}{result.fun:12,.0f} bytes")


if __name__ == "__main__":
    main()
