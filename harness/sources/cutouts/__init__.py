"""Objects cut out of a data set's photos, to stand in scripted scenes."""

from harness.sources.cutouts.choosing import CutOut, cut_outs, cut_outs_among, labelled_photos

__all__ = ["CutOut", "cut_outs", "cut_outs_among", "labelled_photos"]
