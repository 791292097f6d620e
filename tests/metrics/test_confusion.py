import numpy as np
import pytest

from harness.metrics.confusion import ClassCounts
from tests.coco_files import scored


def only_diagonal(hits, missed, empty):
    matrix = np.diag([*hits, empty])
    matrix[-1, :-1] = missed
    return matrix


def with_cells(matrix, *cells):
    for row, column, count in cells:
        matrix[row, column] = count
    return matrix


# Arnold (2018), Appendix A, and each class's sensitivity, specificity and accuracy in Appendix B.
THESIS = {
    "eyebot-1.0": (
        [[29, 3, 2], [1, 15, 3], [11, 4, 51]],
        [(0.70731707, 0.93589744, 0.85714286), (0.68181818, 0.95876289, 0.90756303)],
    ),
    "eyebot-0.75": (
        [[10, 0, 1], [0, 8, 0], [30, 13, 53]],
        [(0.25, 0.98666667, 0.73043478), (0.38095238, 1, 0.88695652)],
    ),
    "eyebot-0.5": (
        [[17, 1, 3], [0, 13, 2], [16, 8, 49]],
        [(0.51515152, 0.94736842, 0.81651376), (0.59090909, 0.97701149, 0.89908257)],
    ),
    "eyebot-0.25": (
        [[17, 0, 37], [9, 17, 42], [12, 4, 1]],
        [(0.44736842, 0.63366337, 0.58273381), (0.80952381, 0.56779661, 0.60431655)],
    ),
    "signs-1.0": (
        with_cells(
            only_diagonal([12, 20, 10, 12, 14, 12], [1, 3, 8, 4, 5, 1], 22), (3, 6, 1), (4, 6, 1)
        ),
        # The thesis prints 0.990654 for the 30 zone's specificity; its own matrix gives 0.990909.
        [
            (0.92307692, 1, 0.99206349),
            (0.86956522, 1, 0.97619048),
            (0.55555556, 1, 0.93650794),
            (0.75, 0.99090909, 0.96031746),
            (0.73684211, 0.99065421, 0.95238095),
            (0.92307692, 1, 0.99206349),
        ],
    ),
    "signs-0.75": (
        only_diagonal([0] * 6, [13, 22, 20, 16, 19, 13], 24),
        [
            (0, 1, accuracy)
            for accuracy in (0.8976378, 0.82677165, 0.84251969, 0.87401575, 0.8503937, 0.8976378)
        ],
    ),
    "signs-0.5": (
        only_diagonal([2, 3, 3, 3, 2, 6], [10, 19, 17, 13, 17, 7], 2),
        [
            (0.16666667, 1, 0.90384615),
            (0.13636364, 1, 0.81730769),
            (0.15, 1, 0.83653846),
            (0.1875, 1, 0.875),
            (0.10526316, 1, 0.83653846),
            (0.46153846, 1, 0.93269231),
        ],
    ),
    "signs-0.25": (
        with_cells(
            only_diagonal([3, 7, 7, 3, 11, 4], [4, 10, 7, 8, 2, 3], 4),
            (0, 4, 1),
            (0, 6, 1),
            (3, 5, 1),
            (4, 6, 2),
        ),
        [
            (0.42857143, 0.97183099, 0.92307692),
            (0.41176471, 1, 0.87179487),
            (0.5, 1, 0.91025641),
            (0.27272727, 0.98507463, 0.88461538),
            (0.78571429, 0.96875, 0.93589744),
            (0.5, 1, 0.94871795),
        ],
    ),
}


@pytest.mark.parametrize("network", THESIS)
def test_appendix_a_gives_appendix_b(network, tmp_path):
    matrix, expected = map(np.array, THESIS[network])
    counts = ClassCounts.of_matrix(matrix)
    np.testing.assert_allclose(
        np.column_stack([counts.sensitivity, counts.specificity, counts.accuracy]),
        expected,
        atol=1e-7,
    )

    # And through the matcher: one frame for each count in the matrix.
    none = len(matrix) - 1
    frames = [
        (
            [(int(actual), 0, 0, 9, 9, False)] * (actual != none),
            [(int(predicted), 0, 0, 9, 9, 0.9)] * (predicted != none),
        )
        for (predicted, actual), count in np.ndenumerate(matrix)
        for _ in range(count)
    ]
    result = scored(tmp_path, frames, [f"class {n}" for n in range(none)])
    np.testing.assert_array_equal(result.confusion("found"), matrix)
    np.testing.assert_allclose(
        result.overall[["sensitivity", "specificity", "accuracy"]].iloc[0],
        expected.mean(axis=0),
        atol=1e-7,
    )


def test_own_class_is_matched_before_a_more_confident_wrong_one(tmp_path):
    result = scored(
        tmp_path, [([(0, 0, 0, 9, 9, False)], [(1, 0, 0, 9, 9, 0.99), (0, 0, 0, 9, 9, 0.7)])]
    )
    matrix = result.confusion("found")
    assert (matrix.loc["cat", "cat"], matrix.loc["dog", "none"], matrix.to_numpy().sum()) == (
        1,
        1,
        2,
    )
    assert result.frames[["frame_score", "failure"]].iloc[0].tolist() == [0.5, True]


def test_a_crowd_excuses_only_its_own_class(tmp_path):
    result = scored(
        tmp_path,
        [
            (
                [(0, 0, 0, 50, 50, True)],
                [(0, 45, 0, 10, 10, 0.9), (0, 46, 20, 10, 10, 0.9), (1, 0, 0, 9, 9, 0.9)],
            )
        ],
    )
    assert result.confusion("found")["none"].tolist() == [1, 1, 0, 0]


def test_undefined_figures_are_empty_and_an_empty_frame_succeeds(tmp_path):
    result = scored(tmp_path, [([], [(0, 0, 0, 9, 9, 0.49)])])
    row = result.overall.iloc[0]
    assert row[["sensitivity", "ap", "auroc", "points_with_alert"]].isna().all()
    assert row[["false_per_frame", "specificity", "points"]].tolist() == [0, 1, 1]


def test_partial_labels_ignore_only_what_touches_no_truth(tmp_path):
    frames = [
        (
            [(0, 0, 0, 9, 9, False)],
            [(0, 0, 0, 9, 9, 0.9), (1, 8, 8, 9, 9, 0.9), (1, 50, 50, 9, 9, 0.9)],
        )
    ]
    result = scored(tmp_path, frames, partial_labels=True)
    assert result.frames["false_detections"].tolist() == [1]
    assert result.overall[["false_per_frame", "specificity", "precision"]].isna().all(axis=None)


def test_the_coco_form_fails_below_lambda_and_skips_frames_without_truth(tmp_path):
    cat, dog = (0, 0, 0, 9, 9), (1, 20, 0, 9, 9)
    both = [(*cat, False), (*dog, False)]
    result = scored(
        tmp_path, [(both, [(*cat, 0.1)]), (both, []), ([], [(*cat, 0.9)])], frame_score="coco"
    )
    assert result.frames["failure"].tolist()[:2] == [False, True]
    assert result.frames["failure"].isna().tolist() == [False, False, True]
    assert result.overall["points"].iloc[0] == 0.25
