import harness
from harness.reports.overview import severity_table


def test_a_severity_says_which_world_its_metres_are_for(scenario, tmp_path):
    conditions = "fog:3,fog:80m,fog:2+noise:4,motion_blur:3"
    how = {"networks": "signs-0.25", "sample": 1, "latency": False, "workers": 1}
    result = harness.run(scenario, conditions=conditions, out=tmp_path, **how)
    assert {row[0] for row in severity_table(result).rows} == {
        "fog:3 (2.5 m visibility indoors, more outdoors)",
        "fog:80m",
        "Confidence",
        "fog:2+noise:4 (4.5 m visibility indoors, more outdoors, 25 electrons at white)",
        "motion_blur:3 (8.0 px smear)",
    }
