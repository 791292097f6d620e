description: Every condition at severities 1, 3 and 5, on a few episodes of each scenario
scenarios: [approach, lap, intersection, parking, crossing, following, crowd, zone, oncoming, distractors]
networks: ["builtin:signs-*", "builtin:eyebots-*"]
seed: 1
episodes: 3
frames: 8
conditions: all
