"""Memory while a large generated bag runs, in each of its three forms."""

from argparse import ArgumentParser

import cv2

from benchmarks.measuring import Targets, eyechart, workplace
from tests.sources.bag_files import FORMS, raw, write_bag
from tests.sources.datasets.writers import image

SIZE = (1280, 720)
RUN = ("-n", "signs-0.25", "--no-latency", "--workers", 1)


def messages(count):
    for n in range(count):
        yield "/camera/image_raw", n / 30, n / 30, raw(cv2.resize(image(n), SIZE))


def main():
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--gigabytes", type=float, default=2)
    parser.add_argument("--form", action="append", choices=FORMS)
    options, targets = parser.parse_args(), Targets()
    count = round(options.gigabytes * 1e9 / (3 * SIZE[0] * SIZE[1]))
    for form in options.form or FORMS:
        with workplace() as here:
            bag = write_bag(here / "drive", form, messages(count))
            cost = eyechart("run", bag, *RUN, "--out", here / "out")
        targets.under(f"{form}, all processes together", cost.megabytes, 500, "{:.0f} MB")
        targets.show(f"  {count:,} frames", cost)
    targets.exit()


if __name__ == "__main__":
    main()
